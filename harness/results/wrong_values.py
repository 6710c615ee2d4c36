"""The value that a case found wrong, as its result stores it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.compare.tolerance import Tolerance
from harness.results.model import WRONG_RESULT, Result

if TYPE_CHECKING:
    from harness.compare.pins import Pin


@dataclass(frozen=True)
class WrongValue:
    """One place with its actual and its expected value, and the pin of all that was wrong."""

    place: str
    actual: str
    expected: str
    pin: "Pin"


def wrong_value(result: Result) -> WrongValue | None:
    """Return what `assert_matches` found wrong, if that is why the case failed."""
    for finding in result.findings:
        match finding.kind, finding.facts:
            case WRONG_RESULT.name, {
                "place": str(place),
                "actual": str(actual),
                "expected": str(expected),
                "pin": {"text": str(text), "rtol": float(rtol), "atol": float(atol)},
            }:
                from harness.compare.pins import Pin  # It needs NumPy, which `inspect` must not wait for.

                return WrongValue(place, actual, expected, Pin(text, Tolerance(rtol, atol)))
    return None
