"""Which versions of a package can be had. uv has no command for that, so pip is asked."""

import os
import subprocess
import sys

from packaging.version import Version

from harness.matrix.mirrors import UV_INDEX_VARIABLES
from harness.results.errors import EnvironmentFailedError
from harness.workers.processes import last_lines

_LIST = "Available versions: "


def versions_of(package: str, python: str, with_prereleases: bool) -> list[Version]:
    """Return the versions that the index has for a version of Python, without those that were yanked."""
    command = [sys.executable, "-I", "-m", "pip", "index", "versions", "--no-input", "--python-version", python]
    if with_prereleases:
        command.append("--pre")
    variables = {name: value for name, value in os.environ.items() if name != "PIP_QUIET"}
    if uv_index := next(filter(None, map(os.environ.get, UV_INDEX_VARIABLES)), None):
        variables["PIP_INDEX_URL"] = uv_index
    command += ["--verbose", package]  # Or else `quiet` in pip.conf would mute it.
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", env=variables)
    for line in ended.stdout.splitlines():
        if line.startswith(_LIST):
            return [Version(text) for text in line.removeprefix(_LIST).split(", ")]
    raise EnvironmentFailedError(
        f"The versions of {package} cannot be listed:\n{last_lines(ended.stderr, 2)}\nCheck the name and the network."
    )
