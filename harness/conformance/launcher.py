"""How the workers of a plan start: in the working tree, or in the revision that the plan names."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.conformance import revisions
from harness.conformance.messages import Request
from harness.conformance.plan import Plan
from harness.conformance.revisions import Revision
from harness.workers.environment import Environment
from harness.workers.worker_process import Launch


@dataclass(frozen=True)
class Launcher:
    """A plan, with the `revision` of a user's code or the `reference` of ours if it names a commit."""

    plan: Plan
    revision: Revision | None = None
    reference: Path | None = None

    def launch_in(self, environment: Environment) -> Launch:
        """Return how to start a worker in a runtime's environment."""
        plan, cwd, origins = self.plan, None, None
        if self.revision:
            plan = dataclasses.replace(plan, suites=self.revision.moved(plan.suites))
            cwd = self.revision.moved(Path.cwd())
            environment = self.revision.importing_from_it(environment)
            origins = self.revision.origins(environment)
        return Launch(
            environment,
            "harness.conformance.worker",
            Request(plan, origins, self.reference),
            cwd,
            runs_users_tests=not plan.is_isolated,
            output=plan.pytest_output if plan.shows_pytest else None,
        )


@contextlib.contextmanager
def launcher_for(plan: Plan) -> Iterator[Launcher]:
    """Give the launcher of a plan. The files of its revision are deleted on leaving."""
    if not plan.commit:
        yield Launcher(plan)
    elif plan.is_isolated:
        with revisions.reference_at(plan.commit) as reference:
            yield Launcher(plan, reference=reference)
    else:
        with revisions.under_todays_tests(plan.commit, [plan.suites]) as revision:
            yield Launcher(plan, revision)
