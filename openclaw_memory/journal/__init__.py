"""The journal is the truth: one append-only stream of events per scope."""
