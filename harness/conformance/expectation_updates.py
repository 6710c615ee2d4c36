"""Bringing an expectations file into line with a run, keeping its comments and its order."""

import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import tomlkit

from harness.conformance.expectations import SCHEMA, Expectation, load
from harness.matrix import runtimes
from harness.matrix.versions import Condition
from harness.results.errors import BadInputError
from harness.results.files import write_text
from harness.results.model import WRONG_RESULT, Part, Result, Run, is_variant
from harness.results.status import CASE_FAULTS, Status
from harness.results.subject import CaseFile
from harness.results.toml_files import read_document
from harness.results.wrong_values import wrong_value

_Outcomes: TypeAlias = list[tuple[Result, Part]]
_AFTER_THE_CONDITIONS = ("reason", "workaround", "proof", "example", "values")
_VARIES_IN_AN_ASSERTION = re.compile(r"0x[0-9a-f]+|\$TMPDIR|\n\s*\+\s+(?:where|and) |\n\[\.\.\.\]")
_VARIES_IN_AN_ERROR = re.compile(r"[\d\n/$]")  # TensorFlow numbers its nodes and functions as it makes them.


def update(path: Path, run: Run, reason: str) -> list[str]:
    """Rewrite the file, and return a line for each change. `reason` is given to the run's new failures."""
    if run.command != "conformance":
        raise BadInputError(f"Those are results of {run.command}. Expectations are updated from a conformance run.")
    for name in filter(is_variant, run.runtimes):
        raise BadInputError(
            f"{name} is a variant, which an expectation's `runtime` cannot name. "
            "Update from a run of releases, or write the entry yourself, with a `keras` condition."
        )
    for result in run.problems:
        if isinstance(result.subject, CaseFile):
            raise BadInputError(f"{result.id} cannot be imported, which no expectation excuses. Fix it, and run again.")
        if result.status in (Status.BAD_INPUT, Status.ENVIRONMENT_FAILED):
            raise BadInputError(f"That run is incomplete: {result.detail}\nUpdate from a whole run.")
    parts = {part.runtime: part for part in run.parts}
    outcomes = [(result, parts[result.runtime]) for result in run.results if result.case and result.runtime in parts]
    entries = []
    document = tomlkit.parse(f"schema = {SCHEMA}\n")
    if path.exists():
        entries = load(path)
        document = read_document(path)
    tables = document.setdefault("expectation", tomlkit.aot())

    changes = []
    new_entries = list(_entries_for_failures([each for each in outcomes if not _is_known(*each, entries)], reason))
    unmatched_labels = {result.id for result in run.problems}
    for index, entry in reversed(list(enumerate(entries))):
        passing, still_failing = _where_it_no_longer_holds(entry, outcomes)
        new_entries += _exact_entries(still_failing, entry)
        condition = _condition_without(entry, passing)
        unmatched = [pattern for pattern in entry.patterns if entry.label(pattern) in unmatched_labels]
        if unmatched == entry.patterns or (passing and not _can_hold(condition)):
            del tables[index]
            changes += [f"removed {pattern}" for pattern in entry.patterns]
            continue
        for pattern in unmatched:
            tables[index]["case"].remove(pattern)
            changes.append(f"removed {pattern}")
        if passing:
            tables[index]["runtime"] = condition
            changes += [f"narrowed {pattern} to {condition}" for pattern in entry.patterns]
        for case, pins in _missing_pins(entry, outcomes).items():
            tables[index].setdefault("values", tomlkit.table())[case] = pins
            changes.append(f"pinned {case}")
    for entry in new_entries:
        entry = dataclasses.replace(entry, values=_missing_pins(entry, outcomes))
        if entry not in entries:
            tables.append(_table(entry))
            changes.append(f"added {entry.case} {entry.implementation} {entry.runtime}".strip())
    if changes:
        write_text(path, tomlkit.dumps(document))
    return changes


def _is_known(result: Result, part: Part, entries: Iterable[Expectation]) -> bool:
    """Return whether the file describes a failure already, as it does if an entry was written after the run."""
    return any(entry.applies(result, part) and entry.describes(result) for entry in entries)


def _missing_pins(entry: Expectation, outcomes: _Outcomes) -> dict[str, str | list[str]]:
    """Return the wrong values of the cases that an entry describes and does not pin. Releases may give several."""
    texts_by_case: dict[str, list[str]] = defaultdict(list)
    for result, part in outcomes:
        wrong = wrong_value(result)
        if wrong and result.case not in entry.values and _is_known(result, part, [entry]):
            texts = texts_by_case[result.case]
            if not any(map(wrong.pin.matches, texts)):
                texts.append(wrong.pin.text)
    return {case: texts[0] if len(texts) == 1 else texts for case, texts in texts_by_case.items()}


def _where_it_no_longer_holds(entry: Expectation, outcomes: _Outcomes) -> tuple[list[Part], _Outcomes]:
    """Return the parts in which a case of `entry` passed, and its cases that still fail in those parts."""
    covered = [(result, part) for result, part in outcomes if entry.applies(result, part)]
    passing = {result.runtime: part for result, part in covered if result.status is Status.UNEXPECTED_PASS}
    if any(result.was_left_out and result.runtime in passing for result, _ in covered):
        raise BadInputError(f"That run left slow cases out, so it cannot narrow {entry.case}. Run with --full.")
    still_failing = [
        (result, part)
        for result, part in covered
        if result.status is Status.EXPECTED_FAILURE and result.runtime in passing
    ]
    return list(passing.values()), still_failing


def _entries_for_failures(outcomes: _Outcomes, reason: str) -> Iterator[Expectation]:
    failures_by_kind: dict[tuple[Status, str], _Outcomes] = defaultdict(list)
    for result, part in outcomes:
        if result.status in CASE_FAULTS:
            failures_by_kind[result.status, _words_to_match(result)].append((result, part))
    if failures_by_kind and not reason.strip():
        raise BadInputError("That run has new failures. Say why they are expected with --reason, or fix them.")
    for (status, words), failures in failures_by_kind.items():
        yield from _exact_entries(failures, Expectation("", reason, status=str(status), match=words))


def _words_to_match(result: Result) -> str:
    """Return as much of a failure's message as will be the same in the next run."""
    if result.status is not Status.FAILED or wrong_value(result):
        return ""
    message = result.detail.partition("\n  at ")[0].partition("\nIt is expected to fail")[0]
    if any(finding.kind == WRONG_RESULT.name for finding in result.findings):  # Its numbers are the wrong value.
        return _VARIES_IN_AN_ASSERTION.split(message)[0].rstrip()
    return _VARIES_IN_AN_ERROR.split(message)[0].rstrip()


def _exact_entries(outcomes: _Outcomes, template: Expectation) -> Iterator[Expectation]:
    """Yield entries like `template` that cover just these results."""
    releases_by_entry: dict[Expectation, set[str]] = defaultdict(set)
    for result, part in outcomes:
        entry = dataclasses.replace(
            template, case=result.case, implementation=result.implementation, keras=result.keras, values={}
        )
        if part.device == "gpu":
            entry = dataclasses.replace(entry, device="gpu")
        releases_by_entry[entry].add(_release(part))
    for entry, releases in releases_by_entry.items():
        for condition in _conditions(releases):
            yield dataclasses.replace(entry, runtime=condition)


def _conditions(releases: set[str]) -> Iterator[str]:
    """Yield conditions that cover just `releases`: one for each unbroken stretch of the matrix."""
    matrix = [runtime.name for runtime in runtimes.listed()]
    yield from sorted(releases - set(matrix))
    for is_covered, group in itertools.groupby(matrix, lambda name: name in releases):
        stretch = list(group)
        if not is_covered:
            continue
        if stretch == matrix:
            yield ""
        elif len(stretch) == 1:
            yield stretch[0]
        else:
            yield f">={stretch[0]}, <={stretch[-1]}"


def _condition_without(entry: Expectation, parts: Iterable[Part]) -> str:
    """Return the entry's condition on runtimes, with those of `parts` left out."""
    clauses = [entry.runtime]
    for part in parts:
        if part.selection:
            raise BadInputError(f"That run left cases out, so it cannot narrow {entry.case}. Run without -k or --case.")
        clauses.append(f"!={_release(part)}")
    return ", ".join(filter(None, clauses))


def _release(part: Part) -> str:
    """Return the runtime's name, as a condition can hold it."""
    if version := re.match(r"\d+(\.\d+)*", part.runtime):
        return version[0]
    return part.runtime


def _can_hold(condition: str) -> bool:
    return any(Condition.parse(condition).holds(runtime.tensorflow) for runtime in runtimes.listed())


def _table(entry: Expectation) -> dict[str, object]:
    """Return the keys that an entry sets, with its conditions first."""
    fields = sorted(dataclasses.fields(entry), key=lambda field: field.name in _AFTER_THE_CONDITIONS)
    return {field.name: value for field in fields if (value := getattr(entry, field.name)) and value != field.default}
