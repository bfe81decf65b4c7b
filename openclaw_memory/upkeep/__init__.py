"""The schedule and its jobs."""
