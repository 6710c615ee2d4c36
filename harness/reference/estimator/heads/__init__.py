"""Heads: from logits to the loss, predictions, metrics and signatures of one kind of task.

A `Task` is the arithmetic: its labels, losses, predictions and signatures. A head joins a task to an interface, which
is `SingleTaskHead` here, and the older one in `v1/`. A new head is a file here, and one line in
`estimator/__init__.py` to import it.
"""
