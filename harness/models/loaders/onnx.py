"""ONNX: the command line of tf2onnx with its default opset, and ONNX Runtime on a CPU."""

import functools
import importlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf

from harness.compat.types import Array, Proto
from harness.findings import FindingKind, Json
from harness.models.loaders import Loader, LoaderError
from harness.models.loaders.converted import NOT_INSTALLED, ConvertedLoader, ConvertedSignature
from harness.models.loaders.errors import describe_error
from harness.results.status import Status

NO_ONNX_OP = FindingKind(
    "no_onnx_op",
    "tf2onnx has no conversion for {listed}.",
    "Rewrite that part with other ops, or move it out of the model.",
)
CONVERTER_FAILED = FindingKind(
    "onnx_converter_failed",
    "tf2onnx fails: {error}",
    "Rewrite the part that it names, or run tf2onnx yourself with a later --opset.",
)
RUNTIME_REFUSES = FindingKind(
    "onnx_runtime_refuses",
    "It converts, and ONNX Runtime refuses the result: {error}",
    "Rewrite the part that it names, or cast its inputs to a dtype that ONNX Runtime has a kernel for.",
)

_ONLY_FATAL_LOGS = 4


def load(folder: str, tags: list[str]) -> Loader:
    """Return the model, each of whose signatures is converted when it is first called."""
    for package in ("tf2onnx", "onnxruntime"):
        if not importlib.util.find_spec(package):
            raise LoaderError(Status.UNSUPPORTED, NOT_INSTALLED.at(package=package))
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Its wheels report each model that they load, unless told before import.
    return ConvertedLoader("ONNX", functools.partial(_converted_signature, folder, tags))


def _converted_signature(folder: str, tags: list[str], signature: str) -> ConvertedSignature:
    content = _convert(folder, tags, signature)
    onnx, onnxruntime = importlib.import_module("onnx"), importlib.import_module("onnxruntime")
    nodes = _nodes(onnx.load_from_string(content).graph)
    if unconverted := sorted({node.op_type for node in nodes if not node.domain and not onnx.defs.has(node.op_type)}):
        ops: list[Json] = list(unconverted)  # tf2onnx only logs these, and writes a file that nothing can load.
        raise LoaderError(
            Status.CONVERT_FAILED, NO_ONNX_OP.at(op=unconverted[0], listed=", ".join(unconverted), ops=ops)
        )
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_LOGS
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise LoaderError(Status.LOAD_FAILED, RUNTIME_REFUSES.at(error=describe_error(error))) from None
    inputs = {argument.name for argument in session.get_inputs()}
    outputs = [argument.name for argument in session.get_outputs()]
    new_names = _input_names(folder, tags, signature)

    def call(request: dict[str, Array]) -> dict[str, Array]:
        renamed = {new_names.get(name, name): array for name, array in request.items()}
        feeds = {name: _with_text(array) for name, array in renamed.items() if name in inputs}
        return dict(zip(outputs, session.run(outputs, feeds), strict=True))

    return call


def _convert(folder: str, tags: list[str], signature: str) -> bytes:
    """Only its command line converts a SavedModel. It runs here, which saves an import of TensorFlow each time."""
    convert = importlib.import_module("tf2onnx.convert")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "model.onnx")
        words = [
            f"--saved-model={folder}",
            f"--tag={','.join(tags)}",
            f"--signature_def={signature}",
            f"--output={file}",
        ]
        try:
            with mock.patch.object(sys, "argv", ["tf2onnx", *words]):
                convert.main()
        except Exception as error:
            raise LoaderError(Status.CONVERT_FAILED, CONVERTER_FAILED.at(error=describe_error(error))) from None
        return file.read_bytes()


def _input_names(folder: str, tags: list[str], signature: str) -> dict[str, str]:
    """Return what tf2onnx calls each input: the name in its loaded spec, which TensorFlow puts in lower case."""
    _, specs = tf.saved_model.load(folder, tags).signatures[signature].structured_input_signature or ((), {})
    return {name: spec.name for name, spec in specs.items() if isinstance(spec, tf.TensorSpec) and spec.name}


def _nodes(graph: Proto) -> Iterator[Proto]:
    """Yield the nodes of a graph, and of the bodies of its loops and branches."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def _with_text(array: Array) -> Array:
    """ONNX Runtime takes strings as text, and would feed the `repr` of bytes."""
    if array.dtype != object:
        return array
    return np.array([item.decode() for item in array.flat], object).reshape(array.shape)
