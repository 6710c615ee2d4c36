"""What the command and the worker that writes the grid's models say to each other."""

from dataclasses import dataclass

from harness.findings import Json


@dataclass(frozen=True)
class Catalogue:
    """The names of the models that each source file has, by the file's stem."""

    names_by_source: dict[str, list[str]]


@dataclass(frozen=True)
class Write:
    """Write one model."""

    name: str
    folder: str


@dataclass(frozen=True)
class Written:
    """How writing went. `inputs` is a request that the model must answer, if its source gave one."""

    inputs: Json = None
    error: str = ""
    is_absent: bool = False
