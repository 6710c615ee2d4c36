"""Casts around a `TopKV2` whose `k` or whose indices are not int32, which is all that an old one has."""

from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.models.repair.splice import INT32, Output, Splice, dtype
from harness.portability.protos import attribute

CAST_TOP_K = FindingKind("cast_top_k", "Made TopKV2 work in int32, between casts (nodes: {nodes:,}).")

_ATTRIBUTES = ("Tk", "index_type")


def fixes(finding: Finding) -> bool:
    return finding.op == "TopKV2" and finding.facts.get("attribute") in _ATTRIBUTES


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    count = 0
    for body, node in draft.nodes("TopKV2"):
        k_dtype, index_dtype = (attribute(node, name).type or INT32 for name in _ATTRIBUTES)
        if k_dtype == index_dtype == INT32:
            continue
        splice = Splice(body, node)
        splice.inputs[1] = splice.add("Cast", splice.inputs[1], argument="y", SrcT=dtype(k_dtype), DstT=dtype(INT32))
        top = splice.add_original()
        for name in _ATTRIBUTES:
            top.attr.pop(name, None)
        values, indices = splice.reference(Output(top.name, "values")), splice.reference(Output(top.name, "indices", 1))
        indices = splice.add("Cast", indices, argument="y", SrcT=dtype(INT32), DstT=dtype(index_dtype))
        splice.finish({"values": (values, top.attr["T"].type), "indices": (indices, index_dtype)})
        count += 1
    if count:
        yield CAST_TOP_K.at(nodes=count)
