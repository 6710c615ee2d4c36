"""Runs each channels-first op with the channels last, between two transposes. Weights have one layout for both."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.body import Body
from harness.models.repair.draft import Draft
from harness.models.repair.splice import INT32, Output, Splice, dtype
from harness.portability.protos import NodeDef, attribute, message
from harness.portability.rules.missing_kernel import MISSING_KERNEL
from harness.portability.settings import Setting

MOVED_CHANNELS = FindingKind("moved_channels", "Made {op} run with the channels last (nodes: {nodes:,}).")

_CHANNELS_LAST = {b"NCHW": b"NHWC", b"NCDHW": b"NDHWC"}
_IMAGE_SLOT = {
    **dict.fromkeys(("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2", "DepthToSpace", "SpaceToDepth"), 0),
    **dict.fromkeys(("Conv2D", "Conv3D", "DepthwiseConv2dNative"), 0),
    **dict.fromkeys(("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"), 2),
}
_VALUES_PER_AXIS = {"strides": 1, "ksize": 1, "dilations": 1, "explicit_paddings": 2}


def fixes(finding: Finding) -> bool:
    if finding.kind == MISSING_KERNEL.name:  # These two have a kernel for each layout that they take.
        return finding.op in ("DepthToSpace", "SpaceToDepth")
    return finding.facts.get("setting") == Setting.CHANNELS_FIRST.value and finding.op in _IMAGE_SLOT


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    moved: Counter[str] = Counter()
    for body, node in draft.nodes(*_IMAGE_SLOT):
        if attribute(node, "data_format").s in _CHANNELS_LAST:
            moved[node.op] += 1
            _move_channels(body, node, draft.target.defaults(node.op).get("T"))
    for op, nodes in moved.items():
        yield MOVED_CHANNELS.at(op=op, nodes=nodes)


def _move_channels(body: Body, node: NodeDef, default_dtype: object) -> None:
    layout = node.attr["data_format"].s
    number = attribute(node, "T").type or default_dtype
    assert isinstance(number, int)
    to_last = [0, *range(2, len(layout)), 1]
    to_first = [to_last.index(axis) for axis in range(len(layout))]

    splice = Splice(body, node)
    image_slot = _IMAGE_SLOT[node.op]
    splice.anchor_to(image_slot, number)

    def transposed(images: str, axes: list[int]) -> str:
        return splice.add("Transpose", images, splice.integers(axes), argument="y", T=dtype(number), Tperm=dtype(INT32))

    splice.inputs[image_slot] = transposed(splice.inputs[image_slot], to_last)
    for slot, size_dtype in _vectors_of_sizes(node).items():
        splice.inputs[slot] = splice.add(
            "DataFormatVecPermute",
            splice.inputs[slot],
            argument="y",
            T=dtype(size_dtype),
            src_format=message("AttrValue")(s=layout),
            dst_format=message("AttrValue")(s=_CHANNELS_LAST[layout]),
        )
    moved = splice.add_original()
    moved.attr["data_format"].s = _CHANNELS_LAST[layout]
    for name, count in _VALUES_PER_AXIS.items():
        if values := list(attribute(moved, name).list.i):
            moved.attr[name].list.i[:] = [values[axis * count + part] for axis in to_last for part in range(count)]
    splice.finish({"output": (transposed(splice.reference(Output(moved.name)), to_first), number)})


def _vectors_of_sizes(node: NodeDef) -> dict[int, int]:
    """Return the dtype of each input that has a number for each axis, by its slot."""
    if node.op == "MaxPoolV2":
        return {1: INT32, 2: INT32}
    if "BackpropInput" in node.op:
        return {0: attribute(node, "Tshape").type or INT32}
    return {}
