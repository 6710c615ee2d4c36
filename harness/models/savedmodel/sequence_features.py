"""The features of the `tf.SequenceExample`s that a graph parses: those of the context, and the lists of steps."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.models.graph.dataflow import Flow, Site
from harness.models.savedmodel.features import Feature
from harness.models.savedmodel.specs import TensorSpec
from harness.portability.protos import attribute, dtype_name, shape_of


class _Group(NamedTuple):
    """The features of one layout: the attribute that has their dtypes, and the op's outputs for each feature."""

    name: str
    dtypes: str
    outputs: tuple[str, ...]


_SPARSE_OUTPUTS = ("indices", "values", "shapes")
_GROUPS = (  # In the order of the op's keys and of its outputs. Only ParseSequenceExampleV2 has ragged ones.
    _Group("context_sparse", "context_sparse_types", _SPARSE_OUTPUTS),
    _Group("context_dense", "Tcontext_dense", ("values",)),
    _Group("context_ragged", "context_ragged_value_types", ("values", "row_splits")),
    _Group("feature_list_sparse", "feature_list_sparse_types", _SPARSE_OUTPUTS),
    _Group("feature_list_dense", "feature_list_dense_types", ("values", "lengths")),
    _Group("feature_list_ragged", "feature_list_ragged_value_types", ("values", "outer_splits", "inner_splits")),
)
_FIRST_SLOT_OF_KEYS = 2


def parsed_in_sequence(parser: Site) -> Iterator[tuple[str, Feature, bool]]:
    """Yield each feature that one of `ops.SEQUENCE_PARSERS` gives, with its key, and whether it is a list of steps."""
    node = parser.node
    keys = iter(_keys(parser))
    first_output = 0
    for group in _GROUPS:
        dtypes = attribute(node, group.dtypes).list.type
        shapes = attribute(node, f"{group.name}_shapes").list.shape
        for place, dtype in enumerate(dtypes):
            number = first_output + group.outputs.index("values") * len(dtypes) + place
            flow = Flow(parser.scope, node.name, (str(number), f"{group.name}_values:{place}"))
            spec = TensorSpec(dtype_name(dtype), shape_of(shapes[place]) if shapes else (None,))
            if isinstance(key := next(keys, None), bytes):
                yield key.decode(errors="replace"), Feature(spec, flow), group.name.startswith("feature_list")
        first_output += len(group.outputs) * len(dtypes)


def _keys(parser: Site) -> list[int | bytes]:
    node = parser.node
    if node.op == "ParseSequenceExample":
        return [key for group in _GROUPS for key in attribute(node, f"{group.name}_keys").list.s]
    count = len(_GROUPS)  # One vector for each group, or else one input for each key.
    if node.op == "ParseSingleSequenceExample":
        count = sum(len(attribute(node, group.dtypes).list.type) for group in _GROUPS)
    return [key for slot in range(_FIRST_SLOT_OF_KEYS, _FIRST_SLOT_OF_KEYS + count) for key in parser.constant(slot)]
