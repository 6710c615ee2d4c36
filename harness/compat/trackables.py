"""The private protocol by which objects list what they hold, and describe themselves to a SavedModel."""

import contextlib
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.saved_model import (
    pywrap_saved_model,
    registration,
    revived_types,
    save_context,
    signature_serialization,
)
from tensorflow.python.trackable import base, resource
from tensorflow.python.util import object_identity

from harness.compat.functions import Function, Trace
from harness.compat.keras import backend_variable, keras_major
from harness.compat.protos import fingerprint
from harness.compat.saved_traces import traces_of
from harness.compat.types import Proto, Trackable

Resource = resource.CapturableResource
"""The base class of lookup tables, and of whatever else a function captures by a handle."""

ChildrenCache: TypeAlias = Any
"""Where objects keep what they work out while they list their children. It serves one save."""

_NO_FUNCTIONS = tf.compat.v1.GraphDef().library
_DESTROYER = "_destroy_resource"
_TREE_WALKS = ("variables", "trainable_variables", "non_trainable_variables", "submodules")
_PLAIN_VARIABLES = (resource_variable_ops.ResourceVariable, resource_variable_ops.UninitializedVariable)


class Copies(object_identity.ObjectIdentityDictionary):
    """The copy that each object or tensor has in a graph. The method `make` is asked to add one that is missing."""

    def __init__(self, make: Callable[[Trackable], None]) -> None:
        super().__init__()
        self._make = weakref.WeakMethod(make)  # A cycle would keep the model until the next garbage collection.

    def __getitem__(self, original: Trackable) -> Trackable:
        with contextlib.suppress(KeyError):
            return super().__getitem__(original)
        if make := self._make():
            make(original)
        return super().__getitem__(original)


@contextlib.contextmanager
def saving(options: tf.saved_model.SaveOptions) -> Iterator[None]:
    """Tell objects and functions that they are being saved. A distributed variable then acts as a single one."""
    with save_context.save_context(options):
        yield


def keeps_devices(options: tf.saved_model.SaveOptions) -> bool:
    """Return whether the options ask for each variable's device to be saved."""
    return bool(options.experimental_variable_policy._save_variable_devices())


def is_trackable(value: object) -> bool:
    """Return whether `value` can be part of a saved model."""
    return isinstance(value, base.Trackable)


def as_trackable(value: object) -> Trackable:
    """Return what is saved for a child: the `tf.Variable` behind a variable of Keras, or a wrapped list or dict."""
    if is_plain_variable(value):
        return value
    if type(value).__name__ == "AutoCastVariable":
        return vars(value)["_variable"]
    if is_variable(value) and keras_major(value) == 3:
        return backend_variable(value)
    if is_trackable(value):
        return value
    return tf.__internal__.tracking.wrap(value)


def is_variable(value: object) -> bool:
    """Return whether `value` is loaded as one resource variable, as a mirrored or a sharded one is."""
    return bool(resource_variable_ops.is_resource_variable(value))


def is_plain_variable(value: object) -> bool:
    """Return whether `value` is a resource variable, and no subclass such as a distributed one."""
    return type(value) in _PLAIN_VARIABLES


def is_whole_variable(value: Trackable) -> bool:
    """Return whether `value` is a resource variable that is no slice of a partitioned one."""
    return is_plain_variable(value) and not value._save_slice_info


def new_children_cache() -> ChildrenCache:
    """Return an empty cache for `children`."""
    return object_identity.ObjectIdentityDictionary()


def children(value: Trackable, cache: ChildrenCache) -> dict[str, Trackable]:
    """Return the objects that are saved with `value`, by attribute name."""
    value._maybe_initialize_trackable()  # An object that never had a child has not done so.
    if isinstance(value, tf.Module) and type(value)._trackable_children is tf.Module._trackable_children:
        return _children_of_a_module(value)
    found = dict(value._trackable_children(base.SaveType.SAVEDMODEL, cache=cache))
    if _has_nothing_to_destroy(value):  # Each such function takes as long to trace as a real one, so they share one.
        found[_DESTROYER] = cache.setdefault(Resource, found[_DESTROYER])
    return found


def _has_nothing_to_destroy(value: Trackable) -> bool:
    if not isinstance(value, tf.lookup.StaticHashTable):
        return False
    lists_the_usual = type(value)._trackable_children is tf.lookup.StaticHashTable._trackable_children
    return lists_the_usual and getattr(value._destroy_resource, "__func__", None) is Resource._destroy_resource


def _children_of_a_module(module: tf.Module) -> dict[str, Trackable]:
    """Return what the module would, without reading `variables` and its like, each of which walks the whole tree."""
    functions = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in dir(module):
            if name in _TREE_WALKS and getattr(type(module), name) is getattr(tf.Module, name):
                continue
            with contextlib.suppress(Exception):  # A property may work only once the module is built.
                if isinstance(attribute := getattr(module, name), Function | Trace):
                    functions[name] = attribute
    for function in functions.values():
        if isinstance(function, Function):
            traces_of(function)  # Tracing may give the module more to hold.
    tracked = module._trackable_children(base.SaveType.CHECKPOINT)
    state = {name: child for name, child in tracked.items() if not isinstance(child, Function | Trace)}
    if shared_names := state.keys() & functions.keys():
        raise ValueError(f"A {type(module).__name__} tracks an object as {min(shared_names)!r}, a function's name.")
    return state | functions


def dependencies(value: Trackable, its_children: Mapping[str, Trackable]) -> dict[str, Trackable]:
    """Return the objects that a loader must make before `value`, by name."""
    return dict(value._deserialization_dependencies(dict(its_children)))


def slots(optimizer: Trackable, variables: list[tf.Variable]) -> Iterator[tuple[str, tf.Variable, tf.Variable]]:
    """Yield the name, the variable and the slot of each slot that an object keeps for one of `variables`."""
    if not hasattr(optimizer, "get_slot_names") or "get_slot_names" not in dir(optimizer):  # A proxy has any name.
        return
    for name in optimizer.get_slot_names():
        for variable in variables:
            try:
                slot = optimizer.get_slot(variable, name)
            except (AttributeError, KeyError):  # Keras's way to say that the variable has none.
                continue
            if slot is not None:
                yield name, variable, slot


def loads_as_its_own_class(value: Trackable) -> bool:
    """Return whether a loader makes a class of its own for `value`, and not a bare object."""
    return revived_types.serialize(value) is not None or registration.get_registered_class_name(value) is not None


def copy_into_graph(
    value: Trackable, objects: Copies, tensors: Copies, options: tf.saved_model.SaveOptions
) -> list[tf.Tensor]:
    """Have `value` build its ops in the default graph, and return the tensors by which functions capture it.

    It records its copy in `objects`, and the copies of those tensors in `tensors`.
    """
    captures = value._export_to_saved_model_graph(object_map=objects, tensor_map=tensors, options=options)
    if isinstance(value, Resource) and objects.get(value, value) is not value:
        # A shallow copy shares its original's destructor, and would run it when it is collected.
        objects[value].__dict__["_destroy_resource"] = lambda: None
    return [capture for capture in captures or () if capture is not None]


def describe_variable(proto: Proto, variable: Trackable, options: tf.saved_model.SaveOptions) -> None:
    """Fill in the SavedObject of a variable of any kind."""
    variable._write_object_proto(proto, options)


def describe_resource(proto: Proto, value: Trackable) -> None:
    """Fill in the SavedObject of a resource."""
    proto.resource.device = value._resource_device


def describe_object(proto: Proto, value: Trackable) -> None:
    """Fill in the SavedObject of a module, a container or the like, with the name by which a loader picks its class."""
    revived = revived_types.serialize(value)
    if revived is None:
        proto.user_object.identifier = value._object_identifier
        proto.user_object.version.producer = proto.user_object.version.min_consumer = 1
    else:
        proto.user_object.CopyFrom(revived)


def describe_registered_class(proto: Proto, value: Trackable) -> None:
    """Add to a SavedObject the name that its class was registered under, if any, and what that class stores."""
    if name := registration.get_registered_class_name(value):
        proto.registered_name = name
        stored = value._serialize_to_proto(object_proto=proto)
        if stored is not None:
            proto.serialized_user_proto.Pack(stored)


def reasons_not_to_save(trace: Trace) -> list[str]:
    """Return why the code that made a trace marked it as unfit for a SavedModel. The list is empty if it did not."""
    return sorted(trace.graph.saving_errors)


def take_no_positions(trace: Trace) -> None:
    """Make a signature take its inputs by keyword only, unless it has just one."""
    trace._num_positional_args = int(len(trace._arg_keywords) == 1)


def is_loaded_signature_map(value: object) -> bool:
    """Return whether `value` is the `signatures` that a loader gave to a model."""
    return isinstance(value, signature_serialization._SignatureMap)


def inner_library(trace: Trace) -> Proto:
    """Return the FunctionDefLibrary of what a trace calls, with the shapes."""
    if not trace.graph._functions:
        return _NO_FUNCTIONS
    return trace.graph.as_graph_def(add_shapes=True).library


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
