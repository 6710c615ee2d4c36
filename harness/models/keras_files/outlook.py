"""What becomes of a Keras file on a runtime, by what the sweeps found there.

The table of causes is the sweeps' own file of expectations, so what is foreseen here is what a case shows.
"""

import functools
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from harness.bundled import bundled_suites
from harness.findings import Finding, FindingKind
from harness.matrix import runtimes
from harness.matrix.runtimes import Runtime
from harness.models.judgement import Judgement
from harness.models.keras_files.families import KNOWN
from harness.models.keras_files.masks import MaskFlow
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.signs import SIGNS, Site
from harness.models.keras_files.stored_code import foreign_objects, stored_code
from harness.models.repair.offer import REPAIRABLE
from harness.results.status import Status
from harness.results.toml_files import read_document

KNOWN_BREAK = FindingKind("known_break", "{layers}: {reason}", "{workaround}")
KNOWN_CHANGE = FindingKind("known_change", "{layers}, in silence: {reason}", "{workaround}")
YOUR_OWN_CODE = FindingKind(
    "your_own_code",
    "It needs {names}, which Keras does not have, so only a run can tell.",
    "Run `tfharness check` with --import and the module that defines that.",
)
FROM_A_LATER_KERAS = FindingKind(
    "from_a_later_keras",
    "It is from {writer}, and may have arguments that the earlier Keras there refuses.",
    "Run `tfharness check`.",
)
NOT_SWEPT = FindingKind("not_swept", "The sweeps have not run on that Keras.", "Run `tfharness check`.")
FROM_AN_OLD_KERAS = FindingKind(
    "from_an_old_keras",
    "It is from {writer}, and the sweeps have no file so old, so Keras 3 may refuse more of it.",
    "Run `tfharness check`.",
)

_OLDEST_WRITER_KNOWN = (2, 4)  # Since then, the configs of tf.keras have hardly changed.
_MOST_LAYERS_NAMED = 3


@dataclass(frozen=True)
class Cause:
    """A known cause, and the layers of one file that have it."""

    finding: Finding
    layers: list[str]
    is_silent: bool
    is_certain: bool


@dataclass(frozen=True)
class _Entry:
    """An expectation that has a sign. One with nothing to `match` pins a wrong value."""

    sign: str
    keras: str
    runtime: str
    reason: str
    workaround: str
    is_silent: bool


def outlook_of(file: KerasFile, runtime_name: str) -> Judgement:
    """Return whether `tf.keras` will load a file there, and give the answers that it was saved with."""
    runtime = _swept_like(runtime_name)
    if runtime is None:
        return Judgement(Status.UNSURE, [NOT_SWEPT.at()])
    causes = known_causes(file, runtime.name)
    doubts = [*(cause.finding for cause in causes if not cause.is_certain), *_doubts(file, runtime)]
    changes = [cause.finding for cause in causes if cause.is_certain and cause.is_silent]
    breaks = [cause.finding for cause in causes if cause.is_certain and not cause.is_silent]
    if breaks:
        return Judgement(Status.BREAKS, [*breaks, *(finding.as_warning() for finding in (*changes, *doubts))])
    if changes:
        return Judgement(Status.DIFFERS, [*changes, *(finding.as_warning() for finding in doubts)])
    return Judgement(Status.UNSURE if doubts else Status.OK, doubts)


def known_causes(file: KerasFile, runtime_name: str) -> list[Cause]:
    """Return the causes that a file has there, as far as the sweeps know that Keras."""
    runtime = _swept_like(runtime_name)
    if runtime is None:
        return []
    causes: dict[str, Cause] = {}
    for entry in _entries():
        applies = entry.keras == ("3" if runtime.keras else "2") and runtime.meets(entry.runtime)
        if applies and (layers := _layers_by_sign(file)[entry.sign]):
            causes.setdefault(entry.sign, _cause(entry, layers))
    return list(causes.values())


def offer_move(file: KerasFile, runtime_name: str) -> list[Finding]:
    """Return the finding with the `repair` command, for a file of Keras 2 on a runtime of Keras 3."""
    runtime = _swept_like(runtime_name)
    if file.major != 2 or runtime is None or not runtime.keras:
        return []
    source = f"./{file.path_as_given}" if file.path_as_given.startswith("-") else file.path_as_given
    destination = Path("repaired", file.path.with_suffix(".keras").name)
    return [REPAIRABLE.at(command=shlex.join(["tfharness", "repair", source, str(destination), "--tf", runtime.name]))]


def _swept_like(runtime_name: str) -> Runtime | None:
    """Return the runtime of the matrix in which `tf.keras` is the same Keras as in a runtime or a variant."""
    base, *changes = runtime_name.split("+")
    if any(change.startswith("TF_USE_LEGACY_KERAS=") for change in changes):
        return None
    pins = [change.removeprefix("keras==") for change in changes if change.startswith("keras==")]
    if pins:
        return next((each for each in runtimes.listed() if each.keras.split(".")[:2] == pins[0].split(".")[:2]), None)
    return next((each for each in runtimes.listed() if each.name == base), None)


def _cause(entry: _Entry, layers: list[str]) -> Cause:
    named = ", ".join(f"`{name}`" for name in layers[:_MOST_LAYERS_NAMED])
    if len(layers) > _MOST_LAYERS_NAMED:
        named += f" and {len(layers) - _MOST_LAYERS_NAMED:,} more"
    kind = KNOWN_CHANGE if entry.is_silent else KNOWN_BREAK
    finding = kind.at(node=layers[0], layers=named, sign=entry.sign, reason=entry.reason, workaround=entry.workaround)
    return Cause(finding, layers, entry.is_silent, SIGNS[entry.sign].is_certain)


def _doubts(file: KerasFile, runtime: Runtime) -> Iterator[Finding]:
    # Keras 3 stores its ops as layers, each with its module.
    unknown = {layer.class_name for layer in file.model.walk() if not layer.module} - KNOWN
    if names := sorted({*unknown, *(name for name, _ in foreign_objects(file))}):
        yield YOUR_OWN_CODE.at(names=", ".join(f"`{name}`" for name in names))
    yield from stored_code(file)
    if file.major == 3 and runtime.keras and Version(runtime.keras).release[:2] < file.version:
        yield FROM_A_LATER_KERAS.at(writer=file.writer)
    if runtime.keras and file.version < _OLDEST_WRITER_KNOWN:
        yield FROM_AN_OLD_KERAS.at(writer=file.writer)


@functools.lru_cache(maxsize=2)  # It is asked for each runtime, one file after another.
def _layers_by_sign(file: KerasFile) -> dict[str, list[str]]:
    masks = MaskFlow(file.model)
    sites = [Site(layer, file, masks) for layer in file.model.walk()]
    return {
        name: [site.layer.name for site in sites if file.major in sign.writers and sign.shows(site)]
        for name, sign in SIGNS.items()
    }


@functools.cache
def _entries() -> list[_Entry]:
    tables = read_document(bundled_suites() / "expectations" / "keras_layers.toml").unwrap()["expectation"]
    return [
        _Entry(
            table["sign"], table["keras"], table["runtime"], table["reason"], table["workaround"], "match" not in table
        )
        for table in tables
        if "sign" in table
    ]
