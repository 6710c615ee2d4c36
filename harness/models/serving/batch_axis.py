"""What batching and REST's `instances` ask of the first axis of each tensor.

Read from batching/batching_session.cc, batching/batching_util.h and util/json_tensor.cc. A server need not batch, and a
client need not send `instances`. So these findings are notes, which fail nothing, unless a user's request shows more.
"""

from collections.abc import Iterable, Iterator, Mapping

from harness.findings import Finding, FindingKind
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import specs_of
from harness.portability.protos import Shape

RULES_OUT_BATCHING = FindingKind(
    "rules_out_batching",
    "In signature {signature}, {reason}, which rules out TF Serving's batching (--enable_batching).",
)
RULES_OUT_INSTANCES = FindingKind(
    "rules_out_instances",
    "In signature {signature}, {reason}, so TF Serving's REST API answers `instances` with an error.",
    "Send `inputs`, or give each output a row for each instance.",
)


def takes_batches(model: SavedModel, signature: str) -> bool:
    """Return whether each input has a first axis of any size. It is plain to see that no other signature batches."""
    shapes = [spec.shape for spec in model.input_specs(signature).values()]
    return bool(shapes) and all(shape is None or shape[:1] == (None,) for shape in shapes)


def notes(model: SavedModel) -> Iterator[Finding]:
    """Yield what the declared shapes show."""
    for signature in model.graph.signatures:
        if not takes_batches(model, signature):
            continue
        for name, spec in specs_of(model.graph.outputs(signature)).items():
            if spec.is_dense and spec.shape is not None and spec.shape[:1] != (None,):
                reason = f"the output `{name}` has no batch axis"
                yield RULES_OUT_BATCHING.at(signature=signature, output=name, reason=reason)
                break


def batching_misfit(signature: str, inputs: Iterable[Shape], outputs: Mapping[str, Shape]) -> Finding | None:
    """Return why the answer to a request could not be split among the requests of a batch, if it could be in one."""
    sizes = {shape[0] if shape else None for shape in inputs}
    if len(sizes) != 1 or not (size := sizes.pop()):
        return None
    for name, shape in sorted(outputs.items()):
        if not shape or shape[0] != size:
            reason = f"the output `{name}` has the shape {list(shape or ())} for a batch of {size}"
            return RULES_OUT_BATCHING.at(signature=signature, output=name, reason=reason)
    return None


def instances_misfit(signature: str, outputs: Mapping[str, Shape]) -> Finding | None:
    """Return why an answer cannot be written row by row. Its outputs need only agree with each other."""
    first_with_size: dict[int | None, str] = {}
    for name, shape in sorted(outputs.items()):
        if not shape:
            return RULES_OUT_INSTANCES.at(signature=signature, output=name, reason=f"the output `{name}` is a scalar")
        first_with_size.setdefault(shape[0], name)
    if len(first_with_size) > 1:
        listed = " and ".join(f"{size} in `{name}`" for size, name in first_with_size.items())
        return RULES_OUT_INSTANCES.at(signature=signature, reason=f"the outputs differ in their rows ({listed})")
    return None
