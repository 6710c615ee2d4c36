"""The private protocols by which an object gives tensors to a checkpoint, and takes them back."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import tensorflow as tf
from tensorflow.python.checkpoint import checkpoint, saveable_compat
from tensorflow.python.data.ops import iterator_ops
from tensorflow.python.eager import context
from tensorflow.python.saved_model import registration
from tensorflow.python.trackable import base
from tensorflow.python.training.saving import saveable_object, saveable_object_util

from harness.compat.types import Nest, Saveable, Trackable

Factory: TypeAlias = Callable[..., Saveable | Sequence[Saveable]] | tf.Variable
"""What an object of the older protocol has for each attribute: a maker of saveables for a key, or a variable."""

RegisteredSaver: TypeAlias = Callable[[Mapping[str, Trackable], tf.Tensor], Nest]
"""A user's function that writes, or reads, the objects at some checkpoint paths, given the prefix of its files."""


@dataclass(frozen=True)
class Entry:
    """One tensor of a checkpoint.

    Attributes:
        key: Its name. It is a tensor itself where the key that it was made from is one.
        slice_spec: Which part of the tensor of that name it is, or "" for the whole.
        tensor: Its value.
    """

    key: str
    slice_spec: str
    tensor: tf.Tensor


@dataclass(frozen=True)
class Group:
    """Entries that are restored together, and the function that does so from their values, in the same order."""

    entries: list[Entry]
    restore: Callable[[Sequence[tf.Tensor]], object] | None


def registered_saver_name(value: Trackable) -> str | None:
    """Return the name of the registered saver that takes `value`, or None if none does."""
    return registration.get_registered_saver_name(value)


def registered_writer(name: str) -> RegisteredSaver:
    """Return the function with which a registered saver writes. That returns the prefixes of its bundles."""
    write = registration.get_save_function(name)
    return lambda objects, prefix: write(trackables=objects, file_prefix=prefix)


def registered_reader(name: str) -> RegisteredSaver:
    """Return the function with which a registered saver restores."""
    read = registration.get_restore_function(name)
    return lambda objects, prefix: read(trackables=objects, merged_prefix=prefix)


def serializes_to_tensors(value: Trackable) -> bool:
    """Return whether `value` follows the newer protocol, in which its state is a dict of tensors."""
    return not is_python_state(value) and saveable_object_util.trackable_has_serialize_to_tensor(value)


def is_python_state(value: Trackable) -> bool:
    """Return whether the state of `value` is a Python string, which no graph can restore."""
    return isinstance(value, tf.train.experimental.PythonState)


def legacy_name(value: Trackable) -> str:
    """Return the one attribute that all tensors of `value` were stored under in the older protocol, or ""."""
    return saveable_compat.get_saveable_name(value) or ""


def state_of(value: Trackable) -> dict[str, tf.Tensor | dict[str, tf.Tensor]]:
    """Return the state of an object of the newer protocol: by name, a tensor or its slices by their specs."""
    prefix = legacy_name(value)
    state = {f"{prefix}{name}": tensors for name, tensors in value._serialize_to_tensors().items()}
    return tf.nest.map_structure(_read, state)


def _read(tensor: tf.Tensor | saveable_object.SaveSpec) -> tf.Tensor:
    if isinstance(tensor, saveable_object.SaveSpec):
        tensor = tensor.tensor
    return tf.convert_to_tensor(tensor)


def restore_state(value: Trackable, state: Mapping[str, Nest]) -> None:
    """Give an object of the newer protocol a state like that of `state_of`."""
    prefix = legacy_name(value)
    value._restore_from_tensors({name.removeprefix(prefix): tensors for name, tensors in state.items()})


def factories(value: Trackable) -> dict[str, Factory]:
    """Return the factories of an object of the older protocol, by attribute name."""
    return {legacy_name(value) or name: factory for name, factory in value._gather_saveables_for_checkpoint().items()}


def groups_from(factory: Factory, key: str | tf.Tensor) -> list[Group]:
    """Return the entries that a factory gives under `key`."""
    if not callable(factory):
        return [_group(saveable) for saveable in saveable_object_util.saveable_objects_for_op(factory, key)]
    return [_group(saveable) for saveable in tf.nest.flatten(factory(name=key))]


def _group(saveable: Saveable) -> Group:
    entries = [Entry(spec.name, spec.slice_spec, _read(spec)) for spec in saveable.specs]
    if isinstance(saveable, base.NoRestoreSaveable):
        return Group(entries, restore=None)
    return Group(entries, functools.partial(saveable.restore, restored_shapes=None))


def iterator_saveables(policy: tf.data.experimental.ExternalStatePolicy) -> list[Saveable]:
    """Return what a v1 Saver takes for the position of each dataset iterator in the default graph."""
    handles = tf.compat.v1.get_collection(iterator_ops.GLOBAL_ITERATORS)
    return [iterator_ops._IteratorSaveable(handle, handle.name, policy) for handle in handles]


def wait_for_writes() -> None:
    """Return once the eager ops have run. Those of an asynchronous executor or of another task may not have yet.

    Raises:
        FileNotFoundError: The device that wrote the files does not see the folder.
    """
    try:
        context.async_wait()
    except tf.errors.NotFoundError as error:
        raise FileNotFoundError(
            f"{error.message}. If another task has the variables, set experimental_io_device to '/job:localhost'."
        ) from None


def current_session() -> tf.compat.v1.Session | None:
    """Return the session that holds the values in graph mode: the default one, or else that of Keras."""
    return checkpoint.get_session()
