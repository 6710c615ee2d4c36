"""The features of the `tf.Example`s that a graph parses."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.models.graph.dataflow import Flow, Site
from harness.models.savedmodel.specs import TensorSpec
from harness.portability import ops
from harness.portability.protos import Shape, attribute, dtype_name, shape_of

_ANY_LENGTH: Shape = (None,)


@dataclass(frozen=True)
class Feature:
    """One feature: what it must hold, and where its values go once they are parsed."""

    spec: TensorSpec
    values: Flow


def features_in(serialized: Flow) -> dict[str, TensorSpec]:
    """Return the features that the graph parses from those strings, by key."""
    specs: dict[str, TensorSpec] = {}
    for site, slot in serialized.uses():
        if slot == 0 and site.node.op in ops.EXAMPLE_PARSERS:
            for key, feature in parsed_by(site):
                specs.setdefault(key, feature.spec)
    return specs


def parsed_by(parser: Site) -> Iterator[tuple[str, Feature]]:
    """Yield each feature that one of `ops.EXAMPLE_PARSERS` gives, with its key."""
    for key, feature in zip(_keys(parser), _features(parser), strict=False):
        if isinstance(key, bytes):
            yield key.decode(errors="replace"), feature


def _keys(parser: Site) -> list[int | bytes]:
    """Return the keys of the sparse features, then of the dense ones, then of the ragged ones."""
    node = parser.node
    if node.op == "ParseSingleExample":
        return [*attribute(node, "sparse_keys").list.s, *attribute(node, "dense_keys").list.s]
    key_inputs = 3  # One vector for each layout.
    if node.op == "ParseExample":
        key_inputs = len(attribute(node, "sparse_types").list.type) + len(attribute(node, "Tdense").list.type)
    return [key for slot in range(2, 2 + key_inputs) for key in parser.constant(slot)]


def _features(parser: Site) -> Iterator[Feature]:
    """Yield the features in the order of their keys.

    The op's outputs are the indices, the values and the shapes of all sparse features, and then the values of the rest.
    """
    node = parser.node
    sparse, dense, ragged = (
        attribute(node, name).list.type for name in ("sparse_types", "Tdense", "ragged_value_types")
    )

    def feature(layout: str, first_output: int, place: int, dtype: int, shape: Shape) -> Feature:
        names = (str(first_output + place), f"{layout}_values:{place}")  # At the top of a graph, and in a function.
        return Feature(TensorSpec(dtype_name(dtype), shape), Flow(parser.scope, node.name, names))

    for place, dtype in enumerate(sparse):
        yield feature("sparse", len(sparse), place, dtype, _ANY_LENGTH)
    for place, (dtype, shape) in enumerate(zip(dense, attribute(node, "dense_shapes").list.shape, strict=False)):
        yield feature("dense", 3 * len(sparse), place, dtype, shape_of(shape))
    for place, dtype in enumerate(ragged):
        yield feature("ragged", 3 * len(sparse) + len(dense), place, dtype, _ANY_LENGTH)
