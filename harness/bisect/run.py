"""A bisect: two sides and some trials in, one result for each difference out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from harness.bisect import answers
from harness.bisect.answers import Track
from harness.bisect.journal import Journal, Trial
from harness.bisect.search import Mark, Search
from harness.bisect.steps import Span, Step
from harness.bisect.trials import MOST_ATTEMPTS, Difference, Observation, Trials
from harness.results.errors import BadInputError, CancelledError, EnvironmentFailedError
from harness.results.model import Result, Run
from harness.results.status import ExitCode, Status


@dataclass
class Bisect:
    """One search for each thing that differs between the ends of `span`. A trial serves all that it can.

    Attributes:
        repeats: How often a step must be good before it counts as good.
        say: Tells the user how far it has come.
    """

    span: Span
    trials: Trials
    journal: Journal
    repeats: int = 1
    say: Callable[[str], None] = print
    _tried: list[str] = field(default_factory=list)

    def run(self) -> Run:
        """Return the results.

        Raises:
            BadInputError, EnvironmentFailedError: One of the two ends cannot be run.
            CancelledError: The user stopped it. The journal has every trial that ended.
        """
        ends = self.trials.compare_ends(self.span, self._trial_of_an_end)
        search = Search(self.span.parents)
        tracks = [Track(difference) for difference in ends.differences]
        for track in tracks:
            while (place := search.next_step(track.marks)) is not None:
                self._try(place, [other for other in tracks if other.can_use(place, search)])

        results = []
        for track in tracks:
            remarks = self.trials.remarks(track.difference, list(track.observations.values()))
            results.append(answers.answer(track, search, self.span, remarks))
        results += answers.about_the_rest(ends)
        self.journal.delete()
        context = {"good": self.span.good.name, "bad": self.span.bad.name, "trials": self._tried}
        return Run("bisect", results, ends.parts, context=context)

    def _try(self, place: int, tracks: Sequence[Track]) -> None:
        """Mark a step for each of `tracks`, repeating the trial for those that need it."""
        step = self.span.steps[place]
        attempts: dict[str, list[Observation]] = defaultdict(list)
        waiting = list(tracks)
        while waiting:
            run = self._trial(step, [track.difference for track in waiting])
            for track in waiting:
                observation = self._observe(track.difference, run)
                attempts[track.difference.id].append(observation)
                if self._is_settled(attempts[track.difference.id]):
                    track.observations[place] = observation
            waiting = [track for track in waiting if place not in track.observations]
        counts = Counter(track.observations[place].mark.value for track in tracks)
        self.say("  " + ", ".join(f"{count} {mark}" for mark, count in counts.items()))

    def _observe(self, difference: Difference, run: Run) -> Observation:
        if _is_lost(run):
            return Observation(Mark.SKIPPED, reason=f"it cannot be built or run: {_gravest(run).detail}")
        return self.trials.observe(difference, run)

    def _is_settled(self, attempts: Sequence[Observation]) -> bool:
        if attempts[-1].is_noisy:
            return sum(attempt.is_noisy for attempt in attempts) >= MOST_ATTEMPTS
        if attempts[-1].mark is Mark.GOOD:
            return sum(attempt.mark is Mark.GOOD for attempt in attempts) >= self.repeats
        return True

    def _trial_of_an_end(self, step: Step, differences: Sequence[Difference]) -> Run:
        run = self._trial(step, differences)
        if run.exit_code > ExitCode.FAILURE:
            fault = _gravest(run)
            error = BadInputError if fault.status is Status.BAD_INPUT else EnvironmentFailedError
            raise error(f"The trial of {step.label} could not be made, and a bisect needs both ends. {fault.detail}")
        return run

    def _trial(self, step: Step, differences: Sequence[Difference]) -> Run:
        ids = [difference.id for difference in differences]
        self._tried.append(step.name)
        if run := self.journal.take(step.name, ids):
            self.say(f"Trial {len(self._tried)}: {step.label}, as made before")
            return run
        self.say(f"Trial {len(self._tried)}: {step.label}")
        run = self.trials.run(self.span, step, differences)
        if self.trials.scheduler.was_interrupted:
            raise CancelledError
        if run.exit_code <= ExitCode.FAILURE:  # A build that the network stopped may work when the bisect goes on.
            self.journal.add(Trial(step.name, ids, run))
        return run


def _is_lost(run: Run) -> bool:
    return run.exit_code > ExitCode.FAILURE and not any(result.case for result in run.results)


def _gravest(run: Run) -> Result:
    """A lost runtime comes first, since it also makes a run that tested nothing."""
    return max(run.problems, key=lambda result: result.exit_code)
