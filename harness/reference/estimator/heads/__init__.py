"""Heads: from logits to the loss, predictions, metrics and signatures of one kind of task.

A new head is a file here with a subclass of `SingleTaskHead`, and one line in `estimator/__init__.py` to import it.
"""
