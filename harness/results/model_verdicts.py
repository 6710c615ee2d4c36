"""One verdict for each model that `check` ran, made from all its results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from harness.results.changes import ChangeKind, change_between
from harness.results.model import Result, Run
from harness.results.status import MODEL_DOES_NOT_RUN, Status
from harness.results.subject import Signature

_LONGEST_TEXT = 240
_MOST_SIGNATURES_NAMED = 2


class Outcome(Enum):
    """What becomes of a model. Reports list models in this order."""

    BREAKS = "breaks", "break"
    CHANGES = "changes its answers", "change their answers"
    ALREADY_BROKEN = "already broken", "already broken"
    NOT_JUDGED = "not judged", "not judged"
    FINE = "fine", "fine"

    def __init__(self, of_one: str, of_several: str) -> None:
        self.of_one = of_one
        self.of_several = of_several

    def counted(self, count: int) -> str:
        """Return `1 breaks` or `2 break`."""
        if count == 1:
            return f"1 {self.of_one}"
        return f"{count} {self.of_several}"


@dataclass(frozen=True)
class ModelVerdict:
    """What a report says of one model.

    Attributes:
        name: The model's label.
        model: Its path, as it was given.
        outcome: The gravest thing that its results show.
        where: The runtimes that show it, and the signatures and loaders unless all do.
        cause: What happened there, in one sentence or a few.
        remedy: What the user can do about it.
        has_notes: Whether a result has a warning or an accepted difference.
    """

    name: str
    model: str
    outcome: Outcome
    where: str = ""
    cause: str = ""
    remedy: str = ""
    has_notes: bool = False

    @property
    def line(self) -> str:
        """All but its name and its outcome, on one line."""
        cause = self.cause
        if self.remedy and not cause.endswith("."):  # TensorFlow's errors end in anything.
            cause += "."
        return " ".join(filter(None, [self.where and f"{self.where}:", cause, self.remedy]))


def model_verdicts(run: Run) -> list[ModelVerdict]:
    """Return the verdict on each model of a `check`, the gravest first. Other commands have none."""
    if run.command != "check":
        return []
    results_by_model = defaultdict(list)
    for result in run.results:
        if result.model:
            results_by_model[result.model].append(result)
    runtimes = sorted(run.runtimes, key=lambda runtime: runtime != run.context.get("first_runtime"))
    verdicts = [_verdict_on(results, runtimes) for results in results_by_model.values()]
    return sorted(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))


def tally(verdicts: Iterable[ModelVerdict]) -> dict[Outcome, int]:
    """Return how many models have each outcome."""
    counts = Counter(verdict.outcome for verdict in verdicts)
    return {outcome: counts[outcome] for outcome in Outcome if counts[outcome]}


def _verdict_on(results: Sequence[Result], runtimes: Sequence[str]) -> ModelVerdict:
    """Return the verdict on one model. What fails on the first of several runtimes was broken before the upgrade."""
    before = {result.subject: result for result in results if len(runtimes) > 1 and result.runtime == runtimes[0]}
    broken = [result for result in results if result.status in MODEL_DOES_NOT_RUN and not result.is_accepted]
    if newly_broken := [each for each in broken if change_between(before.get(each.subject), each) is ChangeKind.BROKE]:
        return _verdict(Outcome.BREAKS, newly_broken, results)
    # Loaders can differ on the first runtime too, so no earlier result excuses a difference.
    if differing := [result for result in results if change_between(None, result) is ChangeKind.CHANGED]:
        return _verdict(Outcome.CHANGES, differing, results)
    if broken:
        return _verdict(Outcome.ALREADY_BROKEN, broken, results)

    tried = _tried(results)
    unsettled = [result for result in tried if result.status is not Status.OK and not result.is_accepted]
    if unsettled or not tried:
        return _verdict(Outcome.NOT_JUDGED, unsettled or results, results)
    if untried := [runtime for runtime in runtimes if not _was_run_whole(tried, results, runtime)]:
        return ModelVerdict(
            *_names(results), Outcome.NOT_JUDGED, f"On {', '.join(untried)}", "It was not run, or only in part."
        )
    return _fine(results)


def _tried(results: Sequence[Result]) -> list[Result]:
    """Return the results without the unsupported ones, or any that has nothing but those to be compared with."""
    statuses_by_signature = defaultdict(list)
    for result in results:
        statuses_by_signature[_signature(result)].append(result.status)

    def is_left_alone(result: Result) -> bool:
        statuses = statuses_by_signature[_signature(result)]
        return result.status is Status.INCONCLUSIVE and 0 < statuses.count(Status.UNSUPPORTED) == len(statuses) - 1

    return [result for result in results if result.status is not Status.UNSUPPORTED and not is_left_alone(result)]


def _was_run_whole(tried: Sequence[Result], results: Sequence[Result], runtime: str) -> bool:
    ids_there = {result.id for result in results if result.runtime == runtime}
    return any(result.runtime == runtime for result in tried) and ids_there == {result.id for result in results}


def _fine(results: Sequence[Result]) -> ModelVerdict:
    notes = [f"Accepted: {result.reason}" for result in results if result.advisory]
    notes += [f"Warning: {warning}" for result in results for warning in result.warnings]
    if notes:
        remedy = _command(results)
        return ModelVerdict(*_names(results), Outcome.FINE, cause=shortened(notes[0]), remedy=remedy, has_notes=True)
    elements_by_signature: Counter[str] = Counter()
    for result in results:
        elements, signature = result.measures.get("elements_compared"), _signature(result)
        if isinstance(elements, int):
            elements_by_signature[signature] = max(elements_by_signature[signature], elements)
    cause = ""
    if elements_by_signature:
        cause = f"Values compared: {elements_by_signature.total():,}."
    by_signature = {_signature(result): result.measures for result in results if "reachable" in result.measures}
    reached, reachable = (sum(each[name] for each in by_signature.values()) for name in ("reached", "reachable"))
    if reachable:
        cause += f" Branches, buckets and table regions reached: {reached:,} of {reachable:,}."
    if untried := [result for result in results if result.status is Status.UNSUPPORTED]:
        cause = f"{cause} {_where(untried, results)}: not tried.".strip()
    return ModelVerdict(*_names(results), Outcome.FINE, cause=cause)


def _verdict(outcome: Outcome, decisive: Sequence[Result], results: Sequence[Result]) -> ModelVerdict:
    """Return a verdict that `decisive` are the reason for."""
    cause, remedy = cause_and_remedy(decisive[0])
    remedy = " ".join(filter(None, [remedy, _command(decisive)]))
    return ModelVerdict(*_names(results), outcome, _where(decisive, results), cause, remedy)


def _command(results: Sequence[Result]) -> str:
    """Return the `repair` or `explain` command for the last runtime that has one. It is never cut short."""
    offers = [finding for result in results for finding in result.findings if "command" in finding.facts]
    return "".join(offer.remedy for offer in offers[-1:])


def cause_and_remedy(result: Result) -> tuple[str, str]:
    """Return the gist of a result. A finding that has a remedy says more than a raw error does."""
    findings = [finding for finding in result.findings if not finding.is_warning]
    if result.status is Status.INCONCLUSIVE:  # Its warnings say what was left out, and why.
        findings += [finding for finding in result.findings if finding.is_warning]
    if not findings:
        return shortened(result.detail), ""
    finding = next((finding for finding in findings if finding.message and finding.remedy), findings[0])
    return shortened(finding.message), shortened(finding.remedy)


def _where(decisive: Sequence[Result], results: Sequence[Result]) -> str:
    runtimes = _distinct(result.runtime for result in decisive)
    if not runtimes:
        return ""
    places = [f"On {', '.join(runtimes)}"]
    loaders = _distinct(map(_loader, decisive))
    if loaders != _distinct(map(_loader, results)):
        places.append(f"through {', '.join(loaders)}")
    signatures = _distinct(map(_signature, decisive))
    if len(signatures) < len(_distinct(map(_signature, results))):
        named = ", ".join(signatures)
        if len(signatures) > _MOST_SIGNATURES_NAMED:
            named = f"{len(signatures)} signatures"
        places.append(f"in {named}")
    return " ".join(places)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(filter(None, dict.fromkeys(names)))


def shortened(text: str) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(text.split())
    if len(line) > _LONGEST_TEXT:
        return f"{line[:_LONGEST_TEXT]}..."
    return line


def _names(results: Sequence[Result]) -> tuple[str, str]:
    """Return the label and the path of the model that they are about."""
    model = results[0].subject.owner
    assert model is not None
    return model.label, model.path


def _signature(result: Result) -> str:
    return result.subject.name if isinstance(result.subject, Signature) else ""


def _loader(result: Result) -> str:
    return result.subject.loader if isinstance(result.subject, Signature) else ""
