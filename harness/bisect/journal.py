"""The trials of a bisect so far, kept in the cache so that it can go on after a kill. docs/formats.md has the form."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.bisect.steps import Span
from harness.bisect.trials import Trials
from harness.matrix import cache
from harness.results import store
from harness.results.errors import BadInputError
from harness.results.files import read_json, write_text
from harness.results.model import Run
from harness.results.schema import check_schema, read_record

SCHEMA = 1
_REMEDY = "Pass --restart to begin again."
_SOURCE_SUFFIXES = (".py", ".toml", ".ini", ".cfg")


@dataclass(frozen=True)
class Trial:
    """What one run at one side found. `ids` are those that it was narrowed to, if any."""

    side: str
    ids: list[str]
    run: Run


@dataclass(frozen=True)
class _StoredTrial:
    side: str
    ids: list[str]
    run: dict[str, Any]


@dataclass(frozen=True)
class _StoredJournal:
    trials: list[_StoredTrial]


@dataclass
class Journal:
    """A file of trials. `earlier` are those that an earlier command left, and that this one has not used yet."""

    path: Path
    earlier: list[Trial] = field(default_factory=list)
    _used: list[Trial] = field(default_factory=list)

    @classmethod
    def open(cls, path: Path) -> "Journal":
        """Return the journal in a file, which need not exist, or raise BadInputError."""
        if not path.exists():
            return cls(path)
        document = read_json(path, _REMEDY)
        check_schema(document, SCHEMA, path, "the state of a bisect")
        try:
            stored = read_record(_StoredJournal, document).trials
        except ValueError as error:
            raise BadInputError(f"{path} is damaged: {error}. {_REMEDY}") from None
        return cls(path, [Trial(each.side, each.ids, store.read_run(each.run, path, _REMEDY)) for each in stored])

    def take(self, side: str, ids: Sequence[str]) -> Run | None:
        """Return what an earlier command found in the same trial. Each is given once, so a repeat is really made."""
        for trial in self.earlier:
            if (trial.side, trial.ids) == (side, list(ids)):
                self.earlier.remove(trial)
                self._used.append(trial)
                return trial.run
        return None

    def add(self, trial: Trial) -> None:
        """Keep a trial."""
        self._used.append(trial)
        trials = [vars(each) | {"run": json.loads(store.dumps(each.run))} for each in (*self._used, *self.earlier)]
        write_text(self.path, json.dumps({"schema": SCHEMA, "trials": trials}) + "\n", is_private=True)

    def delete(self) -> None:
        """Forget all trials, so that the same command measures anew."""
        self.earlier.clear()
        self.path.unlink(missing_ok=True)


def file_for(span: Span, trials: Trials) -> Path:
    """Return the journal's file, named after the command and the code, so that no other code's trials are used."""
    sources = list(trials.sources)
    if not span.bad.side.git:  # Then every trial runs the working tree.
        sources += [Path.cwd(), *(extra.folder for extra in trials.extras if extra.folder)]
    digest = hashlib.sha256(repr([Path.cwd(), span.good.side, span.bad.side, trials]).encode())
    for file in sorted({file for source in sources for file in _files_in(source)}):
        digest.update(bytes(file) + hashlib.sha256(file.read_bytes()).digest())
    return cache.root() / "bisects" / f"{digest.hexdigest()[:16]}.json"


def _files_in(source: Path) -> list[Path]:
    """Return a file as it is; or a folder's code, settings and recordings, without its virtual environments."""
    files = [source]
    for folder, subfolders, names in os.walk(source):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != "site-packages"]
        is_recordings = Path(folder).name == "recordings"
        files += [Path(folder, name) for name in names if is_recordings or name.endswith(_SOURCE_SUFFIXES)]
    return [file for file in files if file.is_file() and os.access(file, os.R_OK)]
