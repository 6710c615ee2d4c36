"""Record what the ops of suites/ops give: on TF 2.15, and then on a later release for what 2.15 cannot run.

example: python -m maintenance.op_recordings --tf 2.15 kernel xla
"""

import argparse
import os
import subprocess

from harness.matrix.definition import matrix
from harness.matrix.layers import with_layers
from harness.matrix.targets import select_targets
from harness.workers.jobs import Job
from maintenance import task


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="2.15", metavar="LIST", help="releases, oldest first (default: 2.15)")
    parser.add_argument("paths", nargs="+", choices=["kernel", "xla", *matrix().layers])
    arguments = parser.parse_args()
    layers = [path for path in arguments.paths if path in matrix().layers]
    for target in select_targets(arguments.tf, pythons=[]):
        environment = with_layers(target.prepare(Job()), layers, Job())
        variables = {**os.environ, **environment.variables()}
        variables["PYTHONPATH"] = os.pathsep.join(map(str, environment.layers))
        command = [str(environment.python), "-m", "suites.ops.record", *arguments.paths]
        if code := subprocess.run(command, cwd=task.ROOT, env=variables, check=False).returncode:
            return code
    return 0


if __name__ == "__main__":
    task.run(main, __doc__)
