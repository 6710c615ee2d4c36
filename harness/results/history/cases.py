"""When each case began to fail, and which cases flip between passing and failing."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.results.model import Run

_CHANGES_OF_A_FLIP = 3  # A case that broke and was fixed has two.


class Outcome(NamedTuple):
    """How a case fared in one run. `code` tells that run's source, even where it was not committed."""

    created: str
    commit: str
    code: str
    fails: bool


@dataclass(frozen=True)
class CaseHistory:
    """A case that fails in its newest run, or that flips.

    Attributes:
        outcomes: Oldest first.
        first_failure: The first of the failures that have gone on to the end, if it fails now.
        last_pass: The pass before that one, if it ever passed.
        flips: Whether it has both passed and failed on the same code, or has changed again and again.
    """

    id: str
    runtime: str
    outcomes: Sequence[Outcome]
    first_failure: Outcome | None
    last_pass: Outcome | None
    flips: bool


class CaseLog:
    """The outcomes of each case on each runtime. An expected failure is a pass, and an untried case has none."""

    def __init__(self) -> None:
        self._outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)

    def add(self, run: Run) -> None:
        """Note the outcomes of a run."""
        shared = {  # A long history then costs a reference for each result.
            (part.runtime, fails): Outcome(run.created, part.commit, part.code_digest, fails)
            for part in run.parts
            for fails in (False, True)
        }
        for result in run.results:
            if result.behaves is not None:
                fails = bool(result.exit_code)
                outcome = shared.get((result.runtime, fails)) or Outcome(run.created, "", "", fails)
                self._outcomes[result.id, result.runtime].append(outcome)

    def histories(self) -> list[CaseHistory]:
        """Return those of the cases that ran more than once, and now fail or flip."""
        histories = [
            _history(case, runtime, sorted(outcomes))
            for (case, runtime), outcomes in self._outcomes.items()
            if len(outcomes) > 1 and any(outcome.fails for outcome in outcomes)
        ]
        return [history for history in histories if history.first_failure or history.flips]


def _history(case: str, runtime: str, outcomes: Sequence[Outcome]) -> CaseHistory:
    failures = list(itertools.takewhile(lambda outcome: outcome.fails, reversed(outcomes)))
    first_failure = failures[-1] if failures else None
    last_pass = next((outcome for outcome in reversed(outcomes) if not outcome.fails), None)

    changes = [(before, after) for before, after in itertools.pairwise(outcomes) if before.fails != after.fails]
    on_the_same_code = any(
        before.commit and (before.commit, before.code) == (after.commit, after.code) for before, after in changes
    )
    flips = on_the_same_code or len(changes) >= _CHANGES_OF_A_FLIP
    return CaseHistory(case, runtime, outcomes, first_failure, last_pass, flips)
