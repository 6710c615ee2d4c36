"""The private protocol by which objects list what they hold."""

from typing import Any

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.saved_model import pywrap_saved_model, registration
from tensorflow.python.trackable import base, resource

from harness.compat import keras_models
from harness.compat.keras import backend_variable, keras_major
from harness.compat.protos import fingerprint

Resource = resource.CapturableResource
Function = type(tf.function(lambda: None))
Trace = tf.types.experimental.ConcreteFunction
_PLAIN_VARIABLES = (resource_variable_ops.ResourceVariable, resource_variable_ops.UninitializedVariable)
_KERAS_OWN_FUNCTIONS = ("train_function", "test_function", "predict_function", "train_tf_function")


def is_trackable(value: Any) -> bool:
    return isinstance(value, base.Trackable) or keras_major(value) is not None


def unwrapped(value: Any) -> Any:
    """The `tf.Variable` behind a variable of Keras 3 or of mixed precision; anything else as it is."""
    if type(value).__name__ == "AutoCastVariable":
        return value._variable
    return backend_variable(value) if keras_major(value) == 3 and hasattr(value, "assign_add") else value


def is_plain_variable(value: Any) -> bool:
    return type(value) in _PLAIN_VARIABLES


def is_whole_variable(value: Any) -> bool:
    """A resource variable that is no slice of a partitioned one."""
    return is_plain_variable(value) and not value._save_slice_info


def has_state_of_its_own(value: Any) -> bool:
    """Whether a checkpoint would hold tensors for it, apart from its children's."""
    if keras_major(value):
        return False
    serializes = getattr(type(value), "_serialize_to_tensors", None) not in (None, base.Trackable._serialize_to_tensors)
    return bool(serializes or value._gather_saveables_for_checkpoint() or registration.get_registered_saver_name(value))


def traces_of(function: Any) -> list[Any]:
    """One for each signature. TensorFlow finds them by calling again, which a lone trace has no need of."""
    traces = function._list_all_concrete_functions()
    is_lone = len(traces) == 1 and not function._created_variables
    return traces if is_lone else function._list_all_concrete_functions_for_serialization()


def children(value: Any, cache: dict[Any, Any]) -> dict[str, Any]:
    if keras_major(value):
        return _of_keras(value)
    if isinstance(value, tf.lookup.StaticVocabularyTable):  # Only a wrapper: the handle is its inner table's.
        return {} if value._table is None else {"_table": value._table}
    value._maybe_initialize_trackable()  # An object that never had a child has not done so.
    return dict(value._trackable_children(base.SaveType.SAVEDMODEL, cache=cache))


def _of_keras(value: Any) -> dict[str, Any]:
    """Its variables, tables and own functions. Asked for its children, Keras 2 would trace every layer."""

    def listed(items: Any) -> Any:
        return tf.__internal__.tracking.wrap([unwrapped(each) for each in items if hasattr(each, "numpy")])

    if hasattr(value, "apply_gradients"):
        return {"variables": listed(keras_models.optimizer_variables(value))}
    found = {name: listed(getattr(value, name, ())) for name in ("variables", "trainable_variables")}
    if hasattr(value, "_flatten_layers"):
        found["tables"] = tf.__internal__.tracking.wrap(list(keras_models.lookup_tables(value)))
    if vars(value).get("optimizer") is not None:
        found["optimizer"] = value.optimizer
    attributes = {name: each for owner in (*type(value).__mro__[::-1], value) for name, each in vars(owner).items()}
    own = [
        name
        for name, each in attributes.items()
        if isinstance(each, Function | Trace) and name not in _KERAS_OWN_FUNCTIONS
    ]
    return found | {name: getattr(value, name) for name in own}


def take_no_positions(trace: Any) -> None:
    """A signature is called by keyword, unless it has just one input."""
    trace._num_positional_args = int(len(trace._arg_keywords) == 1)


def inner_functions(trace: Any) -> list[Any]:
    """The FunctionDefs that a trace calls, with their shapes."""
    return list(trace.graph.as_graph_def(add_shapes=True).library.function) if trace.graph._functions else []


def fingerprint_of(folder: str, serialized: bytes) -> bytes:
    """Less the random id that later releases add, so that the same model gives the same bytes."""
    create = pywrap_saved_model.fingerprinting.CreateFingerprintDef
    proto = fingerprint.FingerprintDef.FromString(
        create(serialized, folder) if tf.__version__.startswith(("2.12.", "2.13.")) else create(folder)
    )
    if hasattr(proto, "uuid"):
        proto.ClearField("uuid")
    return proto.SerializeToString(deterministic=True)
