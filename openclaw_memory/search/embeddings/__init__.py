"""Optional embeddings: the models, their vectors, and the work of keeping them current."""
