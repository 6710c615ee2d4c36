"""The definitions of ops, and the proto that says where in Python each op of a graph was made."""

from tensorflow.python.framework import op_def_registry

from harness.compat.types import Proto

try:
    from tensorflow.core.framework.graph_debug_info_pb2 import GraphDebugInfo
except ImportError:  # It moved after 2.12.
    from tensorflow.core.protobuf.graph_debug_info_pb2 import GraphDebugInfo

__all__ = ["GraphDebugInfo", "registered"]


def registered(op: str) -> Proto | None:
    """Return the OpDef of the op of that name, or None if this process has no such op."""
    return op_def_registry.get(op)
