"""One object of a model, as it is saved."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.compat.functions import Trace
from harness.compat.types import Trackable
from harness.reference._checkpoint_graph import VARIABLE_VALUE, escaped


class NodeKind(enum.Enum):
    """What a node of the object graph stands for."""

    OBJECT = "object"
    SIGNATURES = "signatures"
    VARIABLE = "variable"
    ASSET = "asset"
    RESOURCE = "resource"
    CONSTANT = "constant"
    FUNCTION = "function"
    TRACE = "trace"


class Slot(NamedTuple):
    """What an optimizer keeps for one variable, such as its momentum."""

    name: str
    variable: "Node"
    value: "Node"


@dataclass(eq=False)
class Node:
    """One saved object.

    Attributes:
        path: The attribute names that lead to it from the root.
        checkpoint_path: What its keys in the checkpoint start with.
        dependencies: What a loader must make before it, by name.
        traces: A function's traces, or the trace that the node itself is.
        is_plain_variable: Whether it is a variable whose ops and value can be written without asking it.
        registered_saver: The name of the saver that a user registered for it.
        state_functions: By attribute, the traces with which a loaded object gives its state and takes it back.
    """

    id: int
    kind: NodeKind
    value: Trackable
    path: tuple[str, ...]
    checkpoint_path: str = ""
    children: dict[str, "Node"] = field(default_factory=dict)
    dependencies: dict[str, "Node"] = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    is_plain_variable: bool = False
    registered_saver: str | None = None
    state_functions: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)

    @property
    def location(self) -> str:
        """Where the object is, for a message: `root.encoder.kernel`."""
        return ".".join(["root", *self.path])

    @property
    def follows_the_protocols(self) -> bool:
        """Whether the object is asked to build its own ops and to give its own state."""
        if self.kind is NodeKind.VARIABLE:
            return not self.is_plain_variable
        return self.kind in (NodeKind.OBJECT, NodeKind.RESOURCE, NodeKind.ASSET)

    def checkpoint_key(self, attribute: str = VARIABLE_VALUE) -> str:
        """Return the key of one of the object's tensors in the checkpoint."""
        return f"{self.checkpoint_path}/.ATTRIBUTES/{escaped(attribute)}"
