"""Names for the values that TensorFlow and Keras pass around.

TensorFlow ships no types, so a type checker takes most of these as `Any`. They tell a reader what a value is. Where
TensorFlow has a public class for a value (`tf.Tensor`, `tf.Graph`, `tf.Variable`), annotations use that class.
"""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""A NumPy array of any dtype."""

PathLike: TypeAlias = str | bytes | os.PathLike[str]
"""A local path, or any address that `tf.io.gfile` takes."""

TensorLike: TypeAlias = Any
"""Whatever `tf.convert_to_tensor` takes: a tensor, a variable, an array or a number."""

AnyTensor: TypeAlias = Any
"""A dense, sparse or ragged tensor."""

Tensors: TypeAlias = AnyTensor | Mapping[Any, AnyTensor]
"""One tensor, or several by name, as features, labels, logits and predictions are."""

Nest: TypeAlias = Any
"""A value, or lists, tuples and dicts of values to any depth, as `tf.nest` walks them."""

Proto: TypeAlias = Any
"""A protocol buffer message."""

Optimizer: TypeAlias = Any
"""An optimizer of Keras 2, of Keras 3 or of `tf.compat.v1.train`."""

KerasModel: TypeAlias = Any
"""A model of Keras 2 or of Keras 3."""

KerasMetric: TypeAlias = Any
"""A metric of Keras 2 or of Keras 3."""

Trackable: TypeAlias = Any
"""An object that TensorFlow can checkpoint and export, such as a module, a variable or a table."""

KerasVariable: TypeAlias = Any
"""A variable of either Keras: a `tf.Variable` in Keras 2, and a wrapper around one in Keras 3."""

TfFunction: TypeAlias = Any
"""What `tf.function` returns."""

FunctionSpec: TypeAlias = Any
"""TensorFlow's private description of a `tf.function`'s parameters, input signature and `jit_compile`."""

FeatureColumn: TypeAlias = Any
"""A column of `tf.feature_column`."""

Saveable: TypeAlias = Any
"""What a v1 `Saver` stores: a variable, or a saveable object such as a mutable table's."""
