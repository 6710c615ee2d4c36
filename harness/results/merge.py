"""Joining the runs of several jobs into one, with a result for each piece that is absent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.results.errors import BadInputError
from harness.results.evidence import require_evidence
from harness.results.merge_benchmarks import newest_of_each_benchmark
from harness.results.model import ONEDNN, Part, Result, Run
from harness.results.status import Status
from harness.results.subject import AbsentPiece

_SHARDED_COMMANDS = ("conformance", "record")  # Of the others, any number of jobs may each check their own models.
_ONE_RUN_ONLY = "Merge the pieces of one run only; to compare two runs, use --against."


def merge(runs: Sequence[Run], expected_runtimes: Sequence[str] = ()) -> Run:
    """Return one run with every result of `runs`. A shard or an expected runtime that none has is a failure.

    Raises:
        BadInputError: They are not the pieces of one run.
    """
    commands = sorted({run.command for run in runs})
    if len(commands) != 1:
        raise BadInputError(f"Results of {' and '.join(commands)} cannot be merged. Report on them separately.")
    runs = sorted(runs, key=lambda run: run.created)
    parts = [part for run in runs for part in run.parts]
    _refuse_unlike_parts(commands[0], parts)
    if commands == ["bench"]:
        stored = newest_of_each_benchmark(runs)
    else:
        stored = [result for run in runs for result in run.results]

    # An earlier merge may have noted as absent what this one supplies.
    results = [result for result in _without_repeated_notes(stored) if not isinstance(result.subject, AbsentPiece)]
    _refuse_repeats(results)
    runtimes = [*expected_runtimes, *(result.runtime for result in stored), *(part.runtime for part in parts)]
    absent = [note for runtime in dict.fromkeys(runtimes) for note in _absent_pieces(runtime, parts, results)]
    return require_evidence(Run(commands[0], [*results, *absent], parts, runs[-1].created, _context(runs)))


def _without_repeated_notes(results: Sequence[Result]) -> Iterator[Result]:
    """Every shard of a `check` says the same of a config's mistake, and once is enough."""
    seen = set()
    for result in results:
        if not result.case and not result.exit_code:
            note = result.subject, result.runtime, result.status, result.detail
            if note in seen:
                continue
            seen.add(note)
        yield result


def _absent_pieces(runtime: str, all_parts: Sequence[Part], results: Sequence[Result]) -> Iterator[Result]:
    parts = [part for part in all_parts if part.runtime == runtime]
    if not parts:
        if not any(result.runtime == runtime for result in results):
            yield _absent(AbsentPiece(), runtime, f"TF {runtime}")
        return
    for total in sorted({part.shards for part in parts}):
        present = {part.shard for part in parts if part.shards == total}
        for shard in sorted(set(range(1, total + 1)) - present):
            yield _absent(AbsentPiece(shard, total), runtime, f"shard {shard}/{total} of TF {runtime}")


def _absent(subject: AbsentPiece, runtime: str, piece: str) -> Result:
    return Result(
        subject, runtime, Status.ENVIRONMENT_FAILED, f"No results came from {piece}. Run it, and merge again."
    )


def _refuse_unlike_parts(command: str, all_parts: Sequence[Part]) -> None:
    _refuse_other_code(all_parts)
    for runtime in dict.fromkeys(part.runtime for part in all_parts):
        parts = [part for part in all_parts if part.runtime == runtime]
        if command in _SHARDED_COMMANDS:
            _refuse_unlike_shards(runtime, parts)
        _refuse_unlike_environments(runtime, parts)


def _refuse_other_code(parts: Sequence[Part]) -> None:
    for what, values in (
        ("commits", {part.commit for part in parts}),
        ("versions of the suites or of the reference", {part.code_digest for part in parts}),
    ):
        known = sorted(value[:12] for value in values if value)
        if len(known) > 1:
            raise BadInputError(
                f"These results come from different {what} ({', '.join(known)}). Run the stale ones again."
            )


def _refuse_unlike_shards(runtime: str, parts: Sequence[Part]) -> None:
    orders = {(part.shards, part.selection, tuple(part.implementations), part.code_digest) for part in parts}
    if len(orders) > 1 or len({part.shard for part in parts}) < len(parts):
        raise BadInputError(f"These results hold more than one run of TF {runtime}. {_ONE_RUN_ONLY}")
    _refuse_disagreement(runtime, "the device", [part.device for part in parts if part.device])
    _refuse_disagreement(runtime, "--with", [" ".join(part.extras) for part in parts if part.device])


def _refuse_unlike_environments(runtime: str, parts: Sequence[Part]) -> None:
    """A part whose environment was never built, or that an earlier release wrote, records fewer versions."""
    for name in dict.fromkeys(name for part in parts for name in part.versions):
        if name != ONEDNN:  # It depends on the processor, and the machines of one CI pool have several kinds.
            _refuse_disagreement(runtime, name, [part.versions[name] for part in parts if name in part.versions])


def _refuse_disagreement(runtime: str, subject: str, values: Sequence[str]) -> None:
    distinct = sorted({str(value) or "none" for value in values})
    if len(distinct) > 1:
        raise BadInputError(f"The parts of TF {runtime} disagree on {subject}: {', '.join(distinct)}. {_ONE_RUN_ONLY}")


def _refuse_repeats(results: Sequence[Result]) -> None:
    counts = Counter((result.id, result.runtime) for result in results if result.case)
    for (name, runtime), count in counts.items():
        if count > 1:
            raise BadInputError(f"{name} has {count} results on TF {runtime}. {_ONE_RUN_ONLY}")


def _context(runs: Sequence[Run]) -> dict[str, Any]:
    """Return the newest run's context, with the models that any of them describes."""
    context = dict(runs[-1].context)
    described = [run.context["models"] for run in runs if isinstance(run.context.get("models"), dict)]
    if described:
        context["models"] = {path: facts for models in described for path, facts in models.items()}
    return context
