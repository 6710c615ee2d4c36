"""What a mutation run prints, and the gates that it must pass."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from maintenance.mutation.drawing import affordable
from maintenance.mutation.reach import Reach
from maintenance.mutation.table import Fault
from maintenance.mutation.trials import Trial

_LEAST_SHARE = 0.95
_WIDEST_CODE = 100
_MISSING_ARGUMENT = re.compile(r"TypeError: \S+ missing \d+ required")


def of_branches(reach: Reach) -> Iterator[str]:
    """Yield the branches that no case takes, and the share of the others."""
    yield "Branches that no case takes:"
    for branch in reach.missed_branches:
        yield f"    {branch}"
    yield f"{_share(reach.branch_count - len(reach.missed_branches), reach.branch_count)} branches taken"


def of_tables(trials: Sequence[Trial]) -> Iterator[str]:
    """Yield the known survivors, and the share caught in each system."""
    for trial in trials:
        if trial.fault.survives:
            yield f"{trial.fault.id} is known to survive. {trial.fault.survives}"
    for system in sorted({trial.fault.system for trial in trials}):
        of_system = [trial for trial in trials if trial.fault.system == system]
        yield f"{system}: {_share(_caught(of_system), len(of_system))} faults caught"


def of_draw(trials: Sequence[Trial], reaching: Mapping[Fault, dict[str, float]], seed: int) -> Iterator[str]:
    """Yield each drawn fault with its fate, and the share caught of those whose trial shows something."""
    yield f"Faults drawn with --seed {seed}:"
    for trial in trials:
        fault = trial.fault
        yield f"    {fault.name}: {_fate(trial, reaching[fault])}"
        yield f"        - {textwrap.shorten(fault.old, _WIDEST_CODE)}"
        yield f"        + {textwrap.shorten(fault.new, _WIDEST_CODE)}"
    counted = [trial for trial in trials if not _why_not_counted(trial)]
    yield f"{_share(_caught(counted), len(counted))} drawn faults caught, and {len(trials) - len(counted)} not counted"


def problems(trials: Sequence[Trial], reach: Reach) -> Iterator[str]:
    """Yield each reason for which the run fails. `trials` are those of the tables."""
    for trial in trials:
        if trial.problem:
            yield f"{trial.fault.id}. {trial.problem}"
        elif trial.case and trial.fault.survives:
            yield f"{trial.fault.id} is caught by {trial.case}. Remove the reason why it survives."
        elif not trial.case and not trial.fault.survives:
            yield f"{trial.fault.id} survives. Add a case that catches it, or say why none can."
    if _caught(trials) < _LEAST_SHARE * len(trials):
        yield f"Fewer than {_LEAST_SHARE:.0%} of the faults are caught."
    if len(reach.missed_branches) > (1 - _LEAST_SHARE) * reach.branch_count:
        yield f"Fewer than {_LEAST_SHARE:.0%} of the branches are taken."


def _fate(trial: Trial, reaching: dict[str, float]) -> str:
    if reason := _why_not_counted(trial):
        return f"not counted. {reason}"
    if trial.case:
        return f"caught by {trial.case}"
    return f"SURVIVES {len(affordable(reaching))} of the {len(reaching)} cases that may reach it"


def _why_not_counted(trial: Trial) -> str:
    """A draw may drop an argument that has no default, which any run of the line would show."""
    if _MISSING_ARGUMENT.match(trial.error):
        return trial.error
    return trial.problem


def _caught(trials: Sequence[Trial]) -> int:
    return sum(bool(trial.case) for trial in trials)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"
