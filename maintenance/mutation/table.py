"""The seeded faults. CONTRIBUTING.md describes the files."""

from dataclasses import dataclass
from pathlib import Path

import tomlkit

REFERENCE = Path(__file__).parents[2] / "harness" / "reference"


@dataclass(frozen=True)
class Fault:
    """`old` becomes `new` in one file of the reference. `survives` says why no case can catch that."""

    system: str
    file: str
    name: str
    old: str
    new: str
    survives: str = ""

    @property
    def id(self) -> str:
        return f"{self.system}: {self.name}"

    @property
    def source(self) -> str:
        """The file, with the fault in it."""
        return self._original().replace(self.old, self.new)

    @property
    def lines(self) -> range:
        first = self._original().partition(self.old)[0].count("\n") + 1
        return range(first, first + self.old.count("\n") + 1)

    def _original(self) -> str:
        text = (REFERENCE / self.file).read_text(encoding="utf-8")
        if text.count(self.old) != 1:
            raise ValueError(f"The text of '{self.id}' is in {self.file} {text.count(self.old)} times. Make it once.")
        return text


def load() -> list[Fault]:
    return [
        Fault(table.stem, file, name, *change)
        for table in sorted(Path(__file__).with_name("faults").glob("*.toml"))
        for file, faults in tomlkit.parse(table.read_text(encoding="utf-8")).unwrap().items()
        for name, change in faults.items()
    ]
