"""The helpers that libraries take from upstream's private modules, as thin adapters onto our own design.

Each file is named after its row of the table, with `_` for `.`, and adds the names in its `__all__` to that row.
"""
