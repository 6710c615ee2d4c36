"""What the command and the worker that reads tables say to each other."""

from dataclasses import dataclass, field

from harness.models.calls.messages import PackedArray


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
class ReadTables:
    """Load a model, and send a `TablesRead`."""

    folder: str
    tags: list[str]
    sources: list[TableSource]


@dataclass(frozen=True)
class TablesRead:
    """By node, the keys and the values of each table, or the rows of each embedding, or else why there are none."""

    contents: dict[str, list[PackedArray]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
