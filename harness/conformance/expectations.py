"""Known failures: reading them, and applying them to results. docs/formats.md describes the file."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.conformance.variants import Variant
from harness.matrix.versions import Condition
from harness.results.model import Part, Result
from harness.results.schema import read_record
from harness.results.status import CASE_FAULTS, Status
from harness.results.subject import WholeRun
from harness.results.toml_files import read_tables

SCHEMA = 1


@dataclass(frozen=True)
class Expectation:
    """A known failure. A condition that is empty always holds."""

    case: str
    reason: str
    runtime: str = ""
    keras: str = ""
    implementation: str = ""
    device: Literal["", "cpu", "gpu"] = ""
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
            yield Result(WholeRun(label), runtime, Status.FAILED, detail)


def load(path: Path) -> list[Expectation]:
    """Return the expectations in a file, or raise a BadInputError that names the entry at fault."""
    return read_tables(path, "an expectations file", SCHEMA, "expectation", _parse)


def _parse(table: object) -> Expectation:
    expectation = read_record(Expectation, table, is_by_hand=True)
    if expectation.status not in CASE_FAULTS:
        raise ValueError(f"`status` must be one of {', '.join(CASE_FAULTS)}")
    Condition.parse(expectation.runtime)
    Condition.parse(expectation.keras)
    return expectation
