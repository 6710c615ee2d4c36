"""Attribute values as plain data, the same in a snapshot and in a graph."""

from typing import TypeAlias

from harness.portability.protos import AttrValue

Scalar: TypeAlias = bool | int | str | None
PlainValue: TypeAlias = Scalar | list[Scalar]


def plain(attribute: AttrValue) -> PlainValue:
    """Return an attribute's value.

    A dtype is its number. Shapes, tensors and functions, which no rule compares, stand as the name of their kind.
    """
    kind = attribute.WhichOneof("value")
    if kind is None:
        return None
    if kind == "list":
        return [_scalar(field.name, value) for field, values in attribute.list.ListFields() for value in values]
    return _scalar(kind, getattr(attribute, kind))


def items_of(value: PlainValue) -> list[Scalar]:
    """Return the items of a list, or a single value as a list of one."""
    if isinstance(value, list):
        return value
    return [value]


def _scalar(kind: str, value: object) -> Scalar:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int):
        return value
    return f"<{kind}>"
