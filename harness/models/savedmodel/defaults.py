"""The inputs that a client may leave out, and what they then are."""

from dataclasses import dataclass

from harness.models.savedmodel.dataflow import Scope, Site
from harness.portability.graph import Graph, node_name
from harness.portability.protos import TensorProto


@dataclass(frozen=True)
class Default:
    """An input's default. `tensor` is None where the graph computes it."""

    tensor: TensorProto | None

    def differs_from(self, other: "Default") -> bool:
        """Return whether both are stored, and are not the same."""
        return self.tensor is not None and other.tensor is not None and self.tensor != other.tensor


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


def _constant(site: Site | None) -> TensorProto | None:
    if site is None or site.node.op != "Const":
        return None
    return site.node.attr["value"].tensor
