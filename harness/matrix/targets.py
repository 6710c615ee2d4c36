"""Where a command's work runs: runtimes of the matrix, and users' own interpreters."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.matrix import runtimes
from harness.matrix.environments import Builder, Environment
from harness.matrix.jobs import Job
from harness.matrix.processes import last_lines
from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError, EnvironmentFailedError

_PROBE = """
import sys
del sys.path[0]
import importlib.metadata, importlib.util, json, re, sysconfig
found = {(d.metadata["Name"] or "").lower().replace("_", "-"): d.version for d in importlib.metadata.distributions()}
builds = [v for n, v in found.items() if re.fullmatch("(tensorflow|tf-nightly)(-cpu|-gpu|-macos|-rocm)?", n)]
if not builds and importlib.util.find_spec("tensorflow"):
    builds = [__import__("tensorflow").__version__]
print(json.dumps({
    "python": "%d.%d" % sys.version_info[:2],
    "abi": sysconfig.get_config_var("SOABI"),
    "tensorflow": builds[0] if builds else None,
    "packages": list(found),
}))
"""


@dataclass(frozen=True)
class Target:
    """`flags` select it again on a command line; `prepare` builds whatever it needs."""

    name: str
    flags: tuple[str, ...]
    prepare: Callable[[Job | Builder], Environment]


def select_targets(tf: str | None, pythons: Sequence[str], needs_tools: bool = True) -> list[Target]:
    """With neither option: HARNESS_TF, or else the default runtimes."""
    if os.name != "posix":
        raise EnvironmentFailedError("Workers cannot run on Windows. Use WSL, Linux or macOS.")
    if tf is None and not pythons:
        tf = os.environ.get("HARNESS_TF") or None
    targets = [managed(runtime) for runtime in runtimes.select(tf)] if tf is not None or not pythons else []
    for python in pythons:
        targets.append(own(python, taken=[target.name for target in targets], needs_tools=needs_tools))
    return targets


def find_interpreter(given: str) -> Path:
    found = shutil.which(Path(given).expanduser() if given.startswith("~") else given)
    if found is None:
        raise BadInputError(f"--python {given} is not a program. Give an interpreter, such as .venv/bin/python.")
    return Path(found).absolute()  # Not resolved: a virtual environment's interpreter is a link out of it.


def managed(runtime: runtimes.Runtime) -> Target:
    return Target(
        runtime.name, ("--tf", runtime.name), lambda job: Builder(job.announce, job.cancelled).environment(runtime)
    )


def own(given: str, taken: Sequence[str] = (), needs_tensorflow: bool = True, needs_tools: bool = True) -> Target:
    python = find_interpreter(given)
    facts = _probe(python, given)
    name = release_of(facts["tensorflow"]) if facts["tensorflow"] else "python"
    if name in taken:
        name = f"{name}+python{len(taken)}"

    def prepare(job: Job | Builder) -> Environment:
        builder = Builder(job.announce, job.cancelled)
        oldest = runtimes.listed()[0].name
        if needs_tensorflow and not facts["tensorflow"]:
            raise EnvironmentFailedError(f"{given} has no TensorFlow. Install it there, or use --tf.")
        if needs_tensorflow and not (
            Condition.parse(f">={oldest}").holds(facts["tensorflow"])
            and Condition.parse(">=3.10").holds(facts["python"])
        ):
            raise EnvironmentFailedError(
                f"{given} has TF {facts['tensorflow']} on Python {facts['python']}. "
                f"Use TF {oldest} or later, on Python 3.10 or later."
            )
        lacking = [pin for pin in runtimes.tools() if needs_tools and pin.split("==")[0] not in facts["packages"]]
        return Environment(python, builder.tools(python, str(facts["abi"]), lacking) if lacking else None)

    return Target(name, ("--python", given), prepare)


def _probe(python: Path, given: str) -> dict[str, Any]:
    output = ""
    try:
        done = subprocess.run([python, "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        output = last_lines(done.stderr.decode(errors="replace"), 1)
        return dict(json.loads(done.stdout.splitlines()[-1]))
    except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired):
        raise BadInputError(f"--python {given} did not answer as Python 3.10 or later does. {output}".strip()) from None
