"""What the command and a model's worker say to each other."""

from dataclasses import dataclass, field
from enum import Enum, auto

from harness.findings import Json
from harness.models.loaders import LoaderName
from harness.models.worker.arrays import PackedArray, PackedValues
from harness.results.faults import Fault


@dataclass(frozen=True)
class Start:
    """The worker's request: the modules to import before any model is loaded, and those that no load may use."""

    imports: list[str]
    hidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ready:
    """The worker has imported TensorFlow and those modules."""


class Order:
    """Something for the worker to do. It sends a `Reply` to each."""


@dataclass(frozen=True)
class Load(Order):
    """Drop the model in hand, and load another, or the same one anew."""

    loader: LoaderName
    folder: str
    tags: list[str]


@dataclass(frozen=True)
class LoadSession(Order):
    """The same with the `session` loader, whose tables and inner tensors can then be read."""

    folder: str
    tags: list[str]
    has_grappler: bool = True


@dataclass(frozen=True)
class Call(Order):
    """Put a request to the model in hand."""

    signature: str
    request: PackedValues


@dataclass(frozen=True)
class Reply:
    """How an order went: the text of its error, or else the time that it took and any outputs.

    `fault` is a loader's word that no request can be answered.
    """

    error: str = ""
    seconds: float = 0.0
    outputs: PackedValues | None = None
    fault: Fault | None = None


# Tables.


@dataclass(frozen=True)
class TableSource:
    """A node at the top of a graph that holds a table.

    Attributes:
        node: Its name.
        label: The name that a user knows it by.
        value_dtype: The number of its values' `DataType`.
        key_dtype: That of its keys. An embedding has none, since its keys are the numbers of its rows.
    """

    node: str
    label: str
    value_dtype: int
    key_dtype: int | None = None


@dataclass(frozen=True)
class ReadTables(Order):
    """Send the `TablesRead` of the session in hand."""

    sources: list[TableSource]


@dataclass(frozen=True)
class TablesRead(Reply):
    """By node, the keys and the values of each table, or the rows of each embedding, or else why there are none."""

    contents: dict[str, list[PackedArray]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


# Inner tensors.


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
class InlineFunctions(Order):
    """Inline a signature's functions, those that XLA compiles too if `opens_compiled`, and send `InlinedSignature`."""

    signature: str
    tables: list[TableSource]
    opens_compiled: bool


@dataclass(frozen=True)
class InlinedSignature(Reply):
    """A signature's steps, the steps of each output's parts, and what the tables hold."""

    steps: list[Step] = field(default_factory=list)
    output_steps: dict[str, list[int]] = field(default_factory=dict)
    tables: TablesRead = field(default_factory=TablesRead)


@dataclass(frozen=True)
class Fetch(Order):
    """Run the inlined signature with some steps' values replaced, and reply with `steps`, each under its number."""

    request: PackedValues
    replaced: dict[int, PackedArray]
    steps: list[int]


@dataclass(frozen=True)
class Record(Order):
    """Run it likewise, write each step's value to `folder` as NUMBER.npy, and reply."""

    request: PackedValues
    replaced: dict[int, PackedArray]
    folder: str


# Taps.

OWN_RESULT = -1
"""Stands among a watch's slots for what its node gives."""


@dataclass(frozen=True)
class Watch:
    """A number inside a graph, and the intervals that it is to be seen in.

    Attributes:
        function, node: Where it is. The function is empty at the top of the graph.
        slots: The node's input that is the number, or two whose difference is. Unequal strings differ by 1.
        intervals: The least and the greatest value of each.
        is_absolute: Whether its sign is dropped.
    """

    function: str
    node: str
    slots: tuple[int, ...]
    intervals: tuple[tuple[float, float], ...]
    is_absolute: bool = False


@dataclass(frozen=True)
class Jitter:
    """A float input of a node, which is to be moved by about as much as rounding might."""

    function: str
    node: str
    slot: int


@dataclass(frozen=True)
class LoadTapped(Order):
    """Load a model in a session, with taps on some of its inner tensors."""

    folder: str
    tags: list[str]
    watches: list[Watch] = field(default_factory=list)
    jitters: list[Jitter] = field(default_factory=list)


@dataclass(frozen=True)
class Observe(Order):
    """Put a request to the tapped model, and send `Observed`.

    `pattern` chooses how the jitters move each element. Its negative moves each the other way, and 0 moves none.
    `watches` are the places of those to report on.
    """

    signature: str
    request: PackedValues
    pattern: int = 0
    watches: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Observed(Reply):
    """An answer, with the CPU's `seconds`.

    `offsets` has, for each interval of each watch, 0 if it was reached, and else how far above it the number stayed.
    """

    offsets: dict[int, list[float]] = field(default_factory=dict)


# Writing models.


@dataclass(frozen=True)
class SaveAgain(Order):
    """Load the model in `source` with the `python` loader, and save it in `destination`."""

    source: str
    destination: str
    tags: list[str]


@dataclass(frozen=True)
class ListModels(Order):
    """Run a file of the grid, which defines `MODELS` and `AbsentError`, and send its `ModelNames`."""

    source: str


@dataclass(frozen=True)
class ModelNames(Reply):
    """The models that a file of the grid can write."""

    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class WriteModel(Order):
    """Write one of those to `folder`, and send `ModelWritten`."""

    source: str
    name: str
    folder: str


@dataclass(frozen=True)
class ModelWritten(Reply):
    """`inputs` is a request that the model must answer, if its source gave one. An absent one was not written."""

    inputs: Json = None
    is_absent: bool = False
