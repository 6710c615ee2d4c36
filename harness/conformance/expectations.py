"""Known failures: reading them, and holding results to them. docs/formats.md describes the file."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from harness.conformance.variants import Variant
from harness.matrix.versions import Condition
from harness.results.errors import BadInputError
from harness.results.files import check_schema, read_text
from harness.results.model import Part, Result
from harness.results.status import CASE_FAULTS, Status

SCHEMA = 1
_CHOICES: dict[str, tuple[str, ...]] = {"status": CASE_FAULTS, "device": ("cpu", "gpu")}


@dataclass(frozen=True)
class Expectation:
    """A known failure. A condition that is empty always holds."""

    case: str
    reason: str
    runtime: str = ""
    keras: str = ""
    implementation: str = ""
    device: str = ""
    status: str = Status.FAILED
    match: str = ""
    workaround: str = ""

    @property
    def label(self) -> str:
        """The id of a result about this expectation."""
        return " ".join(filter(None, ("expectation", self.case, self.implementation, self.keras)))

    def names(self, case: str) -> bool:
        """Return whether it is about `case`. Only `*` is special, and a name without brackets covers all parameters."""
        pattern = ".*".join(map(re.escape, self.case.split("*")))
        return any(re.fullmatch(pattern, name) for name in (case, case.partition("[")[0]))

    def applies(self, result: Result, part: Part) -> bool:
        """Return whether all its conditions hold for `result`, which came from `part`."""
        return (
            self.implementation in ("", result.implementation)
            and self.device in ("", part.device)
            and self.names(result.case)
            and Condition.parse(self.runtime).holds(part.versions["tensorflow"])
            and self._applies_to_keras(part.versions.get(f"keras{result.keras}", result.keras))
        )

    def _applies_to_keras(self, version: str) -> bool:
        if not self.keras:
            return True
        return bool(version) and Condition.parse(self.keras).holds(version)


def judge(result: Result, part: Part, expectations: Sequence[Expectation]) -> Result:
    """Return `result` as an expected failure or an unexpected pass, where an expectation makes it one."""
    if result.status is not Status.PASSED and result.status not in CASE_FAULTS:
        return result
    applying = [expectation for expectation in expectations if expectation.applies(result, part)]
    if not applying:
        return result
    if result.status is Status.PASSED:
        detail = "It passes, but is expected to fail. Run `tfharness expectations update`."
        return dataclasses.replace(result, status=Status.UNEXPECTED_PASS, detail=detail, reason=applying[0].reason)
    for expectation in applying:
        if expectation.status == result.status and expectation.match in result.detail:
            return dataclasses.replace(
                result, status=Status.EXPECTED_FAILURE, reason=expectation.reason, workaround=expectation.workaround
            )
    expected = str(applying[0].status)
    if applying[0].match:
        expected += f" with {applying[0].match!r}"
    detail = f"{result.detail}\nIt is expected to fail, but in another way: {expected}."
    return dataclasses.replace(result, detail=detail)


def unmatched(expectations: Sequence[Expectation], variants: Sequence[Variant], runtime: str) -> Iterator[Result]:
    """Yield a failed result for each expectation that no collected case could meet, on any runtime."""
    implementations = {variant.implementation for variant in variants}
    for label, expectation in {expectation.label: expectation for expectation in expectations}.items():
        candidates = variants
        if expectation.implementation and expectation.implementation in implementations:
            candidates = [variant for variant in candidates if variant.implementation == expectation.implementation]
        if expectation.keras:
            candidates = [variant for variant in candidates if variant.keras]
        if not any(map(expectation.names, {variant.case for variant in candidates})):
            detail = "This expectation matches no case. Correct it, or run `tfharness expectations update`."
            yield Result(label, runtime, Status.FAILED, detail)


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """Return an expectations file with its comments and its order, for editing."""
    try:
        return tomlkit.parse(read_text(path))
    except (TOMLKitError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid TOML: {error}. Correct it there.") from None


def load(path: Path) -> list[Expectation]:
    """Return the expectations in a file, or raise a BadInputError that names the entry at fault."""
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


def _parse(entry: object) -> Expectation:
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
