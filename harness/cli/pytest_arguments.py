"""What follows `--` in a command that runs cases, and how that changes the run."""

import argparse
import contextlib
import dataclasses
import sys
from collections.abc import Sequence

from harness.cli import options, progress
from harness.conformance import last_failures
from harness.conformance.plan import Plan
from harness.matrix.targets import Target
from harness.results.errors import BadInputError
from harness.workers.jobs import DONE, Scheduler

_LAST_FAILED = ("--lf", "--last-failed")


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pytest", nargs=argparse.REMAINDER, metavar="-- ARG...", help="for pytest, such as -x, --lf or --pdb"
    )


def applied(plan: Plan, arguments: argparse.Namespace, targets: Sequence[Target]) -> Plan:
    """Return `plan` with the arguments for pytest."""
    if not arguments.pytest:
        return plan
    separator, *words = arguments.pytest
    if separator != "--":
        raise BadInputError(f"{separator} is not an option. Give a folder with --suites, and pytest's own after `--`.")
    failing: set[str] = set()
    if any(word in _LAST_FAILED for word in words):
        failing = {name for target in targets for name in last_failures.load(plan.suites, target.name)}
    return dataclasses.replace(
        plan,
        pytest_arguments=tuple(word for word in words if word not in _LAST_FAILED),
        last_failures=frozenset(failing),
        pytest_output=2 if arguments.json else 1,
    )


def scheduler(plan: Plan, jobs: int | None) -> Scheduler:
    """Return the scheduler for `--jobs`. A user's tests may share files and state, so by default they run in turn."""
    if plan.shows_pytest:
        return Scheduler(jobs or 1, lambda: contextlib.nullcontext(_show_stage))
    return progress.scheduler(jobs or (options.JOBS if plan.is_isolated else 1))


def _show_stage(name: str, state: str) -> None:
    """pytest counts the cases itself, and a live table would write over the debugger."""
    if not state[0].isdigit() and state != DONE:
        print(f"{name}: {state}", file=sys.stderr, flush=True)
