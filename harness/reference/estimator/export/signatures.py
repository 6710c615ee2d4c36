"""Every signature that an input receiver and a mode's outputs can make."""

from collections import defaultdict
from collections.abc import Mapping

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._types import Warn
from harness.reference.estimator.export.outputs.base import ExportOutput, SignatureDef, as_dict
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.export.receivers import InputReceiver

_KIND_BY_METHOD = {
    "tensorflow/serving/classify": "Classify",
    "tensorflow/serving/regress": "Regress",
    "tensorflow/serving/predict": "Predict",
    "tensorflow/supervised/training": "Train",
    "tensorflow/supervised/eval": "Eval",
}


def build_signatures(
    receiver: InputReceiver, outputs: Mapping[str, ExportOutput], mode: str, warn: Warn
) -> dict[str, SignatureDef]:
    """Return a signature for each output and each set of the receiver's inputs, by name.

    One that cannot be served is left out, as upstream does, and a warning says why.
    """
    inputs_by_prefix = {"": receiver.receiver_tensors}
    alternatives = getattr(receiver, "receiver_tensors_alternatives", None) or {}
    for alternative, inputs in alternatives.items():
        inputs_by_prefix[f"{alternative or None}:"] = inputs

    signatures = {}
    reasons_left_out = {}
    for prefix, inputs in inputs_by_prefix.items():
        for key, output in outputs.items():
            name = f"{prefix}{key or None}"
            try:
                signatures[name] = _checked_signature(inputs, output, mode)
            except ValueError as error:
                reasons_left_out[name] = str(error)
    for method, kind in _KIND_BY_METHOD.items():
        names = [name for name, signature in signatures.items() if signature.method_name == method]
        tf.get_logger().info("Signatures INCLUDED in export for %s: %s", kind, names or None)
    if reasons_left_out:
        warn(_left_out_warning(reasons_left_out, kept=list(signatures)))
    return signatures


def _checked_signature(inputs: Tensors, output: ExportOutput, mode: str) -> SignatureDef:
    """Return the signature, or raise ValueError with the reason that it could not be called."""
    named_inputs = as_dict(inputs, "input")
    signature = output.as_signature_def(named_inputs)
    if mode == ModeKeys.PREDICT and not tf.compat.v1.saved_model.is_valid_signature(signature):
        raise ValueError("TF Serving does not take its method, or the dtypes of its outputs (scores must be float32)")
    graph = tf.compat.v1.get_default_graph()
    fetches = [graph.get_tensor_by_name(info.name) for info in signature.outputs.values() if info.name]
    fed = tf.nest.flatten(list(named_inputs.values()), expand_composites=True)
    unfed = sorted(op.name for op in ops_needed_for(fetches, fed) if op.type == "Placeholder")
    if unfed:
        raise ValueError(f"it needs the placeholder {unfed[0]}, which is not among the receiver's tensors")
    return signature


def _left_out_warning(reasons: Mapping[str, str], kept: list[str]) -> str:
    names_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        names_by_reason[reason].append(name)
    sentences = [f"The export leaves out signatures, and keeps {kept}."]
    sentences += [f"{', '.join(names)}: {reason}." for reason, names in names_by_reason.items()]
    if DEFAULT_SIGNATURE in reasons:
        sentences.append(f"A request that names no signature will fail without {DEFAULT_SIGNATURE}.")
    sentences.append(
        "Use build_parsing_serving_input_receiver_fn, or give PredictOutputs that the receiver's tensors can feed."
    )
    return " ".join(sentences)
