"""The inputs that a client may leave out, and what they then are."""

from dataclasses import dataclass

import numpy as np

from harness.models.graph.dataflow import Flow, Scope, Site
from harness.models.savedmodel.features import parsed_by
from harness.models.savedmodel.tensors import array_of, element_count
from harness.portability import ops
from harness.portability.graph import Graph, node_name
from harness.portability.protos import TensorProto, attribute


@dataclass(frozen=True)
class Default:
    """An input's default. `tensor` is None where the graph computes it."""

    tensor: TensorProto | None

    def differs_from(self, other: "Default") -> bool:
        """Return whether both are stored, and are not the same."""
        if self.tensor is None or other.tensor is None or self.tensor == other.tensor:
            return False
        return not np.array_equal(array_of(self.tensor).ravel(), array_of(other.tensor).ravel())


def input_defaults(graph: Graph, signature: str) -> dict[str, Default]:
    """Return the default of each input that has one: in the SignatureDef, or else as a `PlaceholderWithDefault`."""
    definition = graph.signatures[signature]
    defaults = {}
    for name, info in definition.inputs.items():
        node = graph.nodes.get(node_name(info.name))
        if name in definition.defaults:
            defaults[name] = Default(definition.defaults[name])
        elif node is not None and node.op == "PlaceholderWithDefault":
            defaults[name] = Default(_constant(Site(Scope(graph), node).source(0)))
    return defaults


def feature_defaults(graph: Graph, signature: str) -> dict[str, Default | None]:
    """Return the default of each dense feature that a signature parses, by its key. One that must be sent has None."""
    scope = Scope(graph)
    defaults: dict[str, Default | None] = {}
    for info in graph.inputs(signature).values():
        for site, slot in Flow.of_tensor(scope, info.name).uses():
            if slot == 0 and site.node.op in ops.EXAMPLE_PARSERS:
                defaults |= _dense_defaults(site)
    return defaults


def _dense_defaults(parser: Site) -> dict[str, Default | None]:
    """The keys are those of the sparse features and then of the dense ones, whose defaults are the op's last inputs."""
    sparse, dense = (len(attribute(parser.node, name).list.type) for name in ("sparse_types", "Tdense"))
    keys = [key for key, _ in parsed_by(parser)][sparse : sparse + dense]
    first_slot = sum(not name.startswith("^") for name in parser.node.input) - dense
    defaults: dict[str, Default | None] = {}
    for slot, key in enumerate(keys, first_slot):
        source = parser.source(slot)
        if source is not None and source.node.op == "Reshape":
            source = source.source(0)
        tensor = _constant(source)
        is_required = tensor is not None and not element_count(tensor)
        defaults[key] = None if is_required else Default(tensor)
    return defaults


def _constant(site: Site | None) -> TensorProto | None:
    if site is None or site.node.op != "Const":
        return None
    return site.node.attr["value"].tensor
