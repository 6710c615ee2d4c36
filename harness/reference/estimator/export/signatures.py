"""Every signature that an input receiver and a mode's outputs can make."""

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_KEY
from harness.reference.estimator.training.traps import ancestors


def signatures(
    receiver: Any, outputs: Mapping[str, ExportOutput], is_serving: bool, tell: Callable[[str], None]
) -> dict[str, Any]:
    """By name. One that cannot be served is left out, as upstream does, and the user is told why."""
    alternatives = getattr(receiver, "receiver_tensors_alternatives", None) or {}
    receivers = {"": receiver.receiver_tensors, **{f"{name or None}:": each for name, each in alternatives.items()}}
    made, dropped = {}, {}
    for prefix, inputs in receivers.items():
        for key, output in outputs.items():
            try:
                made[f"{prefix}{key or None}"] = _signature(inputs, output, is_serving)
            except ValueError as error:
                dropped[f"{prefix}{key or None}"] = str(error)
    if dropped:
        reasons = {reason: [name for name in dropped if dropped[name] == reason] for reason in dropped.values()}
        causes = " ".join(f"{', '.join(names)}: {reason}." for reason, names in reasons.items())
        default = f" A request that names no signature will fail without {DEFAULT_KEY}." * (DEFAULT_KEY in dropped)
        tell(
            f"The export leaves out signatures, and keeps {list(made)}. {causes}{default} "
            "Use build_parsing_serving_input_receiver_fn, or give PredictOutputs that the receiver's tensors can feed."
        )
    return made


def _signature(inputs: Any, output: ExportOutput, is_serving: bool) -> Any:
    inputs = inputs if isinstance(inputs, dict) else {"input": inputs}
    signature = output.as_signature_def(inputs)
    if is_serving and not tf.compat.v1.saved_model.is_valid_signature(signature):
        raise ValueError("TF Serving does not take its method, or the dtypes of its outputs (scores must be float32)")
    graph = tf.compat.v1.get_default_graph()
    results = [graph.get_tensor_by_name(info.name) for info in signature.outputs.values() if info.name]
    fed = tf.nest.flatten(list(inputs.values()), expand_composites=True)
    if unfed := sorted(op.name for op in ancestors(results, fed) if op.type == "Placeholder"):
        raise ValueError(f"it needs the placeholder {unfed[0]}, which is not among the receiver's tensors")
    return signature
