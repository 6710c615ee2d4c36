"""The phrases that every form of the report shares."""

import re

from harness.report.timings import duration
from harness.results.model import Result, Run

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or XML would reject."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def verdict(run: Run) -> str:
    count = len(run.problems)
    if count:
        return f"{count} problem{'s' * (count != 1)}"
    noted = sum(result.advisory or bool(result.warnings) for result in run.results)
    return f"Nothing failed, and {noted} to note" if noted else "All is well"


def place(result: Result) -> str:
    return f"{result.id} on {result.runtime}" if result.runtime else result.id


def explanation(result: Result) -> str:
    notes = (
        ("Expected because", result.reason),
        ("Workaround", result.workaround),
        ("Time", _times(result)),
        ("Rerun", result.rerun),
    )
    return printable(
        "\n".join(
            [
                result.detail,
                *(f"Warning: {text}" for text in result.warnings),
                *(f"{name}: {text}" for name, text in notes if text),
            ]
        ).strip()
    )


def _times(result: Result) -> str:
    stages = (("to load", result.measures.get("load_seconds")), ("for a call", result.measures.get("latency_seconds")))
    return ", ".join(f"{duration(seconds)} {stage}" for stage, seconds in stages if isinstance(seconds, float))
