"""LiteRT, once TFLite: the runtime's own converter with its default options, and an interpreter with builtin ops."""

import functools
import importlib
import importlib.util
import re

import tensorflow as tf

from harness.compat.lite import custom_ops, keep_tensor_lists
from harness.findings import Finding, FindingKind, Json
from harness.models.loaders import Loader, LoaderError
from harness.models.loaders.converted import NOT_INSTALLED, ConvertedLoader, ConvertedSignature
from harness.models.loaders.errors import describe_error
from harness.results.status import Status

NEEDS_SELECT_OPS = FindingKind(
    "needs_select_tf_ops",
    "It needs Select TF ops, since LiteRT has no builtin op for {listed}.",
    "Rewrite that part with builtin ops, or convert with tf.lite.OpsSet.SELECT_TF_OPS and ship the Flex delegate.",
)
NEEDS_CUSTOM_OPS = FindingKind(
    "needs_custom_ops",
    "Neither LiteRT nor Select TF ops has {listed}.",
    "Move that part out of the model, or convert with allow_custom_ops and register a kernel for it.",
)
CONVERTER_FAILED = FindingKind(
    "litert_converter_failed",
    "The LiteRT converter fails, even with Select TF ops: {error}",
    "Rewrite the part that it names, give the inputs fixed shapes, or convert on another runtime.",
)
INTERPRETER_REFUSES = FindingKind(
    "litert_interpreter_refuses",
    "It converts, and the LiteRT interpreter refuses the result: {error}",
    "Rewrite the part that it names, or convert on another runtime.",
)

_SELECT_PREFIX = "Flex"
_OP_AT_FAULT = re.compile(r"'tfl?\.(\w+)'")
_SOURCE_LOCATION = re.compile(r"<unknown>:\d+: (error: )?|loc\(.*?\): ")


def load(folder: str, tags: list[str]) -> Loader:
    """Return the model, each of whose signatures is converted when it is first called."""
    return ConvertedLoader("LiteRT", functools.partial(_converted_signature, _interpreter_class(), folder, tags))


def _interpreter_class() -> type:
    if importlib.util.find_spec("ai_edge_litert"):
        return importlib.import_module("ai_edge_litert.interpreter").Interpreter
    if hasattr(tf.lite, "Interpreter"):
        return tf.lite.Interpreter
    raise LoaderError(Status.UNSUPPORTED, NOT_INSTALLED.at(package="ai-edge-litert"))


def _converted_signature(interpreter_class: type, folder: str, tags: list[str], signature: str) -> ConvertedSignature:
    try:
        content = _converter(folder, tags, signature).convert()
    except Exception as error:
        raise LoaderError(Status.CONVERT_FAILED, *_causes(error, folder, tags, signature)) from None
    try:
        runner = interpreter_class(model_content=content).get_signature_runner(signature)
    except Exception as error:
        raise LoaderError(Status.LOAD_FAILED, INTERPRETER_REFUSES.at(error=describe_error(error))) from None
    return lambda request: runner(**request)


def _converter(folder: str, tags: list[str], signature: str) -> tf.lite.TFLiteConverter:
    return tf.lite.TFLiteConverter.from_saved_model(folder, [signature], set(tags))


def _causes(error: Exception, folder: str, tags: list[str], signature: str) -> list[Finding]:
    """Return why a conversion failed, by converting again with every op allowed and listing those that it took."""
    try:
        converter = _converter(folder, tags, signature)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        converter.allow_custom_ops = True
        keep_tensor_lists(converter)
        ops = custom_ops(converter.convert())
    except Exception as second_error:
        error, ops = second_error, []
    select_ops = [op.removeprefix(_SELECT_PREFIX) for op in ops if op.startswith(_SELECT_PREFIX)]
    other_ops = [op for op in ops if not op.startswith(_SELECT_PREFIX)]
    causes = [
        _about(names, kind) for kind, names in ((NEEDS_CUSTOM_OPS, other_ops), (NEEDS_SELECT_OPS, select_ops)) if names
    ]
    return causes or [_converter_failed(error)]


def _about(ops: list[str], kind: FindingKind) -> Finding:
    names: list[Json] = list(ops)
    return kind.at(op=ops[0], listed=", ".join(ops), ops=names)


def _converter_failed(error: Exception) -> Finding:
    """The converter's message is mostly the stack that built each op, and so only its errors are kept."""
    lines = [
        _SOURCE_LOCATION.sub("", line.rpartition("): ")[2]) for line in str(error).splitlines() if "error: " in line
    ]
    if lines:
        error = RuntimeError("\n".join(lines))
    text = describe_error(error).removeprefix("RuntimeError: ")
    return CONVERTER_FAILED.at(op=next(iter(_OP_AT_FAULT.findall(text)), ""), error=text)
