"""Say whether a new SavedModel would break the clients of an old one. This runs both models' code.

example: tfharness diff models/ranker/6 models/ranker/7
"""

import argparse
import tempfile
from pathlib import Path

from harness.cli import models, options, output
from harness.cli.jobs import run_jobs
from harness.matrix.targets import select_targets
from harness.models import diffing, reading, requests
from harness.models.running import Runner, Trial
from harness.models.specs import specs_of
from harness.models.trials import Refusal, refusal_to_write, trials_for
from harness.results.errors import BadInputError
from harness.results.model import Result, Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    options.add_targets(parser, "the newest")
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    tf = "newest" if arguments.tf is None and not arguments.python else arguments.tf
    target, *others = select_targets(tf, arguments.python, needs_tools=False)
    if others:
        raise BadInputError("A diff runs both models on one runtime. Name only one.")
    output.check_destination(arguments)
    old, new = reading.read(arguments.old), reading.read(arguments.new)
    given = requests.fitted(old, requests.read(arguments.inputs)) if arguments.inputs else {}
    findings = list(diffing.interface(old, new))
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        pairs = []
        for before in trials_for(old, given, Path(scratch), arguments.allow_writes):
            after = _counterpart(before, new, arguments.allow_writes) if isinstance(before, Trial) else before
            if isinstance(before, Trial) and isinstance(after, Trial):
                pairs.append((before, after))
            elif isinstance(after, tuple):
                findings.append((f"values of {after[0]}", *after[1:]))
        runner = Runner(target, [trial for pair in pairs for trial in pair], arguments.timeout)
        finished = run_jobs({target.name: runner.run}, 1)
    findings += [finding for pair in pairs for finding in diffing.answers(*pair, runner)]
    results = [
        Result(what, target.name, status, detail, case=what, model=new.given) for what, status, detail in findings
    ]
    run = Run("diff", [*runner.problems, *results])
    output.publish(run, arguments)
    return run.strict_exit_code(arguments.strict) if finished else output.INTERRUPTED


def _counterpart(before: Trial, new: reading.Model, allow_writes: bool) -> Trial | Refusal | None:
    """The same requests for NEW, under its names. None if its inputs are too unlike, which is reported already."""
    if before.signature not in new.graph.signatures:
        return None
    specs = [specs_of(model.graph.signatures[before.signature].inputs) for model in (before.model, new)]
    names = diffing.pairing(*specs)
    if len(names) != len(specs[0]) or len(names) != len(specs[1]):
        return None
    if refusal := None if allow_writes else refusal_to_write(new, before.signature):
        return refusal
    groups = [[{names[name]: value for name, value in request.items()} for request in group] for group in before.groups]
    return Trial(new, before.signature, groups, before.is_given, before.file.with_suffix(".new"))
