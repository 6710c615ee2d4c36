"""The search itself: which step to try next, and which can still be the first bad one. It runs nothing."""

import itertools
from collections.abc import Mapping, Sequence
from enum import Enum

# Past this many, what lies between two skipped steps is taken to be as broken as they are.
_MOST_SKIPS_TO_LOOK_BETWEEN = 6


class Mark(Enum):
    """What a trial says of a step."""

    GOOD = "good"
    BAD = "bad"
    SKIPPED = "skipped"


class Search:
    """A search among steps that are numbered from 0, each after its parents. The last is the bad end."""

    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        # Each step with all that it descends from, as the bits of a number, since a history may have 50,000 commits.
        self._ancestors: list[int] = []
        for step, its_parents in enumerate(parents):
            self._ancestors.append(1 << step)
            for parent in its_parents:
                self._ancestors[step] |= self._ancestors[parent]

    def suspects(self, marks: Mapping[int, Mark]) -> list[int]:
        """Return the steps that can still be the first bad one, in order. Only the last is known to be bad."""
        bits = self._suspects(marks)
        return [step for step in range(len(self._ancestors)) if bits >> step & 1]

    def next_step(self, marks: Mapping[int, Mark]) -> int | None:
        """Return the step whose trial says most, or None if the search is over."""
        *others, _ = self.suspects(marks)
        skipped = [step for step in others if step in marks]
        if skipped:
            return _away_from(skipped, others)
        bits = self._suspects(marks)

        def left_at_worst(step: int) -> int:
            left_if_bad = (self._ancestors[step] & bits).bit_count()
            return max(left_if_bad, bits.bit_count() - left_if_bad)

        return min(others, key=left_at_worst, default=None)

    def _suspects(self, marks: Mapping[int, Mark]) -> int:
        bits = self._ancestors[-1]
        for step, mark in marks.items():
            if mark is Mark.BAD:
                bits &= self._ancestors[step]
            elif mark is Mark.GOOD:
                bits &= ~self._ancestors[step]
        return bits


def _away_from(skipped: Sequence[int], steps: Sequence[int]) -> int | None:
    """Return the middle of the longest stretch that was not tried, since the neighbours of a broken step often are."""
    stretches = [list(group) for is_skipped, group in itertools.groupby(steps, skipped.__contains__) if not is_skipped]
    if len(skipped) >= _MOST_SKIPS_TO_LOOK_BETWEEN:
        stretches = [stretch for stretch in stretches if stretch[0] < skipped[0] or stretch[0] > skipped[-1]]
    if not stretches:
        return None
    longest = max(stretches, key=len)
    return longest[len(longest) // 2]
