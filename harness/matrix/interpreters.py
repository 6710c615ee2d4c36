"""A user's own interpreter: finding it, and asking what it has."""

import json
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.results.errors import BadInputError
from harness.workers.processes import last_lines

TENSORFLOW_DISTRIBUTIONS = (
    *("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-rocm"),
    *("tensorflow-cpu-aws", "tensorflow-aarch64", "tensorflow-macos", "tensorflow-intel"),
    *("tf-nightly", "tf-nightly-cpu", "tf-nightly-gpu", "tf-nightly-macos", "tf-nightly-rocm"),
)
"""The packages that give `import tensorflow`."""

NIGHTLY_OF = {"keras": "keras-nightly", "tf-keras": "tf-keras-nightly"}
"""The packages whose nightly builds have another name."""

_PROBE_SECONDS = 120
# It reads metadata where it can, since importing TensorFlow takes seconds. Its arguments are the names above.
_PROBE = """
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.metadata, importlib.util, json, re, sysconfig

versions = {}
for distribution in importlib.metadata.distributions():
    name = re.sub("[-_.]+", "-", distribution.metadata["Name"] or "").lower()
    if name and distribution.version:
        versions.setdefault(name, distribution.version)
names = [name for name in sys.argv[1:] if name in versions]
builds = [versions[name] for name in names]
if not builds and importlib.util.find_spec("tensorflow"):
    builds = [importlib.import_module("tensorflow").__version__]
print(json.dumps({
    "version": "%d.%d.%d" % sys.version_info[:3],
    "abi": str(sysconfig.get_config_var("SOABI")),
    "tensorflow": next(iter(builds), None),
    "packages": versions,
    "tensorflow_requires": [text for name in names for text in importlib.metadata.requires(name) or ()],
}))
"""


@dataclass(frozen=True)
class Interpreter:
    """A Python, its release of TensorFlow if it has one, and the version of each package that it has."""

    path: Path
    version: str
    abi: str
    tensorflow: str | None
    packages: dict[str, str]
    tensorflow_requires: list[str] = field(default_factory=list)

    def versions(self) -> dict[str, str]:
        """Return the versions that results record of any environment."""
        versions = {"python": self.version, "tensorflow": self.tensorflow}
        versions |= {name: self.packages.get(name) for name in ("numpy", "protobuf")}
        return {name: version for name, version in versions.items() if version}

    def all_versions(self) -> dict[str, str]:
        """Return those and the version of every other package. A Keras is `keras2` or `keras3`, as in any result."""
        versions = {}
        for name, version in sorted(self.packages.items()):
            is_a_keras = name in (*NIGHTLY_OF, *NIGHTLY_OF.values())
            versions[f"keras{version[0]}" if is_a_keras else name] = version
        return versions | self.versions()

    def overrides(self) -> list[str]:
        """Return the overrides with which a package that requires TensorFlow or Keras takes them as they are here."""
        overrides = [left_out(name) for name, nightly in NIGHTLY_OF.items() if nightly in self.packages]
        if any(name.startswith("tf-nightly") for name in self.packages):
            overrides += [left_out(name) for name in TENSORFLOW_DISTRIBUTIONS]
        for requirement in map(Requirement, self.tensorflow_requires):
            version = self.packages.get(canonicalize_name(requirement.name))
            applies = not requirement.marker or requirement.marker.evaluate(self._markers())
            if applies and version and not requirement.specifier.contains(version, prereleases=True):
                overrides.append(f"{requirement.name}=={version}")
        return overrides

    def _markers(self) -> dict[str, str]:
        return {"python_version": self.version.rpartition(".")[0], "python_full_version": self.version, "extra": ""}


def left_out(package: str) -> str:
    """Return the override that takes a package out of a resolution."""
    return f'{package} ; sys_platform == "never"'


def find_interpreter(given: str) -> Path:
    """Return the absolute path of the program that `--python` names, or raise BadInputError."""
    command: str | Path = given
    if given.startswith("~"):
        command = Path(given).expanduser()
    path = shutil.which(command)
    if path is None:
        raise BadInputError(f"--python {given} is not a program. Give an interpreter, such as .venv/bin/python.")
    return Path(path).absolute()  # Not resolved: a virtual environment's interpreter is a link out of it.


def probe(given: str, isolated: bool = False) -> Interpreter:
    """Return what the interpreter that `--python` names says of itself, or raise BadInputError.

    If `isolated`, the packages on the user's PYTHONPATH do not count as its own.
    """
    path = find_interpreter(given)
    options = []
    if isolated:
        options.append("-I")
    complaint = ""
    try:
        ended = subprocess.run(
            [path, *options, "-c", _PROBE, *TENSORFLOW_DISTRIBUTIONS],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
        complaint = last_lines(ended.stderr.decode(errors="replace"), 1)
        return Interpreter(path, **json.loads(ended.stdout.splitlines()[-1]))
    except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired):
        message = f"--python {given} did not answer as Python 3.10 or later does. {complaint}"
        raise BadInputError(message.strip()) from None
