"""Functions of every kind, each with a call and its right answer."""

import collections
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

Point = collections.namedtuple("Point", "x y")


class Masked(tf.experimental.ExtensionType):
    __name__ = "suites.Masked"
    values: tf.Tensor
    mask: tf.Tensor


@dataclass
class Example:
    """`root.function(*args, **kwargs)` is `answer`."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    answer: Any
    kwargs: dict[str, Any] = field(default_factory=dict)
    root: tf.Module = field(default_factory=tf.Module)

    def __post_init__(self):
        if not hasattr(self.function, "get_concrete_function"):
            self.function = tf.function(self.function)
        self.root.function = self.function

    def trace(self):
        if self.function.input_signature:
            return self.function.get_concrete_function()
        return self.function.get_concrete_function(*self.args, **self.kwargs)


EXAMPLES = {}


def example(make):
    EXAMPLES[make.__name__] = make
    return make


def number(value):
    return tf.constant(value, tf.float32)


@example
def no_arguments(_):
    return Example(lambda: tf.constant(7), (), 7)


@example
def positional(_):
    return Example(lambda x, y: x - y, (number(5), number(2)), 3.0)


@example
def defaults(_):
    return Example(lambda x, k=3, mode="double", bias=None: x * k * (2 if mode == "double" else 1), (number(2),), 12.0)


@example
def keyword_only(_):
    return Example(lambda x, *, scale, shift=1.5: x * scale + shift, (number(2),), 7.5, {"scale": number(3)})


@example
def variadic(_):
    def total(first, *rest, **named):
        return first + 10 * rest[0] + 100 * rest[1] + 1000 * named["last"]

    return Example(total, (number(1), number(2), number(3)), 4321.0, {"last": number(4)})


@example
def annotated(_):
    def twice(x: tf.Tensor, k: int = 2) -> tf.Tensor:
        return x * k

    return Example(twice, (number(2),), 4.0)


@example
def input_signature(_):
    signature = [tf.TensorSpec([None], name="Scores"), tf.TensorSpec([], tf.int32)]
    return Example(tf.function(lambda x, i: x[i], signature), (number([4, 5]), tf.constant(1)), 5.0)


@example
def compiled(_):
    return Example(tf.function(lambda x: x + 1, jit_compile=True), (number(1),), 2.0)


@example
def method(_):
    class Scaler(tf.Module):
        def __init__(self):
            self.factor = tf.Variable(3.0)

        @tf.function
        def scale(self, x, shift=1.0):
            return x * self.factor + shift

    root = Scaler()
    return Example(root.scale, (number(2),), 7.0, root=root)


@example
def partial(_):
    return Example(functools.partial(lambda a, x, k=1: a + x * k, 10.0, k=2), (number(3),), 16.0)


@example
def nested(_):
    def rearrange(batch):
        return {"Sum/Total": batch["a"][0] + batch["b"], "parts": [batch["a"][1], (batch["b"],)], "0th": batch["b"]}

    answer = {"Sum/Total": 4.0, "parts": [2.0, [3.0]], "0th": 3.0}
    return Example(rearrange, ({"a": [number(1), number(2)], "b": number(3)},), answer)


@example
def named_tuple(_):
    return Example(lambda point: Point(point.y, point.x * 2), (Point(number(1), number(5)),), [5.0, 2.0])


@example
def none_among_outputs(_):
    return Example(lambda x: (x, None), (number(1),), [1.0, None])


@example
def ragged(_):
    return Example(lambda rows: rows * 2, (tf.ragged.constant([[1, 2], [3]]),), tf.ragged.constant([[2, 4], [6]]))


@example
def sparse(_):
    return Example(lambda x: x * 2, (tf.sparse.from_dense([[0, 3]]),), tf.sparse.from_dense([[0, 6]]))


@example
def extension_type(_):
    def visible(masked):
        return tf.boolean_mask(masked.values, masked.mask)

    return Example(visible, (Masked(number([1, 2]), tf.constant([False, True])),), [2.0])


@example
def variable_argument(_):
    return Example(lambda variable, x: variable * x, (tf.Variable(3.0), number(2)), 6.0)


@example
def two_variables(_):
    root = tf.Module()
    root.first, root.second = tf.Variable(10.0), tf.Variable(1.0)
    return Example(lambda x: root.second * x - root.first, (number(3),), -7.0, root=root)


@example
def table(_):
    root = tf.Module()
    root.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
    return Example(lambda key: root.table.lookup(key), (tf.constant(["b", "z"]),), [2, -1], root=root)


@example
def asset(folder):
    (folder / "note.txt").write_text("hello")
    root = tf.Module()
    root.note = tf.saved_model.Asset(str(folder / "note.txt"))
    return Example(lambda: tf.io.read_file(root.note.asset_path), (), b"hello", root=root)


class NodeIds:
    """The mapping from captured tensors, which cannot be the keys of a dict."""

    def __init__(self, tensors, first=1):
        self._ids = {id(tensor): index for index, tensor in enumerate(tensors, first)}

    def __getitem__(self, tensor):
        return self._ids[id(tensor)]
