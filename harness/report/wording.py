"""The phrases that every form of the report shares."""

import re
from collections.abc import Sequence

from harness.report.timings import duration
from harness.results.changes import Changes
from harness.results.model import Result, Run
from harness.results.model_verdicts import ModelVerdict, Outcome, model_verdicts, tally
from harness.results.status import Evidence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or XML would reject."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def verdict(run: Run, changes: Changes | None = None) -> str:
    """Return the headline of a report. All is well only if no result and no change leaves a doubt."""
    if changes and changes.failures():
        unjudged = [change for change in changes.vanished if change.is_failure]
        kinds = {"broke": changes.broke, "changed": changes.changed, "can no longer be judged": unjudged}
        return ", ".join(f"{len(found)} {kind}" for kind, found in kinds.items() if found)
    verdicts = model_verdicts(run)
    if any(model.outcome is not Outcome.FINE for model in verdicts):
        return _fleet_verdict(run, verdicts)
    if run.problems:
        return counted(len(run.problems), "problem")
    doubts = []
    if changes and changes.vanished:
        doubts.append(f"{len(changes.vanished)} vanished")
    for status, count in run.counts().items():
        if status.evidence is Evidence.DOUBTFUL:
            doubts.append(f"{count} {status}")
    noted = sum(result.advisory or bool(result.warnings) for result in run.results)
    if verdicts:
        noted = sum(model.has_notes for model in verdicts)
    if noted:
        doubts.append(f"{noted} to note")
    if doubts:
        return f"Nothing failed, with {' and '.join(doubts)}"
    return "All is well"


def _fleet_verdict(run: Run, verdicts: Sequence[ModelVerdict]) -> str:
    """Return a headline that counts models, since one model has a result for each signature, loader and runtime."""
    counts = [outcome.counted(count) for outcome, count in tally(verdicts).items()]
    if of_the_run := sum(not result.model for result in run.problems):
        counts.append(f"and {counted(of_the_run, 'problem')} of the run")
    return f"{counted(len(verdicts), 'model')}: {', '.join(counts)}"


def has_failed(run: Run, changes: Changes | None = None) -> bool:
    """Return whether the verdict is bad news."""
    return bool(run.problems or (changes and changes.failures()))


def counted(count: int, noun: str) -> str:
    """Return `1 problem` or `2 problems`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def place(name: str, *runtimes: str) -> str:
    """Return a result's id with the runtimes that it is on, if any."""
    if any(runtimes):
        return f"{name} on {', '.join(runtimes)}"
    return name


def explanation(result: Result) -> str:
    """Return all that a result has to say: its detail, its warnings and what to do about it."""
    notes = [
        *(("Warning", warning) for warning in result.warnings),
        ("Expected because", result.reason),
        ("Workaround", result.workaround),
        ("Time", _times(result)),
        ("Rerun", result.rerun),
        ("Bisect", result.bisect),
    ]
    lines = [result.detail, *(f"{label}: {text}" for label, text in notes if text)]
    return printable("\n".join(lines).strip())


def _times(result: Result) -> str:
    times = []
    for measure, stage in (("load_seconds", "to load"), ("latency_seconds", "for a call")):
        seconds = result.measures.get(measure)
        if isinstance(seconds, float):
            times.append(f"{duration(seconds)} {stage}")
    return ", ".join(times)
