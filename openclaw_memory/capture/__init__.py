"""From raw text to journal events: cleaning, redaction and the queue."""
