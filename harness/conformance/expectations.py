"""Known failures: reading them, and holding results to them. docs/formats.md describes the file."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from harness.matrix.versions import Condition
from harness.results.errors import BadInputError
from harness.results.files import check_schema, read_text
from harness.results.model import Part, Result
from harness.results.status import Status

SCHEMA = 1
FAULTS = (Status.FAILED, Status.CRASHED, Status.TIMED_OUT)
_CHOICES = {"status": FAULTS, "device": ("cpu", "gpu")}


@dataclass(frozen=True)
class Expectation:
    case: str
    reason: str
    runtime: str = ""
    keras: str = ""
    implementation: str = ""
    device: str = ""
    status: str = "failed"
    match: str = ""
    workaround: str = ""

    @property
    def label(self) -> str:
        return " ".join(filter(None, ("expectation", self.case, self.implementation, self.keras)))

    def names(self, case: str) -> bool:
        """Only `*` is special, and a name without brackets covers all of the case's parameters."""
        pattern = ".*".join(map(re.escape, self.case.split("*")))
        return any(re.fullmatch(pattern, name) for name in (case, case.partition("[")[0]))

    def applies(self, result: Result, part: Part) -> bool:
        keras = part.versions.get(f"keras{result.keras}", result.keras)
        return (
            self.implementation in ("", result.implementation)
            and self.device in ("", part.device)
            and self.names(result.case)
            and Condition.parse(self.runtime).holds(part.versions["tensorflow"])
            and (not self.keras or (bool(keras) and Condition.parse(self.keras).holds(keras)))
        )


def judge(result: Result, part: Part, expectations: Sequence[Expectation]) -> Result:
    applying = [entry for entry in expectations if entry.applies(result, part)]
    if not applying or result.status == "unsupported":
        return result
    if result.status == "passed":
        detail = "It passes, but is expected to fail. Run `tfharness expectations update`."
        return dataclasses.replace(result, status="unexpected_pass", detail=detail, reason=applying[0].reason)
    for entry in applying:
        if entry.status == result.status and entry.match in result.detail:
            return dataclasses.replace(
                result, status="expected_failure", reason=entry.reason, workaround=entry.workaround
            )
    expected = f"{applying[0].status} with {applying[0].match!r}" if applying[0].match else applying[0].status
    return dataclasses.replace(
        result, detail=f"{result.detail}\nIt is expected to fail, but in another way: {expected}."
    )


def unmatched(expectations: Sequence[Expectation], variants: Sequence[Result], runtime: str) -> Iterator[Result]:
    """A failed result for each entry that no collected case could meet, on any runtime."""
    present = {variant.implementation for variant in variants}
    for label, entry in {entry.label: entry for entry in expectations}.items():
        wanted = entry.implementation if entry.implementation in present else ""
        candidates = {v.case for v in variants if wanted in ("", v.implementation) and (v.keras or not entry.keras)}
        if not any(map(entry.names, candidates)):
            detail = "This expectation matches no case. Correct it, or run `tfharness expectations update`."
            yield Result(label, runtime, "failed", detail)


def read_document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(path))
    except (TOMLKitError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid TOML: {error}. Correct it there.") from None


def load(path: Path) -> list[Expectation]:
    document = read_document(path).unwrap()
    check_schema(document, SCHEMA, path, "an expectations file")
    entries = document.get("expectation", [])
    if set(document) - {"schema", "expectation"} or not isinstance(entries, list):
        raise BadInputError(f"{path} may hold only `schema` and [[expectation]] tables; it has {sorted(document)}.")
    expectations = []
    for number, entry in enumerate(entries, 1):
        try:
            expectations.append(_parse(entry))
        except ValueError as error:
            raise BadInputError(f"{path}, expectation {number}: {error}.") from None
    return expectations


def _parse(entry: Any) -> Expectation:
    if not isinstance(entry, Mapping):
        raise ValueError("it is not a table; start it with [[expectation]]")
    known = [field.name for field in dataclasses.fields(Expectation)]
    for key, value in entry.items():
        if key not in known:
            raise ValueError(f"`{key}` is not a key; use {' or '.join(difflib.get_close_matches(key, known) or known)}")
        if not isinstance(value, str):
            raise ValueError(f"`{key}` must be text in quotes")
        if value not in _CHOICES.get(key, (value,)):
            raise ValueError(f"`{key}` must be one of {', '.join(_CHOICES[key])}")
    for key in ("case", "reason"):
        if not entry.get(key, "").strip():
            raise ValueError(f"it has no `{key}`; add one")
    for key in ("runtime", "keras"):
        Condition.parse(entry.get(key, ""))
    return Expectation(**entry)
