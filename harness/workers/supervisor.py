"""The one supervisor: it starts workers, blames any fault on the item in hand, and starts others for the rest."""

import contextlib
from collections import deque
from collections.abc import Sequence
from typing import Protocol, TypeVar

from harness.results.errors import CancelledError
from harness.results.faults import Fault
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, Worker, start_worker

Item = TypeVar("Item")


class Work(Protocol[Item]):
    """Items that workers do one at a time, such as cases, benchmarks or signatures. It keeps its own results."""

    @property
    def waiting(self) -> deque[Item]:
        """The items that are still to do. `greet` and `handle` may add to it."""

    def launches(self) -> Sequence[Launch]:
        """Return the workers that an item needs: one, or the two sides of a comparison."""

    def greet(self, workers: Sequence[Worker]) -> None:
        """Hear the first messages of workers that have just started."""

    def handle(self, item: Item, workers: Sequence[Worker]) -> None:
        """Have the workers do `item`, and keep its outcome."""

    def blame(self, item: Item, fault: Fault) -> None:
        """Keep `fault` as the outcome of `item`, whose `handle` raised."""


def supervise(work: Work[Item], job: Job) -> None:
    """See every item of `work` through. A crash, a hang or an error of our own costs only the item in hand.

    Raises:
        CancelledError: The user stopped the command.
        Exception: Whatever keeps the workers from starting. `faults.stopped_by` makes a result of it.
    """
    _work_until_a_fault(work, job)
    while work.waiting:
        _work_until_a_fault(work, job)


def _work_until_a_fault(work: Work[Item], job: Job) -> None:
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(start_worker(launch, job)) for launch in work.launches()]
        work.greet(workers)
        while work.waiting:
            item = work.waiting.popleft()
            try:
                work.handle(item, workers)
            except CancelledError:
                raise
            except Exception as error:
                work.blame(item, Fault.of(error))
                return  # The workers may be dead, or in the middle of the item.
