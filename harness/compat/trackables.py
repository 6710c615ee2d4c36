"""The private protocol by which objects list what they hold."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.saved_model import pywrap_saved_model, registration
from tensorflow.python.trackable import base, resource

from harness.compat import keras_models
from harness.compat.functions import Function, Trace
from harness.compat.keras import backend_variable, keras_major
from harness.compat.protos import fingerprint
from harness.compat.types import KerasVariable, Proto, TfFunction, Trackable

Resource = resource.CapturableResource
"""The base class of lookup tables, and of whatever else a function captures by a handle."""

ChildrenCache: TypeAlias = dict[Any, Any]
"""Where objects keep what they work out while they list their children. It starts empty, and serves one save."""

_PLAIN_VARIABLES = (resource_variable_ops.ResourceVariable, resource_variable_ops.UninitializedVariable)
_KERAS_OWN_FUNCTIONS = ("train_function", "test_function", "predict_function", "train_tf_function")


def is_trackable(value: object) -> bool:
    """Return whether `value` can be part of a saved model."""
    return isinstance(value, base.Trackable) or keras_major(value) is not None


def unwrapped(value: Trackable) -> Trackable:
    """Return the `tf.Variable` behind a variable of Keras 3 or of mixed precision; anything else as it is."""
    if type(value).__name__ == "AutoCastVariable":
        return value._variable
    if keras_major(value) == 3 and hasattr(value, "assign_add"):
        return backend_variable(value)
    return value


def is_plain_variable(value: object) -> bool:
    """Return whether `value` is a resource variable, and no subclass such as a distributed one."""
    return type(value) in _PLAIN_VARIABLES


def is_whole_variable(value: Trackable) -> bool:
    """Return whether `value` is a resource variable that is no slice of a partitioned one."""
    return is_plain_variable(value) and not value._save_slice_info


def has_state_of_its_own(value: Trackable) -> bool:
    """Return whether a checkpoint would hold tensors for `value`, apart from its children's."""
    if keras_major(value):
        return False
    serializes = getattr(type(value), "_serialize_to_tensors", None) not in (None, base.Trackable._serialize_to_tensors)
    return bool(serializes or value._gather_saveables_for_checkpoint() or registration.get_registered_saver_name(value))


def traces_of(function: TfFunction) -> list[Trace]:
    """Return the traces of a `tf.function`, one for each signature."""
    traces = function._list_all_concrete_functions()
    if len(traces) == 1 and not function._created_variables:
        return traces  # TensorFlow finds them by calling the function again, which a lone trace has no need of.
    return function._list_all_concrete_functions_for_serialization()


def children(value: Trackable, cache: ChildrenCache) -> dict[str, Trackable]:
    """Return the objects that are saved with `value`, by attribute name."""
    if keras_major(value):
        return _keras_children(value)
    if isinstance(value, tf.lookup.StaticVocabularyTable):  # Only a wrapper: the handle is its inner table's.
        if value._table is None:
            return {}
        return {"_table": value._table}
    value._maybe_initialize_trackable()  # An object that never had a child has not done so.
    return dict(value._trackable_children(base.SaveType.SAVEDMODEL, cache=cache))


def _keras_children(owner: Trackable) -> dict[str, Trackable]:
    """Return a Keras object's variables, tables and functions. Asked itself, Keras 2 would trace every layer."""
    if hasattr(owner, "apply_gradients"):
        return {"variables": _variable_list(keras_models.optimizer_variables(owner))}
    by_name = {name: _variable_list(getattr(owner, name, ())) for name in ("variables", "trainable_variables")}
    if hasattr(owner, "_flatten_layers"):
        by_name["tables"] = tf.__internal__.tracking.wrap(list(keras_models.lookup_tables(owner)))
    if vars(owner).get("optimizer") is not None:
        by_name["optimizer"] = owner.optimizer
    return by_name | _user_functions(owner)


def _variable_list(variables: Iterable[KerasVariable]) -> Trackable:
    return tf.__internal__.tracking.wrap([unwrapped(variable) for variable in variables if hasattr(variable, "numpy")])


def _user_functions(owner: Trackable) -> dict[str, Trackable]:
    """Return the functions and traces that a Keras object or its classes define, less those that Keras adds."""
    attributes: dict[str, object] = {}
    for namespace in (*reversed(type(owner).__mro__), owner):
        attributes.update(vars(namespace))
    return {
        name: getattr(owner, name)
        for name, attribute in attributes.items()
        if isinstance(attribute, Function | Trace) and name not in _KERAS_OWN_FUNCTIONS
    }


def take_no_positions(trace: Trace) -> None:
    """Make a signature take its inputs by keyword only, unless it has just one."""
    trace._num_positional_args = int(len(trace._arg_keywords) == 1)


def inner_functions(trace: Trace) -> list[Proto]:
    """Return the FunctionDefs that a trace calls, with their shapes."""
    if not trace.graph._functions:
        return []
    return list(trace.graph.as_graph_def(add_shapes=True).library.function)


def fingerprint_of(folder: str, serialized: bytes) -> bytes:
    """Return the content of `fingerprint.pb` for the model in `folder`, whose `saved_model.pb` holds `serialized`.

    It lacks the random id that later releases add, so that the same model gives the same bytes.
    """
    create = pywrap_saved_model.fingerprinting.CreateFingerprintDef
    if tf.__version__.startswith(("2.12.", "2.13.")):
        proto = fingerprint.FingerprintDef.FromString(create(serialized, folder))
    else:
        proto = fingerprint.FingerprintDef.FromString(create(folder))
    if hasattr(proto, "uuid"):
        proto.ClearField("uuid")
    return proto.SerializeToString(deterministic=True)
