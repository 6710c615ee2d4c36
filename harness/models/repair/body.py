"""The nodes at the top of a graph, or in one function, indexed so that an edit need not look at them all."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from harness.portability import ops
from harness.portability.graph import node_name
from harness.portability.protos import FunctionDef, NodeDef, Proto


@dataclass(frozen=True, eq=False)
class Body:
    """A list of nodes that is being edited.

    Attributes:
        nodes: The repeated field that holds them.
        function: The function that they make up, or None at the top of a graph.
    """

    nodes: Proto
    function: FunctionDef | None = None

    @functools.cached_property
    def has_v1_loop(self) -> bool:
        """Whether any of the nodes enters one of TensorFlow 1's loops."""
        return any(node.op in ops.V1_ENTERS for node in self.nodes)

    def add(self, node: NodeDef) -> NodeDef:
        """Add a copy of a node, and return it. Its name gets a suffix if another node has it."""
        names, readers = self._names, self._readers
        added = self.nodes.add()
        added.CopyFrom(node)
        while added.name in names:
            added.name += "_"
        names.add(added.name)
        for reference in added.input:
            readers[node_name(reference)].append(added)
        return added

    def rename_outputs(self, node: NodeDef, references: Mapping[str, str]) -> None:
        """Replace each old reference to an output of a function's node with the new one.

        A reader is known by the inputs that it had when it was added.
        """
        if self.function is None:  # The top of a graph refers to an output by its place, which stays.
            return
        for reader in self._readers[node.name]:
            reader.input[:] = [references.get(reference, reference) for reference in reader.input]
        for name, reference in list(self.function.ret.items()):
            self.function.ret[name] = references.get(reference, reference)

    @functools.cached_property
    def _names(self) -> set[str]:
        return {node.name for node in self.nodes}

    @functools.cached_property
    def _readers(self) -> defaultdict[str, list[NodeDef]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for reference in node.input:
                readers[node_name(reference)].append(node)
        return readers
