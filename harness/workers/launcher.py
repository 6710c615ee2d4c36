"""The first code of `tfharness run`, run by path in a Python that has nothing of ours installed.

usage: launcher.py KERAS LAYERS (SCRIPT | -m MODULE) [ARG...]
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder, whose files would shadow the standard library's.

import importlib
import importlib.machinery
import importlib.util
import os
import runpy
import site
from pathlib import Path
from typing import NoReturn

_BAD_INPUT = 2
_NO_ENVIRONMENT = 3


def _stop(message: str, exit_code: int) -> NoReturn:
    print(f"tfharness: {message}", file=sys.stderr)
    raise SystemExit(exit_code)


def _install_the_reference(keras: int) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        _stop(f"{sys.executable} is older than Python 3.10. Give a newer one with --python.", _NO_ENVIRONMENT)
    if not importlib.util.find_spec("tensorflow"):
        remedy = "Name a release with --tf, such as --tf newest, or another interpreter with --python."
        _stop(f"{sys.executable} has no TensorFlow. {remedy}", _NO_ENVIRONMENT)
    runpy.run_path(str(Path(__file__).with_name("worker_main.py")))["import_harness"]()
    try:
        importlib.import_module("harness.compat.keras").select_keras(keras)
    except LookupError as error:
        _stop(f"{sys.executable} {error}", _NO_ENVIRONMENT)
    os.environ["HARNESS_KERAS"] = str(keras)  # For the program's child processes.
    importlib.import_module("harness.reference").install()


def _import_first_from(folder: Path) -> None:
    """Put the program's folder on the path, as Python does. If it has a `harness`, ours gives up the name."""
    if importlib.machinery.PathFinder.find_spec("harness", [str(folder)]):
        for name in [name for name in sys.modules if name.partition(".")[0] == "harness"]:
            del sys.modules[name]
    sys.path.insert(0, str(folder))


def _run_module(module: str, *arguments: str) -> None:
    _import_first_from(Path.cwd())
    sys.argv = ["-m", *arguments]
    if not _can_be_run(module):
        _stop(f"There is no module {module} to run. Run from its folder, or install it with --with.", _BAD_INPUT)
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _can_be_run(module: str) -> bool:
    """Each package above it is looked for first, so that an error in importing one is the program's own."""
    parts = module.split(".")
    for length in range(1, len(parts) + 1):
        spec = importlib.util.find_spec(".".join(parts[:length]))
        if spec is None or spec.submodule_search_locations is None:
            return spec is not None and length == len(parts)
    return importlib.util.find_spec(f"{module}.__main__") is not None


def _run_script(script: str, *arguments: str) -> None:
    _import_first_from(Path(script).resolve().parent)
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


def _main(keras: str, layers: str, *program: str) -> None:
    for layer in filter(None, layers.split(os.pathsep)):
        site.addsitedir(layer)  # For its .pth files, which PYTHONPATH does not read.
    _install_the_reference(int(keras))
    if program[0] == "-m":
        _run_module(*program[1:])
    else:
        _run_script(*program)


if __name__ == "__main__":
    _main(*sys.argv[1:])
