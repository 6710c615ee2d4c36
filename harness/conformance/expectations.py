"""Known failures: reading them, and applying them to results. docs/formats.md describes the file."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.conformance.variants import Variant
from harness.matrix.versions import Condition
from harness.results.model import ONEDNN, Part, Result
from harness.results.schema import read_record
from harness.results.status import CASE_FAULTS, Status
from harness.results.subject import WholeRun
from harness.results.toml_files import read_tables
from harness.results.wrong_values import wrong_value

SCHEMA = 1
_SUITES_IN_A_PATH = re.compile(r"(?<=\W)suites$|\bsuites/")  # `expectations update` cuts a message at a slash.


@dataclass(frozen=True)
class Expectation:
    """A known failure. A condition that is empty always holds. `values` has, by case, the pins that it accepts."""

    case: str | list[str] = field(hash=False)
    reason: str
    runtime: str = ""
    keras: str = ""
    implementation: str = ""
    device: Literal["", "cpu", "gpu"] = ""
    onednn: Literal["", "on", "off"] = field(default="", kw_only=True)
    status: str = Status.FAILED
    match: str = ""
    workaround: str = ""
    proof: str = ""
    example: str = ""
    sign: str = ""
    values: dict[str, str | list[str]] = field(default_factory=dict, hash=False)

    @property
    def patterns(self) -> list[str]:
        """The cases that it names. Only `*` is special, and a name without brackets covers all parameters."""
        return _as_list(self.case)

    def label(self, pattern: str) -> str:
        """Return the id of a result about one of its patterns."""
        return " ".join(filter(None, ("expectation", pattern, self.implementation, self.keras)))

    def names(self, case: str) -> bool:
        """Return whether it is about `case`."""
        return self._expression.fullmatch(case) is not None

    @functools.cached_property
    def _expression(self) -> re.Pattern[str]:
        return _compiled(self.patterns)

    @functools.cached_property
    def _words(self) -> re.Pattern[str]:
        """A `match` may call the folder of the suites `suites`, whatever its path is."""
        return re.compile(".*".join(map(re.escape, _SUITES_IN_A_PATH.split(self.match))))

    def describes(self, result: Result) -> bool:
        """Return whether a case failed in the way that it says."""
        status = self.status if result.status is Status.EXPECTED_FAILURE else result.status
        if status != self.status or not self._words.search(result.detail):
            return False
        if result.case not in self.values:
            return True
        wrong = wrong_value(result)
        return wrong is not None and any(map(wrong.pin.matches, _as_list(self.values[result.case])))

    def applies(self, result: Result, part: Part) -> bool:
        """Return whether all its conditions hold for `result`, which came from `part`."""
        return (
            self.implementation in ("", result.implementation)
            and self.device in ("", part.device)
            and self.onednn in ("", part.versions.get(ONEDNN))
            and self.names(result.case)
            and Condition.parse(self.runtime).holds(part.versions["tensorflow"])
            and self._applies_to_keras(part.versions.get(f"keras{result.keras}", result.keras))
        )

    def _applies_to_keras(self, version: str) -> bool:
        if not self.keras:
            return True
        return bool(version) and Condition.parse(self.keras).holds(version)


def _as_list(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _compiled(patterns: Sequence[str]) -> re.Pattern[str]:
    """Return an expression for the cases that any of the patterns names."""
    alternatives = [".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns]
    return re.compile(rf"(?:{'|'.join(alternatives)})(?:\[.*)?", re.DOTALL)


def with_expectations(result: Result, part: Part, expectations: Sequence[Expectation]) -> Result:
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
        if expectation.describes(result):
            account = {name: getattr(expectation, name) for name in ("reason", "workaround", "example", "proof")}
            return dataclasses.replace(result, status=Status.EXPECTED_FAILURE, **account)
    expected = str(applying[0].status)
    if applying[0].match:
        expected += f" with {applying[0].match!r}"
    if result.case in applying[0].values:
        expected += f" with the value {applying[0].values[result.case]!r}"
    detail = f"{result.detail}\nIt is expected to fail, but in another way: {expected}."
    return dataclasses.replace(result, detail=detail)


def unmatched(expectations: Sequence[Expectation], variants: Sequence[Variant], runtime: str) -> Iterator[Result]:
    """Yield a failed result for each pattern and each proof that no collected case could meet, on any runtime."""
    implementations = {variant.implementation for variant in variants}

    @functools.cache
    def cases_on(implementation: str, needs_keras: bool) -> set[str]:
        return {
            variant.case
            for variant in variants
            if (variant.keras or not needs_keras)
            and (implementation not in implementations or implementation in ("", variant.implementation))
        }

    details = {}
    for expectation in expectations:
        for pattern in expectation.patterns:
            if not _names_any(pattern, cases_on(expectation.implementation, bool(expectation.keras))):
                details[expectation.label(pattern)] = (
                    "This expectation matches no case. Correct it, or run `tfharness expectations update`."
                )
        if expectation.proof and not _names_any(expectation.proof, cases_on("", False)):
            details[f"proof {expectation.proof}"] = "An expectation gives this as its proof, and it names no case."
    for label, detail in details.items():
        yield Result(WholeRun(label), runtime, Status.FAILED, detail)


def _names_any(pattern: str, cases: Set[str]) -> bool:
    return pattern in cases or any(map(_compiled([pattern]).fullmatch, cases))


def load(path: Path) -> list[Expectation]:
    """Return the expectations in a file, or raise a BadInputError that names the entry at fault."""
    return read_tables(path, "an expectations file", SCHEMA, "expectation", _parse)


def _parse(table: object) -> Expectation:
    expectation = read_record(Expectation, table, is_by_hand=True)
    if not expectation.patterns:
        raise ValueError("its `case` is an empty list; name a case")
    if expectation.status not in CASE_FAULTS:
        raise ValueError(f"`status` must be one of {', '.join(CASE_FAULTS)}")
    Condition.parse(expectation.runtime)
    Condition.parse(expectation.keras)
    return expectation
