"""A Keras 2 model in the standard library's types, so that it can travel to a process that has only Keras 3."""

from dataclasses import dataclass, field
from typing import Any

from harness.findings import Finding, FindingKind
from harness.models.loaders import LoaderError
from harness.models.worker.arrays import PackedArray
from harness.results.status import Status

NO_EQUAL_FORM = FindingKind(
    "no_equal_form",
    "The layer `{node}` ({op}) has no equal in Keras 3: {reason}.",
    "Replace that layer, or keep the model on tf-keras.",
)
COMPILE_LOST = FindingKind(
    "compile_lost",
    "Its compile settings and its optimizer's state did not carry over: {reason}",
    "Compile it before you train it.",
    is_warning=True,
)


@dataclass(frozen=True)
class Tensor:
    """A symbolic tensor. `number` tells it from the others, and only an input has a name."""

    number: int
    dtype: str
    shape: tuple[int | None, ...] | None
    has_mask: bool = False
    is_sparse: bool = False
    is_ragged: bool = False
    name: str = ""


@dataclass(frozen=True)
class Weight:
    """A variable, under its name within its layer, and the optimizer's slots for it."""

    name: str
    values: PackedArray
    slots: dict[str, PackedArray] = field(default_factory=dict)


@dataclass(eq=False)
class Layer:
    """A layer, a model or an op. One that is called in several places is one object.

    Attributes:
        name, class_name, config: As Keras 2 gives them.
        is_custom: Whether the class is the user's.
        is_trainable: Whether training may change its weights.
        takes_mask: Whether its call uses a mask.
        passes_mask: Whether its output has a mask when its input does.
        weights: Its own, without those of its parts.
        parts: The layers that it wraps, by the attribute that holds them.
        graph: The calls of a model, or the ops that a Lambda's function comes to.
        function: For an op layer, the name of TensorFlow's function.
    """

    name: str
    class_name: str
    config: dict[str, Any] = field(default_factory=dict)
    is_custom: bool = False
    is_trainable: bool = True
    takes_mask: bool = False
    passes_mask: bool = False
    weights: list[Weight] = field(default_factory=list)
    parts: dict[str, "Layer | list[Layer]"] = field(default_factory=dict)
    graph: "Graph | None" = None
    function: str = ""

    def refusal(self, reason: str) -> LoaderError:
        """Return the error that ends a move at this layer."""
        finding = NO_EQUAL_FORM.at(node=self.name, op=self.function or self.class_name, reason=reason.rstrip(". "))
        return LoaderError(Status.UNREPAIRABLE, finding)


@dataclass(frozen=True)
class Call:
    """One call of a layer. The arguments and the outputs are nests that hold `Tensor`s."""

    layer: Layer
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: Any


@dataclass(frozen=True)
class Graph:
    """The calls that lead from a model's inputs to its outputs, each after those that feed it."""

    inputs: Any
    calls: list[Call]
    outputs: Any


@dataclass(frozen=True)
class Training:
    """What a model was compiled with. Each object is a dict of its `class_name` and its `config`.

    Attributes:
        arguments: Those of `compile`.
        steps: How many the optimizer has taken.
        has_slots: Whether the weights' slots are all the rest of its state.
    """

    arguments: dict[str, Any]
    steps: int
    has_slots: bool


@dataclass(frozen=True)
class Blueprint:
    """A model, what it was compiled with, and a warning for each thing that was left out."""

    model: Layer
    training: Training | None
    warnings: list[Finding]
