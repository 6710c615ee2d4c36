"""Add a TensorFlow release to the matrix, lock it, take its snapshot, run the suites on it, and report what changed.

example: nox -s add-release -- 2.23
"""

import argparse
import re

import tomlkit
from packaging.version import Version

from harness.cli import options
from harness.cli.main import main as tfharness
from harness.matrix import definition, installer, runtimes
from harness.matrix.versions import release_of
from harness.portability import snapshot
from harness.report import folder
from harness.results.errors import BadInputError
from harness.results.files import write_text
from harness.workers.jobs import Job
from maintenance import locks, snapshots, task, workflow

_BEFORE, _AFTER = folder.RUNS / "before-the-release", folder.RUNS / "with-the-release"


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("version", type=_version, help="a release, for its newest patch; or an exact version")
    parser.add_argument("--keras", metavar="VERSION", help="the Keras 3 to pin (default: the newest)")
    options.add_keyword(parser)
    arguments = parser.parse_args()
    previous, name = runtimes.listed()[-1], release_of(arguments.version)
    if Version(name) <= Version(previous.name):
        raise BadInputError(f"The matrix already goes to {previous.name}. Give a later release, or use --tf with it.")

    pins = _resolve(arguments.version, arguments.keras)
    runtime = runtimes.Runtime.pinned(name, pins)
    locks.write([runtime])
    snapshots.take([runtime], newest=runtime)  # First, so that the matrix gains no runtime that cannot be built.
    _add_to_matrix(name, pins)
    workflow.write()
    print(f"Added {name}: {', '.join(map(' '.join, pins.items()))}", *_op_changes(previous.name, name), sep="\n")

    codes = [
        tfharness(["conformance", "--full", "--tf", release, "-k", arguments.keyword, "--out", str(out)])
        for release, out in ((previous.name, _BEFORE), (name, _AFTER))
    ]
    print(f"\nFrom {previous.name} to {name}:")
    # A known failure that is new with this release counts as a break there, and is no reason to fail here.
    tfharness(["report", str(_AFTER), "--against", str(_BEFORE)])
    return max(codes)


def _version(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+(\.\d+(rc\d+)?)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2.23 or 2.23.0")
    return text


def _resolve(version: str, keras: str | None) -> dict[str, str]:
    """Return the exact versions of TensorFlow, tf-keras and Keras that go together."""
    release = release_of(version)
    if version == release:
        version = f"{release}.*"
    wanted = [f"tensorflow=={version}", f"tf-keras=={release}.*", f"keras=={keras or '3.*'}"]
    remedy = "Check that TensorFlow and its tf-keras are both published, and the network. Nothing was changed."
    pins = installer.resolve(wanted, ["--python-version", definition.matrix().python], Job(), remedy=remedy)
    versions = dict(pin.split("==") for pin in pins)
    return {package: versions[package] for package in ("tensorflow", "tf-keras", "keras")}


def _add_to_matrix(name: str, pins: dict[str, str]) -> None:
    document = tomlkit.parse(definition.FILE.read_text(encoding="utf-8"))
    entry = ", ".join(f'{package} = "{version}"' for package, version in pins.items())
    document.setdefault("runtimes")[name] = tomlkit.value(f"{{ {entry} }}")
    write_text(definition.FILE, tomlkit.dumps(document))
    definition.matrix.cache_clear()


def _op_changes(before: str, after: str) -> list[str]:
    old, new = snapshot.load(before).ops, snapshot.load(after).ops
    kinds = {
        "New ops": new.keys() - old.keys(),
        "Ops that are gone": old.keys() - new.keys(),
        "Ops with other attributes or CPU kernels": {op for op in old.keys() & new.keys() if old[op] != new[op]},
    }
    return [f"{kind}: {', '.join(sorted(ops)) or 'none'}" for kind, ops in kinds.items()]


if __name__ == "__main__":
    task.run(main, __doc__)
