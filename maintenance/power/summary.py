"""The tables of a run, and whether it meets its targets."""

from collections.abc import Callable, Iterator, Sequence

from maintenance.power.trials import Trial, Verdict

_LEAST_CAUGHT = 0.90
_MOST_CALLED_SAME = 0.02
_COUNTED = (Verdict.CHANGED, Verdict.INCONCLUSIVE, Verdict.SAME)


def table(title: str, trials: Sequence[Trial], group_of: Callable[[Trial], str]) -> Iterator[str]:
    """Yield the lines of a Markdown table, with the shares of the verdicts in each group and in all."""
    yield f"| {title} | Counted | {' | '.join(f'`{verdict.value}`' for verdict in _COUNTED)} | Not counted |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: |"
    for group in sorted(set(map(group_of, trials))):
        yield _row(group, [trial for trial in trials if group_of(trial) == group])
    yield _row("All", trials)


def problems(changes: Sequence[Trial], rewrites: Sequence[Trial]) -> Iterator[str]:
    """Yield a sentence for each target that is missed."""
    if not _counted(changes):
        yield "No change was counted."
    elif (caught := _share(changes, Verdict.CHANGED)) < _LEAST_CAUGHT:
        yield f"{caught:.1%} of the changes were caught, and the target is {_LEAST_CAUGHT:.0%}."
    if (same := _share(changes, Verdict.SAME)) > _MOST_CALLED_SAME:
        yield f"{same:.1%} of the changes were called `same`, and the limit is {_MOST_CALLED_SAME:.0%}."
    for trial in rewrites:
        if trial.verdict is Verdict.CHANGED:
            yield f"A false alarm: {trial}"
        elif trial.verdict is Verdict.BROKEN:
            yield f"A rewrite broke its model: {trial}"


def _row(group: str, trials: Sequence[Trial]) -> str:
    counted = _counted(trials)
    cells = [f"{_count(trials, verdict)} ({_share(trials, verdict):.0%})" for verdict in _COUNTED]
    return f"| {group} | {counted} | {' | '.join(cells)} | {len(trials) - counted} |"


def _count(trials: Sequence[Trial], verdict: Verdict) -> int:
    return sum(trial.verdict is verdict for trial in trials)


def _counted(trials: Sequence[Trial]) -> int:
    return len(trials) - _count(trials, Verdict.BROKEN)


def _share(trials: Sequence[Trial], verdict: Verdict) -> float:
    return _count(trials, verdict) / max(1, _counted(trials))
