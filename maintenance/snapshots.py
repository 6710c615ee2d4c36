"""Store what each runtime knows, for `inspect`.

example: nox -s snapshots -- --tf 2.22
"""

import argparse
import functools
import gzip
from collections.abc import Sequence

from harness.cli import options, progress
from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.portability import protos, snapshot
from harness.portability.settings import WITH_ONEDNN, WITHOUT_ONEDNN
from harness.results.errors import BadInputError
from harness.results.files import write_bytes
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.worker_process import START_SECONDS, Launch, start_worker
from maintenance import task

_WORKER = "maintenance.snapshot_worker"


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="all", metavar="LIST", help="releases of the matrix (default: all)")
    chosen = runtimes.select(parser.parse_args().tf)
    if unlisted := [runtime.name for runtime in chosen if runtime not in runtimes.listed()]:
        raise BadInputError(f"{unlisted[0]} is not in the matrix. Add it with `nox -s add-release`.")
    take(chosen, newest=runtimes.listed()[-1])
    return 0


def take(chosen: Sequence[runtimes.Runtime], newest: runtimes.Runtime) -> None:
    """Store the snapshots of `chosen`. The protos' descriptors come from `newest`, which knows the most fields."""
    jobs = {runtime.name: functools.partial(_take, runtime, runtime == newest) for runtime in chosen}
    progress.scheduler(options.JOBS).run(jobs)


def _take(runtime: runtimes.Runtime, is_newest: bool, job: Job) -> None:
    python = build_runtime(runtime, job)
    without_onednn = Environment(python, tools=task.ROOT, overrides=WITHOUT_ONEDNN)
    with start_worker(Launch(without_onednn, _WORKER), job) as worker:
        refused_settings = worker.receive(list, START_SECONDS)
    with_onednn = Environment(python, tools=task.ROOT, overrides=WITH_ONEDNN)
    with start_worker(Launch(with_onednn, _WORKER, refused_settings), job) as worker:
        stored_snapshot = worker.receive(bytes, START_SECONDS)
        descriptors = worker.receive(bytes, START_SECONDS)
    write_bytes(snapshot.path_of(runtime.name), stored_snapshot)
    if is_newest:
        write_bytes(protos.DESCRIPTORS, gzip.compress(descriptors, mtime=0))


if __name__ == "__main__":
    task.run(main, __doc__)
