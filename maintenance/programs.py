"""Run programs that are built on published Estimator libraries, on upstream and on the reference.

example: nox -s programs -- --tf 2.22 -k tf_gan
"""

import argparse

import tomlkit

from harness.cli import options, output, progress
from harness.conformance.plan import Plan
from harness.conformance.recorder import record
from harness.conformance.run import run_suites
from harness.conformance.validation import check_keyword
from harness.matrix import runtimes
from harness.matrix.extras import Extra
from harness.matrix.runtimes import LAST_WITH_EVERY_UPSTREAM, Runtime
from harness.matrix.targets import Target, managed
from harness.results.errors import BadInputError
from maintenance import task

_PROGRAMS = task.ROOT / "suites" / "programs"


def main(parser: argparse.ArgumentParser) -> int:
    default = f"{LAST_WITH_EVERY_UPSTREAM},newest"
    parser.add_argument("--tf", default=default, metavar="LIST", help="2.15 or later (default: %(default)s)")
    parser.add_argument("--record", action="store_true", help="store what upstream gives, to compare the others with")
    options.add_keyword(parser)
    options.add_workers(parser)
    options.add_output(parser)
    parser.set_defaults(command="conformance")
    arguments = parser.parse_args()
    check_keyword(arguments.keyword)
    output.check_destination(arguments)
    scheduler = progress.scheduler(arguments.jobs)

    if arguments.record:
        plan = Plan(_PROGRAMS, ("upstream",), arguments.keyword, timeout=arguments.timeout, record=True)
        run, _ = record(plan, _with_the_libraries(runtimes.select(LAST_WITH_EVERY_UPSTREAM)[0]), scheduler)
    else:
        targets = [_with_the_libraries(runtime) for runtime in runtimes.select(arguments.tf)]
        run = run_suites(Plan(_PROGRAMS, keyword=arguments.keyword, timeout=arguments.timeout), targets, scheduler)
    return output.finish(run, arguments, scheduler)


def _with_the_libraries(runtime: Runtime) -> Target:
    packages = tomlkit.parse((_PROGRAMS / "packages.toml").read_text(encoding="utf-8")).unwrap()
    dependencies = [
        pin for releases, pins in packages["dependencies"].items() if runtime.meets(releases) for pin in pins
    ]
    if not dependencies:
        raise BadInputError(f"suites/programs/packages.toml has nothing for TF {runtime.name}. Use 2.15 or later.")
    return managed(runtime, [*map(Extra.parse, dependencies), *map(Extra.parse_alone, packages["libraries"])])


if __name__ == "__main__":
    task.run(main, __doc__)
