"""Functions as the protos of a SavedModel's object graph, and a writer of whole models on top of them."""

from harness.reference.serialization._cached_reads import wrap_cached_variables
from harness.reference.serialization._functions import (
    serialize_bare_concrete_function,
    serialize_concrete_function,
    serialize_function,
    serialize_function_spec,
)
from harness.reference.serialization._save import save

__all__ = [
    "save",
    "serialize_bare_concrete_function",
    "serialize_concrete_function",
    "serialize_function",
    "serialize_function_spec",
    "wrap_cached_variables",
]
