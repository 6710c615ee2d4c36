"""TensorFlow's own function serializer, for the suites to compare with. The reference never imports this."""

import importlib
from types import ModuleType


def tensorflows_serializer() -> ModuleType:
    return importlib.import_module("tensorflow.python.saved_model.function_serialization")
