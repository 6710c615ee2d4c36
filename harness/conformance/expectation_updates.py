"""Bringing an expectations file into line with a run, keeping its comments and its order."""

import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomlkit

from harness.conformance.expectations import FAULTS, SCHEMA, Expectation, load, read_document
from harness.matrix import runtimes
from harness.matrix.versions import Condition
from harness.results.errors import BadInputError
from harness.results.files import write_text
from harness.results.model import Part, Result, Run

_Found = list[tuple[Result, Part]]


def update(path: Path, run: Run, reason: str) -> list[str]:
    """Rewrite the file, and return a line for each change."""
    if unusable := [result for result in run.problems if result.status in ("bad_input", "environment_failed")]:
        raise BadInputError(f"That run is incomplete: {unusable[0].detail}\nUpdate from a whole run.")
    parts = {part.runtime: part for part in run.parts}
    found = [(result, parts[result.runtime]) for result in run.results if result.case and result.runtime in parts]
    entries = load(path) if path.exists() else []
    document = read_document(path) if path.exists() else tomlkit.parse(f"schema = {SCHEMA}\n")
    tables = document.setdefault("expectation", tomlkit.aot())
    stale = {result.id for result in run.problems}
    changes, added = [], list(_for_failures(found, reason))
    for index, entry in reversed(list(enumerate(entries))):
        covered = [(result, part) for result, part in found if entry.applies(result, part)]
        passing = {result.runtime: part for result, part in covered if result.status == "unexpected_pass"}
        condition = _without(entry, passing.values())
        still = [(r, part) for r, part in covered if r.status == "expected_failure" and r.runtime in passing]
        added += _exact_entries(still, entry)
        if entry.label in stale or (passing and not _can_hold(condition)):
            del tables[index]
            changes.append(f"removed {entry.case}")
        elif passing:
            tables[index]["runtime"] = condition
            changes.append(f"narrowed {entry.case} to {condition}")
    for entry in added:
        if entry not in entries:
            tables.append(_table(entry))
            changes.append(f"added {entry.case} {entry.implementation} {entry.runtime}".strip())
    if changes:
        write_text(path, tomlkit.dumps(document))
    return changes


def _for_failures(found: _Found, reason: str) -> Iterator[Expectation]:
    kinds: dict[tuple[str, str], _Found] = defaultdict(list)
    for result, part in found:
        if result.status in FAULTS:
            error_type = re.match(r"[\w.]+(?=:)", result.detail)
            kinds[result.status, error_type[0] if error_type else ""].append((result, part))
    if kinds and not reason.strip():
        raise BadInputError("That run has new failures. Say why they are expected with --reason, or mend them.")
    for (status, match), failures in kinds.items():
        yield from _exact_entries(failures, Expectation("", reason, status=str(status), match=match))


def _exact_entries(found: _Found, model: Expectation) -> Iterator[Expectation]:
    """Entries like `model` that cover just these results."""
    failing: dict[Expectation, set[str]] = defaultdict(set)
    for result, part in found:
        where = {"case": result.case, "implementation": result.implementation, "keras": result.keras}
        failing[dataclasses.replace(model, device="gpu" if part.device == "gpu" else model.device, **where)].add(
            _release(part)
        )
    for entry, names in failing.items():
        yield from (dataclasses.replace(entry, runtime=condition) for condition in _conditions(names))


def _conditions(names: set[str]) -> Iterator[str]:
    """One for each unbroken stretch of the matrix."""
    matrix = [runtime.name for runtime in runtimes.listed()]
    yield from sorted(names - set(matrix))
    for failing, stretch in itertools.groupby(matrix, names.__contains__):
        first, *rest = stretch
        if failing:
            yield "" if [first, *rest] == matrix else f">={first}, <={rest[-1]}" if rest else first


def _without(entry: Expectation, parts: Iterable[Part]) -> str:
    clauses = [entry.runtime] if entry.runtime else []
    for part in parts:
        if part.selection:
            raise BadInputError(f"That run left cases out, so it cannot narrow {entry.case}. Run without -k or --case.")
        clauses.append(f"!={_release(part)}")
    return ", ".join(clauses)


def _release(part: Part) -> str:
    """The runtime's name, as a condition can hold it."""
    version = re.match(r"\d+(\.\d+)*", part.runtime)
    return version[0] if version else part.runtime


def _can_hold(condition: str) -> bool:
    return any(Condition.parse(condition).holds(runtime.tensorflow) for runtime in runtimes.listed())


def _table(entry: Expectation) -> dict[str, str]:
    fields = sorted(dataclasses.fields(entry), key=lambda field: field.name in ("reason", "workaround"))
    return {field.name: value for field in fields if (value := getattr(entry, field.name)) != field.default}
