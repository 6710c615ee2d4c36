"""Grows a dynamic TensorArray with an op of its own, where `TensorListSetItem` cannot."""

from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.models.repair.splice import INT32, Splice, dtype
from harness.portability.protos import is_set

GROWN_LISTS = FindingKind("grown_lists", "Made TensorListResize grow each dynamic TensorArray (writes: {nodes:,}).")

_ATTRIBUTE = "resize_if_index_out_of_bounds"


def fixes(finding: Finding) -> bool:
    return finding.op == "TensorListSetItem" and finding.facts.get("attribute") == _ATTRIBUTE


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    growing = [(body, node) for body, node in draft.nodes("TensorListSetItem") if is_set(node, _ATTRIBUTE)]
    for body, node in growing:
        splice = Splice(body, node)
        splice.anchor_to(1, INT32)
        items, index, _ = splice.inputs
        length = splice.add("TensorListLength", items, argument="length")
        needed = splice.add("AddV2", index, splice.integers(1), argument="z", T=dtype(INT32))
        size = splice.add("Maximum", length, needed, argument="z", T=dtype(INT32))
        node.input[0] = splice.add("TensorListResize", items, size, argument="output_handle")
        del node.attr[_ATTRIBUTE]
    if growing:
        yield GROWN_LISTS.at(nodes=len(growing))
