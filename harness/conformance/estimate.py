"""How long a runtime's cases will take, from those that have run."""

import statistics
from collections import Counter
from collections.abc import Iterable

from harness.conformance.variants import Variant

# What is assumed of a case in a file that has not started, until several files say otherwise. The slowest run first.
_USUAL_SECONDS = [0.2] * 5


class TimeEstimate:
    """Cases of one file cost much the same, and files differ a hundredfold, so it reckons file by file."""

    def __init__(self, variants: Iterable[Variant] = ()) -> None:
        self._waiting = Counter(map(_file_of, variants))
        self._done = dict.fromkeys(self._waiting, 0)
        self._seconds = dict.fromkeys(self._waiting, 0.0)

    def add(self, variant: Variant, seconds: float) -> None:
        """Note that a case has run."""
        file = _file_of(variant)
        self._waiting[file] -= 1
        self._done[file] += 1
        self._seconds[file] += seconds

    def seconds_spent(self) -> float:
        """Return the time that its cases have taken so far."""
        return sum(self._seconds.values())

    def seconds_left(self) -> float | None:
        """Return the time that one worker would need for the rest, or None before any case has run."""
        means = {file: self._seconds[file] / done for file, done in self._done.items() if done}
        if not means:
            return None
        typical = statistics.median_low([*means.values(), *_USUAL_SECONDS])
        return sum(count * means.get(file, typical) for file, count in self._waiting.items())


def _file_of(variant: Variant) -> str:
    return variant.subject.file
