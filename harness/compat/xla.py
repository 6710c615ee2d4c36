"""Making and calling StableHLO modules, as JAX does, with no JAX."""

import importlib
from collections.abc import Sequence

import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops


def portable_artifact(text: str, release: str | None = None) -> bytes | None:
    """Return a module as bytes for a release of StableHLO, by default this runtime's own. None if it has no writer."""
    try:
        stablehlo = importlib.import_module("tensorflow.compiler.mlir.stablehlo.stablehlo")
    except ImportError:
        return None
    write = getattr(stablehlo, "serialize_portable_artifact_str", None) or stablehlo.serialize_portable_artifact
    return write(text, release or stablehlo.get_current_version())


def call_module(x: tf.Tensor, module: bytes, version: int, platforms: Sequence[str]) -> tf.Tensor:
    """Return the result of a module that keeps the dtype and shape of its one argument. 2.12 names no platforms."""
    options = {"version": version, "module": module, "Sout": [x.shape], "Tout": [x.dtype], "dim_args_spec": []}
    if "platforms" in gen_xla_ops.xla_call_module.__code__.co_varnames:
        options["platforms"] = platforms
    return gen_xla_ops.xla_call_module([x], **options)[0]
