"""What the command and the worker that saves a model again say to each other."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SaveAgain:
    """Import the modules, load the model in `source`, and save it in `destination`."""

    source: str
    destination: str
    tags: list[str]
    imports: list[str]


@dataclass(frozen=True)
class Saved:
    """How that went."""

    error: str = ""
