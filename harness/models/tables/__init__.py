"""What a model's lookup tables, embeddings and assets hold. Requests reach only a few of their entries."""
