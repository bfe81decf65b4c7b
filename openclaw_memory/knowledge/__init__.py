"""Facts, the gates that keep them trustworthy, and forgetting."""
