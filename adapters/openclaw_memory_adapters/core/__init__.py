"""What the chat platforms share: one vocabulary of events, and one way to act on them."""
