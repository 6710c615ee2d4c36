"""Takes tensors out of the Python defaults of functions, which an old Python loader cannot read.

A SignatureDef keeps its own defaults. A Python caller who leaves such an argument out gets an error, since the text
that takes its place fits no trace of the function.
"""

from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.portability.protos import Proto
from harness.portability.rules.unknown_object import UNKNOWN_OBJECT

DROPPED_DEFAULTS = FindingKind(
    "dropped_defaults",
    "Dropped the Python defaults that are tensors ({count:,}).",
    "A caller through tf.saved_model.load must now pass those arguments.",
    is_warning=True,
)

_TENSOR_KINDS = ("tensor_value", "numpy_value")


def fixes(finding: Finding) -> bool:
    return finding.kind == UNKNOWN_OBJECT.name and finding.facts["name"] in _TENSOR_KINDS


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    tensors = [
        value
        for saved in draft.meta_graph.object_graph_def.nodes
        for function in (saved.function, saved.bare_concrete_function)
        for value in _tensors_in(function.function_spec.fullargspec)
    ]
    for value in tensors:
        value.string_value = "this argument has no default"
    if tensors:
        yield DROPPED_DEFAULTS.at(count=len(tensors))


def _tensors_in(value: Proto) -> Iterator[Proto]:
    if value.WhichOneof("kind") in _TENSOR_KINDS:
        yield value
    named = [pair.value for pair in value.named_tuple_value.values]
    for part in (*named, *value.tuple_value.values, *value.list_value.values, *value.dict_value.fields.values()):
        yield from _tensors_in(part)
