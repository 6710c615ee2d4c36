"""A run that exits 0 makes a claim, so it must have tested what it was asked to."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence

from harness.results.model import BUILT_IN, Part, Result, Run
from harness.results.status import Evidence, Status
from harness.results.subject import WholeRun

_CHECK_THE_OPTIONS = "Check -k, --case, --shard and --impl."


def require_evidence(run: Run) -> Run:
    """Return `run`, with a `bad_input` result added if it would pass without having tested its subject."""
    if run.exit_code:
        return run
    for runtime, detail in _gaps(run):
        return dataclasses.replace(run, results=[*run.results, Result(WholeRun(), runtime, Status.BAD_INPUT, detail)])
    return run


def _gaps(run: Run) -> Iterator[tuple[str, str]]:
    """Yield the runtime and the description of each thing that went untested, the widest first."""
    if not _any_tested(run.results):
        yield "", f"Nothing was tested. {_cause(run.results)}. {_CHECK_THE_OPTIONS}"
    if _lacks_shards(run):  # Another shard may have the cases of an implementation. Their merge checks that.
        return
    of_any_implementation = [result for result in run.results if result.implementation]
    for part in run.parts:
        for implementation in _users_modules(part):
            results = [
                result
                for result in of_any_implementation
                if (result.implementation, result.runtime) == (implementation, part.runtime)
            ]
            if not _any_tested(results):
                remedy = "Offer the names that harness.reference does, or select cases for those that it has."
                yield part.runtime, f"Nothing of {implementation} was tested. {_cause(results)}. {remedy}"
    if of_any_implementation and not _any_tested(of_any_implementation):
        yield "", f"No implementation was tested. {_cause(of_any_implementation)}. {_CHECK_THE_OPTIONS}"


def _lacks_shards(run: Run) -> bool:
    shards_by_runtime = Counter(part.runtime for part in run.parts)
    return any(shards_by_runtime[part.runtime] < part.shards for part in run.parts)


def _users_modules(part: Part) -> list[str]:
    """Upstream is left out, since most runtimes are known to lack some of it."""
    return [name for name in part.implementations if name not in BUILT_IN]


def _any_tested(results: Sequence[Result]) -> bool:
    return any(result.evidence is not Evidence.NONE for result in results)


def _cause(results: Sequence[Result]) -> str:
    if not results:
        return "No case was selected"
    return f"Every case is unsupported ({results[0].detail})"
