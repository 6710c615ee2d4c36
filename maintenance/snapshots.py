"""Store what each runtime knows, for `inspect`.

example: nox -s snapshots -- --tf 2.22
"""

import argparse
import base64
import functools
import gzip
import threading
from collections.abc import Callable, Sequence

from harness.cli import options
from harness.cli.jobs import run_jobs
from harness.matrix import runtimes
from harness.matrix.environments import Builder, Environment
from harness.matrix.workers import start_worker
from harness.portability import protos, snapshot
from harness.results.errors import BadInputError
from harness.results.files import write_bytes
from maintenance import task

_SECONDS = 300.0


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="all", metavar="LIST", help="releases of the matrix (default: all)")
    chosen = runtimes.select(parser.parse_args().tf)
    if unlisted := [runtime.name for runtime in chosen if runtime not in runtimes.listed()]:
        raise BadInputError(f"{unlisted[0]} is not in the matrix. Add it with `nox -s add-release`.")
    take(chosen, newest=runtimes.listed()[-1])
    return 0


def take(chosen: Sequence[runtimes.Runtime], newest: runtimes.Runtime) -> None:
    """The descriptors of the protos come from the newest runtime, which knows the most fields."""
    run_jobs({each.name: functools.partial(_take, each, each == newest) for each in chosen}, options.JOBS)


def _take(
    runtime: runtimes.Runtime, is_newest: bool, announce: Callable[[str], None], cancelled: threading.Event
) -> None:
    environment = Environment(Builder(announce, cancelled).environment(runtime).python, tools=task.ROOT)
    with start_worker(environment, "maintenance.snapshot_worker", {}, cancelled) as worker:
        event = worker.receive(_SECONDS)
    write_bytes(snapshot.path_of(runtime.name), snapshot.dumps(event["snapshot"]))
    if is_newest:
        write_bytes(protos.DESCRIPTORS, gzip.compress(base64.b64decode(event["descriptors"]), mtime=0))
    announce("done")


if __name__ == "__main__":
    task.run(main, __doc__)
