"""Random graphs of modules, containers, variables, tables and functions."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf
from hypothesis import strategies as st

from .modules import endpoint

REQUEST = [0, 1, 2]
NAMES = ["a", "b", "0", "a.b", "a/b", "é"]


class Step(NamedTuple):
    """Put an object of `kind` under `name` in a holder. Numbers pick among what exists, modulo its length."""

    kind: str
    holder: int
    name: str
    number: int


HOLDERS = ["module", "list", "dict"]
LEAVES = ["variable", "static_table", "mutable_table", "function", "tuple", "link"]
STEPS = st.builds(Step, st.sampled_from(HOLDERS + LEAVES), st.integers(0, 5), st.sampled_from(NAMES), st.integers(0, 9))
BLUEPRINTS = st.lists(STEPS, min_size=8, max_size=16)


class Tree:
    """The model that a list of steps builds. Each variable, table and function in it maps int32 keys to numbers."""

    def __init__(self, steps):
        self.root = tf.Module()
        self._holders = [self.root]
        self._objects = [self.root]
        self._readers = [tf.identity]
        for step in steps:
            self._add(step)
        self.signatures = {
            "serving_default": _endpoint(lambda x: tf.stack([read(x) for read in self._readers])),
            "last": _endpoint(self._readers[-1]),
        }

    def _add(self, step):
        holder = _pick(self._holders, step.holder)
        child = _attach(holder, step.name, getattr(self, f"_{step.kind}")(step.number))
        if step.kind in HOLDERS:
            self._holders.append(child)
        self._objects.append(child)

    def _module(self, number):
        return tf.Module()

    def _list(self, number):
        return []

    def _dict(self, number):
        return {}

    def _tuple(self, number):
        return (self._variable(number), self._module(number))

    def _link(self, number):
        """An object that is there already: it is then shared, or closes a cycle."""
        return _pick(self._objects, number)

    def _variable(self, number):
        variable = tf.Variable(number, dtype=_pick([tf.int32, tf.float32, tf.int64], number), trainable=number < 5)
        self._readers.append(lambda x: x * tf.cast(variable, tf.int32))
        return variable

    def _static_table(self, number):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([number % 3], [number]), -1)
        self._readers.append(table.lookup)
        return table

    def _mutable_table(self, number):
        table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, -2)
        table.insert([number % 3], [number])
        self._readers.append(table.lookup)
        return table

    def _function(self, number):
        """A function that captures a constant, and the last variable, table or function."""
        read, offset = self._readers[-1], tf.constant(number)
        function = tf.function(lambda x: read(x) + offset, [tf.TensorSpec([None], tf.int32)])
        self._readers.append(function)
        return function


def _endpoint(compute):
    return endpoint(compute, [None], tf.int32)


def _pick(choices, number):
    return choices[number % len(choices)]


def _attach(holder, name, child):
    """Add `child` under a free name, and return it as the holder keeps it: a plain list or dict is wrapped."""
    if isinstance(holder, list):
        holder.append(child)
        return holder[-1]
    while name in _children(holder):
        name += "+"
    if isinstance(holder, Mapping):
        holder[name] = child
    else:
        setattr(holder, name, child)
    return _child(holder, name)


def _children(parent):
    if isinstance(parent, Mapping):
        return dict(parent)
    if isinstance(parent, list | tuple):
        return dict(enumerate(parent))
    if type(parent) is tf.Module:
        return {name: child for name, child in vars(parent).items() if not name.startswith("_")}
    return {}


def _child(parent, name):
    if hasattr(parent, "__getitem__"):
        return parent[name]
    return getattr(parent, name)


def describe(root, original):
    """By path, what `root` has where `original` has an object: a value, an answer, or the path of its first sight."""
    description, first_paths = {}, {}
    queue = [("root", root, original)]
    for path, value, model in queue:
        if id(value) in first_paths:
            description[path] = first_paths[id(value)]
            continue
        first_paths[id(value)] = path
        if isinstance(model, tf.Variable):
            description[path] = [value.numpy(), value.dtype.name, value.trainable]
        elif callable(model):
            description[path] = value(tf.constant(REQUEST))
        queue += [(f"{path}[{name!r}]", _child(value, name), child) for name, child in _children(model).items()]
    return description
