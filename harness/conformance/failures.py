"""The words for a failed case: the error first, then where it came from, with no path of this machine."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pytest

from harness.compare.nested import MismatchError
from harness.conformance.messages import CaseOutcome
from harness.findings import Finding, Json
from harness.results.model import WRONG_RESULT
from harness.results.status import Status

_MACHINERY = re.compile(r"/(_pytest|pluggy|hypothesis)/|^<|__autograph_generated")
_PATH_TO_A_LIBRARY = re.compile(r"(?<![^\s\"'(])[./][^\s\"']*/(?:site-packages|lib/python[\d.]+(?!\S*/site-packages))/")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_MODULES_THAT_COMPARE = (
    "harness.compare.",
    "numpy.testing.",
    "unittest.",
    "absl.testing.",
    "tensorflow.python.framework.test_util.",
    "contextlib.",  # Some of those are wrapped in its decorators.
)
_SUITES = "suites/"
_LONGEST = 4000
_INNER_FRAMES = 4


def outcome_of(
    report: pytest.TestReport,
    call: pytest.CallInfo[None],
    suites: Path,
    label: str = _SUITES,
    implementations: Sequence[str] = (),
) -> CaseOutcome:
    """Return the outcome of a step that did not pass.

    An xfail mark counts for nothing: known failures belong in the expectations.
    """
    if call.excinfo is None:
        return CaseOutcome(Status.FAILED, report.longreprtext)
    if report.skipped and not hasattr(report, "wasxfail"):
        return CaseOutcome(Status.UNSUPPORTED, str(call.excinfo.value))
    findings = []
    if _is_own_check(call.excinfo, suites, implementations):
        findings.append(_wrong_result(call.excinfo.value))
    return CaseOutcome(Status.FAILED, _describe(call.excinfo, suites, label), findings=findings)


def _wrong_result(error: BaseException) -> Finding:
    """Return the finding for a failed check. That of `assert_matches` has the values."""
    if not isinstance(error, MismatchError):
        return WRONG_RESULT.at()
    place, actual, expected = error.first.sample()
    pin: Json = {"text": error.pin.text, "rtol": error.pin.tolerance.rtol, "atol": error.pin.tolerance.atol}
    return WRONG_RESULT.at(place=place, actual=actual, expected=expected, pin=pin)


def _is_own_check(error: pytest.ExceptionInfo[BaseException], suites: Path, implementations: Sequence[str]) -> bool:
    """Return whether a comparison of the case's failed, or a `pytest.raises` saw no error.

    A library may raise AssertionError too, so what counts is who raised it or asked for the comparison.
    """
    if isinstance(error.value, pytest.fail.Exception):
        return True
    if not isinstance(error.value, AssertionError):
        return False
    for entry in reversed(error.traceback):
        module = f"{entry.frame.f_globals.get('__name__')}."
        is_a_fixture_that_compares = module == "harness.conformance.plugin." and entry.name == "check"
        if not module.startswith(_MODULES_THAT_COMPARE) and not is_a_fixture_that_compares:
            is_under_test = module.startswith(tuple(f"{name}." for name in implementations))
            path = Path(entry.path)
            return (
                path.is_relative_to(suites)
                and "site-packages" not in path.relative_to(suites).parts
                and not is_under_test
            )
    return False


def _describe(error: pytest.ExceptionInfo[BaseException], suites: Path, label: str) -> str:
    frames = [
        frame for frame in error.traceback if not frame.ishidden(error) and not _MACHINERY.search(str(frame.path))
    ]
    shown = frames[:1] + frames[1:][-_INNER_FRAMES:]
    places = [f"  at {frame.path}:{frame.lineno + 1} in {frame.name}" for frame in shown]
    message = without_paths(error.exconly().strip(), suites, label)  # Before the cut, which could fall inside a path.
    if isinstance(error.value, MismatchError):  # Expectations match it by the name that pytest gives any assertion.
        message = f"AssertionError: {without_paths(str(error.value), suites, label)}"
    if len(message) > _LONGEST:  # TensorFlow puts the cause last, after a stack of its own.
        message = f"{message[: _LONGEST // 2]}\n[...]\n{message[-_LONGEST // 2 :]}"
    return "\n".join([message, *(without_paths(place, suites, label) for place in places)])


def without_paths(text: str, suites: Path, label: str = _SUITES) -> str:
    """Return `text` with no colour codes, and with this machine's folders left out or named, `suites` as `label`."""
    for folder, name in (
        (suites, label),
        (Path(__file__).parents[1], "harness/"),
        (tempfile.gettempdir(), "$TMPDIR/"),
    ):
        text = text.replace(f"{folder}/", name)
    return _COLOUR_CODE.sub("", _PATH_TO_A_LIBRARY.sub("", text))
