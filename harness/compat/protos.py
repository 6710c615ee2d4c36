"""The protos of a SavedModel, which TensorFlow does not export."""

from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2 as saved_model
from tensorflow.core.protobuf import saved_object_graph_pb2 as object_graph

__all__ = ["encode_structure", "object_graph", "saved_model"]


def encode_structure(structure: Any) -> Any:
    return tf.__internal__.saved_model.encode_structure(structure)
