"""What the command and a worker of `explain` say to each other."""

from dataclasses import dataclass, field
from enum import Enum, auto

from harness.models.calls.messages import Order, PackedArray, PackedValues, Reply
from harness.models.tables.messages import TableSource, TablesRead


class Role(Enum):
    """Where a step's value comes from."""

    INPUT = auto()
    CONSTANT = auto()
    VARIABLE = auto()
    STATE = auto()  # A variable that calls write to.
    TABLE = auto()
    RANDOM = auto()
    OP = auto()
    BLOCK = auto()  # A loop, a branch or a compiled function, which counts as one op.


@dataclass(frozen=True)
class Step:
    """One tensor of a signature, and the op that makes it. A step is known by its place in the list of steps.

    Attributes:
        role: Where its value comes from.
        path: The op's name, behind those of the functions that call it.
        op: The op's type.
        dtype: The tensor's dtype.
        inputs: The steps that the op reads, which all come earlier. Copies, such as `Identity`, are no steps.
        from_inputs: Whether it depends on the values of the request, and not just on their shapes.
        label: The name of an input, a variable or a table.
        layer: The name scopes around the op, which for Keras are its model and its layer.
        functions: The functions around the op, outermost first.
        attributes: The op's attributes, as text.
        defaulted: The names of those that have their default value.
        draws: The random op that it is, or that it holds.
    """

    role: Role
    path: str
    op: str
    dtype: str
    inputs: tuple[int, ...] = ()
    from_inputs: bool = False
    label: str = ""
    layer: str = ""
    functions: tuple[str, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)
    defaulted: frozenset[str] = frozenset()
    draws: str = ""

    @property
    def is_stored(self) -> bool:
        """Whether its value is kept in the model, and not computed."""
        return self.role in (Role.CONSTANT, Role.VARIABLE, Role.STATE, Role.TABLE)


@dataclass(frozen=True)
class Open(Order):
    """Load a model anew, in a Session. The answer is a `Reply`, as it is to each `Call` after it."""

    folder: str
    tags: list[str]
    has_grappler: bool


@dataclass(frozen=True)
class Unfold(Order):
    """Inline a signature's functions, and send `Unfolded`. With `opens_compiled`, also those that XLA compiles."""

    signature: str
    tables: list[TableSource]
    opens_compiled: bool


@dataclass(frozen=True)
class Unfolded(Reply):
    """A signature's steps, the steps of each output's parts, and what the tables hold."""

    steps: list[Step] = field(default_factory=list)
    output_steps: dict[str, list[int]] = field(default_factory=dict)
    tables: TablesRead = field(default_factory=TablesRead)


@dataclass(frozen=True)
class Fetch(Order):
    """Run the unfolded signature with some steps' values replaced, and reply with `steps`, each under its number."""

    request: PackedValues
    replaced: dict[int, PackedArray]
    steps: list[int]


@dataclass(frozen=True)
class Record(Order):
    """Run it likewise, write each step's value to `folder` as NUMBER.npy, and reply."""

    request: PackedValues
    replaced: dict[int, PackedArray]
    folder: str
