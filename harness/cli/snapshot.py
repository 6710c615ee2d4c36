"""Store what each runtime knows, for `inspect`. For maintainers, after a change to the matrix.

example: tfharness snapshot --tf all
"""

import argparse
import base64
import gzip
import json
import threading
from collections.abc import Callable
from functools import partial

from harness.cli import options, output
from harness.cli.jobs import run_jobs
from harness.matrix import runtimes
from harness.matrix.environments import Builder
from harness.matrix.processes import CancelledError
from harness.matrix.workers import WorkerLostError, start_worker
from harness.portability import snapshot
from harness.results.errors import BadInputError, HarnessError
from harness.results.files import write_bytes
from harness.results.model import Result, Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tf", default="all", metavar="LIST", help="releases of the matrix (default: all)")
    options.add_workers(parser)
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    results: list[Result] = []
    if unlisted := [each.name for each in runtimes.select(arguments.tf) if each not in runtimes.listed()]:
        raise BadInputError(f"{unlisted[0]} is not in the matrix. Add it there first.")
    jobs = {each.name: partial(_take, each, arguments.timeout, results) for each in runtimes.select(arguments.tf)}
    finished = run_jobs(jobs, arguments.jobs)
    run = Run("snapshot", results)
    output.show(run, arguments)
    return run.exit_code if finished else output.INTERRUPTED


def _take(
    runtime: runtimes.Runtime,
    timeout: float,
    results: list[Result],
    announce: Callable[[str], None],
    cancelled: threading.Event,
) -> None:
    try:
        environment = Builder(announce, cancelled).environment(runtime)
        with start_worker(environment, "harness.models.snapshot_worker", {}, cancelled) as worker:
            event = worker.receive(timeout)
        content = json.dumps(event["snapshot"], sort_keys=True, separators=(",", ":")).encode()
        write_bytes(snapshot.path_of(runtime.name), gzip.compress(content, mtime=0))
        if runtime == runtimes.listed()[-1]:
            write_bytes(snapshot.DESCRIPTORS, gzip.compress(base64.b64decode(event["descriptors"]), mtime=0))
        results.append(Result("snapshot", runtime.name, "passed", case="snapshot"))
    except (HarnessError, WorkerLostError, CancelledError) as error:
        results.append(Result("snapshot", runtime.name, "environment_failed", str(error) or "Interrupted."))
    announce("done")
