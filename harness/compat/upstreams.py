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


def sharded_variable_class() -> type:
    """Return the class of the variables that ParameterServerStrategy splits, which is not exported."""
    return importlib.import_module("tensorflow.python.distribute.sharded_variable").ShardedVariable


def uninitialized_variable_class() -> type:
    """Return the class of the variables that a loader makes before it has their values, which is not exported."""
    return importlib.import_module("tensorflow.python.ops.resource_variable_ops").UninitializedVariable


def tensorflows_registration() -> ModuleType:
    """Return the module by which a library registers its own classes and checkpoint savers."""
    return importlib.import_module("tensorflow.python.saved_model.registration")


def tensorflows_save_context() -> ModuleType:
    """Return the module that tells a function whether it is being traced for a save."""
    return importlib.import_module("tensorflow.python.saved_model.save_context")
