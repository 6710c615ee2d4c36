"""Joining the runs of several jobs into one, with a result for each piece that is absent."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.results.errors import BadInputError
from harness.results.model import Part, Result, Run, require_a_tested_case
from harness.results.status import Status

_ABSENT = "absent"


def merge(runs: Sequence[Run], expected_runtimes: Sequence[str] = ()) -> Run:
    commands = sorted({run.command for run in runs})
    if len(commands) != 1:
        raise BadInputError(f"Results of {' and '.join(commands)} cannot be merged. Report on them separately.")
    parts = [part for run in runs for part in run.parts]
    stored = [result for run in runs for result in run.results]
    # An earlier merge may have noted as absent what this one supplies.
    results = [result for result in stored if not result.id.startswith(_ABSENT)]
    present = {result.runtime for result in results}
    for runtime in dict.fromkeys([*expected_runtimes, *(item.runtime for item in stored), *(p.runtime for p in parts)]):
        own = [part for part in parts if part.runtime == runtime]
        if own:
            results += _absent_shards(runtime, own)
        elif runtime not in present:
            results.append(_absent(_ABSENT, runtime, f"TF {runtime}"))
    _refuse_repeats(results)
    return require_a_tested_case(Run(commands[0], results, parts, max(run.created for run in runs), runs[-1].context))


def _absent_shards(runtime: str, parts: list[Part]) -> Iterator[Result]:
    shards = [part.shard for part in parts]
    if len(set(shards)) < len(shards) or len({(part.shards, part.selection) for part in parts}) > 1:
        raise BadInputError(
            f"These results hold more than one run of TF {runtime}. Merge the pieces of one run only; "
            "to compare two runs, use --against."
        )
    total = parts[0].shards
    for shard in sorted(set(range(1, total + 1)) - set(shards)):
        yield _absent(f"{_ABSENT} {shard}/{total}", runtime, f"shard {shard}/{total} of TF {runtime}")


def _absent(name: str, runtime: str, what: str) -> Result:
    return Result(name, runtime, Status.ENVIRONMENT_FAILED, f"No results came from {what}. Run it, and merge again.")


def _refuse_repeats(results: list[Result]) -> None:
    seen = Counter((result.id, result.runtime) for result in results if result.case)
    for (name, runtime), count in seen.items():
        if count > 1:
            raise BadInputError(f"{name} has {count} results on TF {runtime}. Merge the pieces of one run only.")
