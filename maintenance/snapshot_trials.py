"""What a snapshot learns by running small graphs, since no registry lists it."""

import base64
import contextlib
import functools
import mmap
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.compat import xla
from harness.portability.settings import Setting, trial_name
from harness.portability.stablehlo import read_module

_SIZE = 8
_CHANNELS = 4
_HIGHEST_MODULE_VERSION_TRIED = 30
_DOUBLING = """
func.func public @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.add %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""
# The same as a portable artifact of StableHLO 0.9.0, which TF 2.13 reads and cannot write.
_PORTABLE_DOUBLING = base64.b64decode(
    "TUzvUgFTdGFibGVITE9fdjAuOS4wAAEXBQEDAQMFAwcHCQsDOyUHAR0LCxMLEzMLCwsLExMTEwMJCwsLCwMHExcHAokFDQUPAwMDBwURFwEDAwML"
    "DR0PHxEdAyETIwUTBRUFFwUZFwEDGxcBA0kXAQOfFwEFBQMBIwMdGx0dKQMRBREDAQMBCQRDBQERCQUHAwEFAxEVCwcDBQsDARcFBhkDAQUBAQcE"
    "GwMDBgMBBQEAHgIfDwsfFR0VBRMFFQ8RDwsRYnVpbHRpbgB2aGxvAG1vZHVsZQBmdW5jX3YxAGFkZF92MQByZXR1cm5fdjEALQBzeW1fbmFtZQBt"
    "AGFyZ19hdHRycwBmdW5jdGlvbl90eXBlAHJlc19hdHRycwBzeW1fdmlzaWJpbGl0eQBtYWluAHB1YmxpYwA="
)
_POOLS = ("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2")
_CONVOLUTIONS = ("Conv", "Conv2D", "Conv3D", "DepthwiseConv2dNative")
_TRANSPOSED_CONVOLUTIONS = ("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
_BLOCK_MOVES = ("DepthToSpace", "SpaceToDepth")
_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
IMAGE_OPS = (*_POOLS, *_CONVOLUTIONS, *_TRANSPOSED_CONVOLUTIONS, *_BLOCK_MOVES, *_BATCH_NORMS, "BiasAdd")


def refused_settings() -> Iterator[str]:
    """Yield the name of each trial in which an op that runs without a setting fails with it."""
    for op in filter(functools.partial(hasattr, tf.raw_ops), IMAGE_OPS):
        for dtype in (tf.float32, tf.float64):
            if _runs(functools.partial(call_image_op, op, None), _images(op, dtype)):
                for setting in Setting:
                    if not _runs(functools.partial(call_image_op, op, setting), _images(op, dtype)):
                        yield trial_name(op, setting, dtype.name)


def xla_facts() -> dict[str, Any]:
    """Return the fields of `harness.portability.snapshot.Xla`."""
    tried = range(1, _HIGHEST_MODULE_VERSION_TRIED + 1)
    taken = [version for version in tried if _takes_module_version(version)]
    own_module = read_module(xla.portable_artifact(_DOUBLING) or b"")
    with_unused_op = tf.function(lambda x: (tf.as_string(x), x + 1)[1], jit_compile=True, autograph=False)
    return {
        "drops_unused_ops": _runs(with_unused_op, tf.ones(4)),
        "module_versions": [taken[0], None if taken[-1] == tried[-1] else taken[-1]],
        "stablehlo_release": own_module and own_module.release,
        "bytecode": own_module.bytecode if own_module else _newest_bytecode_read(),
        "stablehlo_ops": _stablehlo_ops(),
    }


def call_image_op(op: str, setting: Setting | None, images: tf.Tensor) -> tf.Tensor:
    """Return the result of one of `IMAGE_OPS` with one setting. An op that has no such setting runs without it."""
    rank = images.shape.rank - 2
    layouts = {2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}[rank]
    if op == "Conv":
        layouts = ("CHANNELS_LAST", "CHANNELS_FIRST")
    is_first = setting is Setting.CHANNELS_FIRST
    if is_first:
        images = tf.transpose(images, [0, rank + 1, *range(1, rank + 1)])

    def per_axis(batch: int, *spatial: int) -> list[int]:
        return [batch, 1, *spatial] if is_first else [batch, *spatial, 1]

    strides = dilations = per_axis(1, *[1] * rank)
    if setting is Setting.ACROSS_BATCH:
        strides = per_axis(2, *[1] * rank)
    if setting is Setting.UNEVEN_STRIDES:
        strides = per_axis(1, 2, *[1] * (rank - 1))
    if setting is Setting.DILATED:
        dilations = per_axis(1, *[2] * rank)

    call = functools.partial(getattr(tf.raw_ops, op), data_format=layouts[is_first])
    vector = tf.ones([_CHANNELS], images.dtype)
    if op == "BiasAdd":
        return call(value=images, bias=vector)
    if op in _BATCH_NORMS:
        return call(x=images, scale=vector, offset=vector, mean=vector, variance=vector, is_training=False)[0]
    if op in _BLOCK_MOVES:
        return call(input=images, block_size=2)
    call = functools.partial(call, strides=strides, padding="SAME")
    if op in _POOLS:
        return call(**{"value" if op == "AvgPool" else "input": images}, ksize=per_axis(1, *[2] * rank))
    kernel = tf.ones([*[2] * rank, _CHANNELS, 1 if op.startswith("Depthwise") else _CHANNELS], images.dtype)
    if op in _CONVOLUTIONS:
        return call(input=images, filter=kernel, dilations=dilations)
    sizes = [size * stride for size, stride in zip(images.shape, strides, strict=True)]
    return call(input_sizes=sizes, filter=kernel, out_backprop=images, dilations=dilations)


def _images(op: str, dtype: tf.DType) -> tf.Tensor:
    return tf.ones([2, *[_SIZE] * (3 if "3D" in op else 2), _CHANNELS], dtype)


def _runs(function: Callable[[tf.Tensor], object], argument: tf.Tensor) -> bool:
    with contextlib.suppress(TypeError, ValueError, tf.errors.OpError):
        tf.function(lambda x: function(x), autograph=False)(argument)
        return True
    return False


def _takes_module_version(version: int) -> bool:
    call = functools.partial(xla.call_module, version=version, platforms=["CPU"] if version > 2 else [])
    modules = (_DOUBLING.encode(), _PORTABLE_DOUBLING)
    return any(_runs(functools.partial(call, module=module), tf.ones(4)) for module in modules)


def _newest_bytecode_read() -> int | None:
    """Return the version that MLIR names as its own when it refuses a later one, which it says only on stderr."""
    of_version_63 = _PORTABLE_DOUBLING[:4] + b"\x7f" + _PORTABLE_DOUBLING[5:]
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        _runs(functools.partial(xla.call_module, module=of_version_63, version=4, platforms=["CPU"]), tf.ones(4))
        os.dup2(stderr, 2)
        os.close(stderr)
        log.seek(0)
        refusal = re.search(rb"newer than the current version (\d+)", log.read())
    return int(refusal[1]) if refusal else None


def _stablehlo_ops() -> list[str]:
    """Return the versioned ops that it can read. Nothing lists them, so they are the names that its library holds."""
    (library,) = Path(tf.__file__).parent.glob("libtensorflow_cc.*2*")
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return sorted({name.decode() for name in re.findall(rb"vhlo\.([a-z_0-9]+_v\d+)", content)})
