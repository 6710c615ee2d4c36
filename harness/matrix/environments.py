"""Building and reusing the environments of runtimes."""

import contextlib
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import uv

from harness.matrix.jobs import Job
from harness.matrix.processes import last_lines, run_to_end
from harness.matrix.runtimes import Runtime
from harness.results.errors import EnvironmentFailedError

_READY = "harness-ready"
_FINDING_UV = threading.Lock()
# Importing compiles just the modules that a worker uses, a fraction of those installed, and proves that they load.
_WARM_UP = """
import importlib, importlib.util, pytest, hypothesis.strategies, tensorflow as tf
for name in ("keras", "tf_keras", "tensorflow_estimator"):
    if importlib.util.find_spec(name):
        importlib.import_module(name)
tf.function(lambda x: x + 1)(1)
"""


@dataclass(frozen=True)
class Environment:
    """An interpreter that has TensorFlow, and a folder of tools to put after its own packages."""

    python: Path
    tools: Path | None = None


@dataclass(frozen=True)
class Builder:
    """Builds in the cache. `announce` is told what is going on, and `cancelled` stops it."""

    announce: Callable[[str], None]
    cancelled: threading.Event

    def environment(self, runtime: Runtime) -> Environment:
        folder = cache_folder(runtime.name, runtime.python, *runtime.requirements, *runtime.without_dependencies)
        python = folder / "bin" / "python"
        with self._building(folder, proof=python) as needed:
            if needed:
                self.announce("installing")
                remedy = f"Install Python {runtime.python}, or give your own interpreter with --python."
                self._run(_uv("venv", "--no-project", "--python", runtime.python, str(folder)), "Creating it", remedy)
                self._install(python, *runtime.requirements)
                if runtime.without_dependencies:
                    self._install(python, "--no-deps", *runtime.without_dependencies)
                self.announce("compiling")
                remedy = "Check that this machine can run that TensorFlow build."
                self._run([str(python), "-I", "-c", _WARM_UP], "Importing TensorFlow", remedy)
        return Environment(python)

    def tools(self, python: Path, abi: str, requirements: list[str]) -> Path:
        """A folder that holds `requirements` for `python`, whose own environment is left alone."""
        folder = cache_folder("tools", abi, *requirements)
        with self._building(folder, proof=folder) as needed:
            if needed:
                self.announce("installing tools")
                self._install(python, "--compile-bytecode", "--target", str(folder), *requirements)
        return folder

    @contextlib.contextmanager
    def _building(self, folder: Path, proof: Path) -> Iterator[bool]:
        """Hold `folder`'s lock, and say whether to build. A folder counts only once its marker is written."""
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with self._locked(folder):
                needed = not ((folder / _READY).exists() and proof.exists())
                if needed:
                    shutil.rmtree(folder, ignore_errors=True)
                yield needed
                if needed:
                    (folder / _READY).touch()
        except OSError as error:
            raise EnvironmentFailedError(
                f"Cannot build in {folder.parent}: {error.strerror}. Set HARNESS_CACHE to a folder with room."
            ) from None

    def _locked(self, folder: Path) -> contextlib.AbstractContextManager[object]:
        lock = filelock.FileLock(f"{folder}.lock")
        while True:
            Job(cancelled=self.cancelled).check_cancelled()
            try:
                return lock.acquire(timeout=0.2)
            except filelock.Timeout:
                self.announce("waiting for another build")

    def _install(self, python: Path, *arguments: str) -> None:
        remedy = "Check the version and the network; set UV_DEFAULT_INDEX to use a mirror."
        self._run(_uv("pip", "install", "--python", str(python), *arguments), "Installing its packages", remedy)

    def _run(self, command: list[str], step: str, remedy: str) -> None:
        # In the cache, so that no project's uv settings apply.
        ended = run_to_end(command, Job(cancelled=self.cancelled), cwd=_cache_root())
        if ended.exit_code:
            raise EnvironmentFailedError(f"No environment. {step} failed:\n{last_lines(ended.output)}\n{remedy}")


def _uv(*arguments: str) -> list[str]:
    with _FINDING_UV:  # It reads sysconfig, whose first use is not safe from two threads before Python 3.12.
        return [uv.find_uv_bin(), "--quiet", "--color", "never", *arguments]


def _cache_root() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("HARNESS_CACHE") or shared / "tf-export-harness").expanduser().absolute()


def cache_folder(name: str, *contents: str) -> Path:
    """A folder named after what it holds, so that a changed pin gets a new one."""
    return _cache_root() / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:10]}"
