"""Heads: from logits to the loss, predictions, metrics and signatures of one kind of task."""
