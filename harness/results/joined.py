"""Cases and benchmarks in one run, for one report of a pull request.

It is a run of `conformance`, with the benchmarks' results and their context added.
"""

import dataclasses
from collections.abc import Sequence

from harness.results.merge import merge
from harness.results.model import Result, Run
from harness.results.subject import Benchmark, WholeRun

_THE_BENCHMARKS = WholeRun("benchmarks")


def merge_and_join(runs: Sequence[Run], expected_runtimes: Sequence[str] = ()) -> Run:
    """Return what `merge` does, or a joined run if some are of cases and the rest of benchmarks."""
    pieces = [piece for run in runs for piece in taken_apart(run)]
    if {piece.command for piece in pieces} != {"conformance", "bench"}:
        return merge(pieces, expected_runtimes)
    cases = merge([piece for piece in pieces if piece.command == "conformance"], expected_runtimes)
    benchmarks = merge([piece for piece in pieces if piece.command == "bench"])
    marked = [
        result if _is_of_benchmarks(result) else dataclasses.replace(result, subject=_THE_BENCHMARKS)
        for result in benchmarks.results
    ]
    created = max(cases.created, benchmarks.created)
    return Run(cases.command, [*cases.results, *marked], cases.parts, created, benchmarks.context)


def taken_apart(run: Run) -> list[Run]:
    """Return the run of cases and the run of benchmarks that a joined run holds. Any other is alone in the list."""
    if run.command != "conformance":
        return [run]
    benchmarks = [result for result in run.results if _is_of_benchmarks(result)]
    if not benchmarks:
        return [run]
    cases = [result for result in run.results if not _is_of_benchmarks(result)]
    return [Run(run.command, cases, run.parts, run.created), Run("bench", benchmarks, [], run.created, run.context)]


def _is_of_benchmarks(result: Result) -> bool:
    return isinstance(result.subject, Benchmark) or result.subject == _THE_BENCHMARKS
