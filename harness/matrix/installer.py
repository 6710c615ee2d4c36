"""The calls of uv."""

import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import uv

from harness.matrix import cache
from harness.matrix.mirrors import configured_mirror
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job
from harness.workers.processes import last_lines, run_to_end

_FINDING_UV = threading.Lock()
_CHECK_THE_NETWORK = "Check the version and the network. To use a mirror, set index-url in pip.conf, or PIP_INDEX_URL."


def create_environment(folder: Path, python_version: str, job: Job) -> None:
    """Make an empty virtual environment."""
    remedy = (
        f"A runtime needs Python {python_version}, which uv downloads if none is on the PATH. With no internet, "
        "install it from your system's packages or conda, or set UV_PYTHON_INSTALL_MIRROR. "
        "Or give an interpreter that has TensorFlow with --python."
    )
    run_step(_uv("venv", "--no-project", "--python", python_version, str(folder)), "Creating it", remedy, job)


def install(python: Path, requirements: Sequence[str], job: Job, options: Sequence[str] = ()) -> None:
    """Install `requirements` for an interpreter."""
    mirror = configured_mirror()
    command = _uv("pip", "install", "--python", str(python), *mirror.options, *options, "--", *requirements)
    run_step(command, "Installing its packages", _CHECK_THE_NETWORK, job, mirror.variables)


def build_wheel(python: Path, project: Path, folder: Path, step: str, job: Job, variables: Mapping[str, str]) -> None:
    """Build a project's wheel for an interpreter, into `folder`."""
    mirror = configured_mirror()
    command = _uv("build", "--wheel", "--python", str(python), *mirror.options, "--out-dir", str(folder), str(project))
    command.remove("--quiet")  # It would hide why the build backend failed.
    run_step(command, step, "Check that `pip install` works on it.", job, {**mirror.variables, **variables})


def resolve(
    requirements: Sequence[str],
    options: Sequence[str],
    job: Job,
    constraints: Sequence[str] = (),
    preferred: Sequence[str] = (),
    remedy: str = _CHECK_THE_NETWORK,
    overrides: Sequence[str] = (),
) -> list[str]:
    """Return a pin for each of `requirements` and of their dependencies.

    `preferred` pins are kept where they fit, and `overrides` take the place of whatever else names their packages.
    """
    contents = {"requirements": requirements, "constraints": constraints, "overrides": overrides, "pins": preferred}
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        files = {name: Path(scratch, f"{name}.txt") for name in contents}
        for name, lines in contents.items():
            files[name].write_text("\n".join(lines), encoding="utf-8")
        command = _uv("pip", "compile", str(files["requirements"]), "--no-header", "--no-annotate", *options)
        mirror = configured_mirror()
        command += [*mirror.options, "--output-file", str(files["pins"])]
        for name in ("constraints", "overrides"):
            if contents[name]:
                command += [f"--{name}", files[name].as_uri()]  # A path here would be split at its spaces.
        run_step(command, "Choosing its packages", remedy, job, mirror.variables)
        return files["pins"].read_text(encoding="utf-8").splitlines()


def run_step(
    command: Sequence[str], step: str, remedy: str, job: Job, variables: Mapping[str, str] | None = None
) -> None:
    """Run one step of a build, or raise an EnvironmentFailedError that names the step and ends with `remedy`."""
    cache.root().mkdir(parents=True, exist_ok=True)
    # In the cache, so that no project's uv settings apply.
    ended = run_to_end(command, job, cwd=cache.root(), variables={**os.environ, **(variables or {})})
    if ended.exit_code:
        raise EnvironmentFailedError(f"No environment. {step} failed:\n{last_lines(ended.output)}\n{remedy}")


def _uv(*arguments: str) -> list[str]:
    with _FINDING_UV:  # It reads sysconfig, whose first use is not safe from two threads before Python 3.12.
        return [uv.find_uv_bin(), "--quiet", "--color", "never", *arguments]
