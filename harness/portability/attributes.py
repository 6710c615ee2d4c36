"""Attribute values as plain data, the same in a snapshot and in a graph."""

from typing import Any


def plain(attribute: Any) -> Any:
    """A dtype is its number. Shapes, tensors and functions, which no rule compares, stand as their kind."""
    kind = attribute.WhichOneof("value")
    if kind == "list":
        return [_one(field.name, value) for field, values in attribute.list.ListFields() for value in values]
    return None if kind is None else _one(kind, getattr(attribute, kind))


def _one(kind: str, value: Any) -> Any:
    if kind == "s":
        return value.decode(errors="replace")
    if kind == "f":
        return f"{value:.6g}"
    return value if kind in ("i", "b", "type") else f"<{kind}>"
