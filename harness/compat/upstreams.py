"""Private modules that the suites need in order to run upstream. The reference never imports this."""

import importlib
import sys
from types import ModuleType


def tensorflows_serializer() -> ModuleType:
    """Return TensorFlow's own module that turns functions into protos."""
    return importlib.import_module("tensorflow.python.saved_model.function_serialization")


def restore_names_for_adanet() -> None:
    """Put `graph_view` back where adanet imports it from. TensorFlow has since moved it."""
    moved = importlib.import_module("tensorflow.python.checkpoint.graph_view")
    try:
        package = importlib.import_module("tensorflow.python.training.tracking")
    except ImportError:
        package = sys.modules["tensorflow.python.training.tracking"] = ModuleType("tracking")
    vars(package).setdefault("graph_view", moved)
