"""The vocabulary: who is talking, what the journal holds, and what callers get back."""
