"""TF Serving's rules, as far as a model's files settle them. This is all of them that `inspect` applies."""

import functools

from harness.findings import Finding
from harness.models.savedmodel.model import SavedModel
from harness.models.serving import batch_axis, classify_regress, signatures, xla
from harness.models.serving.warmup import read_warmup, shape_warnings


@functools.lru_cache(maxsize=2)  # `check` asks for each signature on each runtime, one model after another.
def graph_warnings(model: SavedModel) -> tuple[Finding, ...]:
    """Return what keeps a server with its default flags from offering the model, or one of its signatures."""
    return (*signatures.warnings(model.graph), *xla.warnings(model.graph), *classify_regress.warnings(model))


def findings_without_a_run(model: SavedModel) -> list[Finding]:
    """Return those warnings, the ones about its warmup file, and the notes on batching.

    Raises:
        BadInputError: TF Serving would refuse the model for its warmup file.
    """
    warmup = read_warmup(model)
    return [*graph_warnings(model), *warmup.warnings, *shape_warnings(model, warmup), *batch_axis.notes(model)]
