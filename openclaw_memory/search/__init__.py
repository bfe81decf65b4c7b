"""Text analysis, the index, ranking and embeddings."""
