"""The protos of a SavedModel, which TensorFlow does not export."""

import tensorflow as tf
from tensorflow.core.protobuf import fingerprint_pb2 as fingerprint
from tensorflow.core.protobuf import saved_model_pb2 as saved_model
from tensorflow.core.protobuf import saved_object_graph_pb2 as object_graph
from tensorflow.core.protobuf import struct_pb2 as structures
from tensorflow.core.protobuf import trackable_object_graph_pb2 as checkpoint_graph
from tensorflow.python.saved_model.loader_impl import parse_saved_model

from harness.compat.types import Nest, Proto

__all__ = [
    "checkpoint_graph",
    "encode_structure",
    "fingerprint",
    "object_graph",
    "parse_saved_model",
    "saved_model",
    "structures",
]


def encode_structure(structure: Nest) -> Proto:
    """Return `structure` as a StructuredValue proto."""
    return tf.__internal__.saved_model.encode_structure(structure)


def profiler_space() -> type[Proto]:
    """Return the class of the proto that TensorFlow's profiler writes."""
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    return xplane_pb2.XSpace
