"""Save the sweep's models with Keras 2, and score `inspect`, `check` and `repair` against what plain Keras 3 does.

examples:
  nox -s keras-files
  nox -s keras-files -- --resnet
  nox -s keras-files -- --tf 2.19 -k 'LSTM-*.h5'
"""

import argparse
import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.cli.main import main as tfharness
from harness.matrix.targets import select_targets
from harness.workers.jobs import Job
from maintenance import task
from maintenance.warm_workers import reusing_workers

_WRITER = "2.15"
_LEAST_SHARE_MOVED = 0.9
_CLAIMS = {"ok": "ok", "differs": "differs", "breaks": "breaks", "load_failed": "breaks", "run_failed": "breaks"}
_MOST_TIMES_AS_LONG = 3

# One batch sets the statistics of its normalization, without which random weights give one answer to everything.
_WRITE_RESNET = """
import sys, tensorflow as tf
model = tf.keras.applications.ResNet50(weights=None)
for layer in model.layers:
    layer.momentum = 0.0
model(tf.random.normal([2, 224, 224, 3]), training=True)
model.save(sys.argv[1])
"""
_LOAD_AND_CALL = """
import sys, tensorflow as tf
tf.keras.models.load_model(sys.argv[1]).predict(tf.ones([1, 224, 224, 3]))
"""


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="2.22", metavar="VERSION", help="the release to move to (default: 2.22)")
    parser.add_argument("-k", dest="pattern", default="*", metavar="PATTERN", help="only the files with such a name")
    parser.add_argument("--resnet", action="store_true", help="instead, time the repair of ResNet-50")
    arguments = parser.parse_args()
    if arguments.resnet:
        return _time_a_repair(arguments.tf)
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch, reusing_workers():
        folder = Path(scratch)
        _plain_keras(_WRITER, "write", folder, arguments.pattern)
        truth = json.loads(_plain_keras(arguments.tf, "load", folder, "*.*"))
        for name, outcome in json.loads(_plain_keras(_WRITER, "load", folder, "*.*")).items():
            if outcome == "differs":
                print(f"{name} is left out, since Keras 2 itself reads it as another model.")
                del truth[name]
        results: dict[str, dict[str, Any]] = {"inspect": {}, "check": {}, "repair": {}}
        for name in truth:
            file = str(folder / name)
            results["inspect"][name] = _result(arguments.tf, folder, "inspect", file)
            results["check"][name] = _result(arguments.tf, folder, "check", file, "--allow-code", "--jobs", "1")
            results["repair"][name] = _result(
                arguments.tf, folder, "repair", file, f"{file}.copy.keras", "--allow-code"
            )
        copies = json.loads(_plain_keras(arguments.tf, "load", folder, "*.copy.keras"))
    print(f"{len(truth)} files on {arguments.tf}, by what plain Keras does: {dict(Counter(truth.values()))}")
    false_passes = sum(_score(command, results[command], truth) for command in ("inspect", "check"))
    wrong_copies = _score_repairs(results["repair"], copies)
    return int(bool(false_passes or wrong_copies or len(copies) < _LEAST_SHARE_MOVED * len(truth)))


def _time_a_repair(release: str) -> int:
    """Print the time of `repair` beside that of loading and calling the file under each Keras, in three rounds."""
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        file = f"{scratch}/resnet.h5"
        _python(_WRITER, "-c", _WRITE_RESNET, file)
        ratios = []
        for round_number in range(3):
            command = [
                sys.executable,
                "-m",
                "harness",
                "repair",
                file,
                f"{scratch}/{round_number}.keras",
                "--tf",
                release,
            ]
            start = os.times()
            for each in (_WRITER, release):
                _python(each, "-c", _LOAD_AND_CALL, file)
            middle = os.times()
            subprocess.run([*command, "--out", f"{scratch}/report"], check=True, capture_output=True)
            plain, repair = _seconds(start, middle), _seconds(middle, os.times())
            ratios.append(repair[0] / plain[0])
            print(
                "Loading and calling: {:.1f} s ({:.1f} s of CPU). Repair: {:.1f} s ({:.1f} s).".format(*plain, *repair)
            )
    print(f"Median ratio of wall times: {statistics.median(ratios):.1f}")
    return int(statistics.median(ratios) > _MOST_TIMES_AS_LONG)


def _seconds(start: os.times_result, end: os.times_result) -> tuple[float, float]:
    """Return the wall time, and the CPU time of the processes that ended meanwhile."""
    return (
        end.elapsed - start.elapsed,
        end.children_user + end.children_system - start.children_user - start.children_system,
    )


def _plain_keras(release: str, action: str, folder: Path, pattern: str) -> str:
    return _python(release, "-m", "suites.keras_exports.all_files", action, str(folder), pattern)


def _python(release: str, *words: str) -> str:
    """Run a runtime's Python, and return what it prints."""
    (target,) = select_targets(release, pythons=[])
    environment = target.prepare(Job())
    command, variables = [str(environment.python), *words], {**os.environ, **environment.variables()}
    return subprocess.run(command, cwd=task.ROOT, env=variables, check=True, capture_output=True, text=True).stdout


def _result(release: str, folder: Path, *words: str) -> dict[str, Any]:
    """Return a command's one result on the release, or that about a file which never got there."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        tfharness([*words, "--tf", release, "--json", "--out", str(folder / "report")])
    results: list[dict[str, Any]] = json.loads(printed.getvalue())["results"]
    return next(result for result in results if result.get("runtime", "") in (release, ""))


def _score(command: str, results: Mapping[str, dict[str, Any]], truth: Mapping[str, str]) -> int:
    """Print each file of which a command says something else, and return how many of those it called `ok`."""
    others = {name: result for name, result in results.items() if _CLAIMS.get(result["status"]) != truth[name]}
    print(f"{command} agrees on {len(results) - len(others)} of {len(results)}. The others:")
    for name, result in others.items():
        print(f"    {name}: {truth[name]}, and it says {result['status']}. {_gist(result)}")
    return sum(result["status"] == "ok" for result in others.values())


def _score_repairs(results: Mapping[str, dict[str, Any]], copies: Mapping[str, str]) -> int:
    """Print each file that was not moved, and each copy that is wrong. Return the count of those."""
    wrong = {name: outcome for name, outcome in copies.items() if outcome != "ok"}
    print(f"repair moves {len(copies)} of {len(results)}, and {len(wrong)} of them wrongly. The others:")
    for name, result in results.items():
        if result["status"] != "repaired":
            print(f"    {name}: {result['status']}. {_gist(result)}")
    for name, outcome in wrong.items():
        print(f"    {name}: WRONG, since it {outcome}")
    return len(wrong)


def _gist(result: Mapping[str, Any]) -> str:
    findings = [finding for finding in result.get("findings", []) if finding["kind"] != "nothing_written"]
    messages = [finding.get("message", "") for finding in findings] or [result["detail"]]
    return " ".join(messages)[:240]


if __name__ == "__main__":
    task.run(main, __doc__)
