"""The faults of the tables. CONTRIBUTING.md describes the files."""

from dataclasses import dataclass
from pathlib import Path

import tomlkit

from harness.results.errors import BadInputError

REFERENCE = Path(__file__).parents[2] / "harness" / "reference"


@dataclass(frozen=True)
class Fault:
    """In one file of the reference, the text `old` at the offset `start` becomes `new`.

    `survives` says why no case can catch that.
    """

    system: str
    file: str
    name: str
    start: int
    old: str
    new: str
    survives: str = ""

    @property
    def id(self) -> str:
        return f"{self.system}: {self.name}"

    @property
    def source(self) -> str:
        """The file, with the fault in it."""
        text = read_source(self.file)
        return text[: self.start] + self.new + text[self.start + len(self.old) :]

    @property
    def lines(self) -> range:
        first = read_source(self.file).count("\n", 0, self.start) + 1
        return range(first, first + self.old.count("\n") + 1)


def read_source(file: str) -> str:
    """Return the text of a file of the reference."""
    return (REFERENCE / file).read_text(encoding="utf-8")


def load() -> list[Fault]:
    """Return the faults of all the tables. Raises BadInputError if the text of one is not in its file just once."""
    faults = []
    for table in sorted(Path(__file__).with_name("faults").glob("*.toml")):
        for file, changes in tomlkit.parse(table.read_text(encoding="utf-8")).unwrap().items():
            text = read_source(file)
            for name, (old, *rest) in changes.items():
                if text.count(old) != 1:
                    raise BadInputError(f"The text of '{name}' is in {file} {text.count(old)} times. Make it once.")
                faults.append(Fault(table.stem, file, name, text.index(old), old, *rest))
    return faults
