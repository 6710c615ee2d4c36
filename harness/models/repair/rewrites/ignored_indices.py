"""Masks the indices of a `GatherNd` that is to give zeros for those out of range, which an old one refuses."""

from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.body import Body
from harness.models.repair.draft import Draft
from harness.models.repair.splice import BOOL, INT32, INT64, Output, Splice, dtype
from harness.portability.protos import NodeDef, attribute, message

MASKED_INDICES = FindingKind("masked_indices", "Made a mask give GatherNd's zeros for bad indices (nodes: {nodes:,}).")

_ATTRIBUTE = "bad_indices_policy"


def fixes(finding: Finding) -> bool:
    return finding.op == "GatherNd" and finding.facts.get("attribute") == _ATTRIBUTE


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    ignoring = [(body, node) for body, node in draft.nodes("GatherNd") if attribute(node, _ATTRIBUTE).s == b"IGNORE"]
    for body, node in ignoring:
        _mask(body, node)
    if ignoring:
        yield MASKED_INDICES.at(nodes=len(ignoring))


def _mask(body: Body, node: NodeDef) -> None:
    """Gather the first slice for each index that is out of range, and then put zeros in its place."""
    values = dtype(node.attr["Tparams"].type)
    splice = Splice(body, node)
    splice.anchor_to(1, node.attr["Tindices"].type)
    params, indices = splice.inputs
    indices = splice.add("Cast", indices, argument="y", SrcT=node.attr["Tindices"], DstT=dtype(INT64))
    zeros = splice.add("ZerosLike", indices, argument="y", T=dtype(INT64))

    is_within = splice.add(
        "LogicalAnd",
        splice.add("GreaterEqual", indices, zeros, argument="z", T=dtype(INT64)),
        splice.add("Less", indices, _indexed_sizes(splice, params, indices, node), argument="z", T=dtype(INT64)),
        argument="z",
    )
    splice.inputs[1] = splice.add("SelectV2", is_within, indices, zeros, T=dtype(INT64))
    gather = splice.add_original()
    gather.attr["Tindices"].type = INT64
    del gather.attr[_ATTRIBUTE]
    gathered = splice.reference(Output(gather.name))

    is_valid = splice.add("All", is_within, splice.integers(-1))
    blank = splice.add("ZerosLike", gathered, argument="y", T=values)
    masked = splice.add("SelectV2", _with_rank_of(splice, is_valid, gathered, node), gathered, blank, T=values)
    splice.finish({"output": (masked, values.type)})


def _indexed_sizes(splice: Splice, params: str, indices: str, node: NodeDef) -> str:
    """Return `shape(params)[:shape(indices)[-1]]`."""
    sizes = splice.add("Shape", params, T=node.attr["Tparams"], out_type=dtype(INT64))
    last = splice.add("ReverseV2", splice.add("Shape", indices, T=dtype(INT64)), splice.integers([0]), T=dtype(INT32))
    depth = splice.add("Slice", last, splice.integers([0]), splice.integers([1]), T=dtype(INT32), Index=dtype(INT32))
    return splice.add("Slice", sizes, splice.integers([0]), depth, T=dtype(INT64), Index=dtype(INT32))


def _with_rank_of(splice: Splice, mask: str, gathered: str, node: NodeDef) -> str:
    """Return the mask with an axis of size 1 for each axis of a slice."""
    own_shape = splice.add("Shape", mask, T=dtype(BOOL))
    ones = splice.add("OnesLike", splice.add("Shape", gathered, T=node.attr["Tparams"]), argument="y", T=dtype(INT32))
    padded = splice.add("ConcatV2", own_shape, ones, splice.integers(0), T=dtype(INT32), N=message("AttrValue")(i=2))
    rank = splice.add("Shape", ones, T=dtype(INT32))
    shape = splice.add("Slice", padded, splice.integers([0]), rank, T=dtype(INT32), Index=dtype(INT32))
    return splice.add("Reshape", mask, shape, T=dtype(BOOL))
