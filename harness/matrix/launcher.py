"""The first code of `tfharness run`, run by path in a Python that has nothing of ours installed.

usage: launcher.py KERAS SCRIPT [ARG...]
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder, whose files would shadow the standard library's.

import importlib
import importlib.machinery
import importlib.util
import runpy
from pathlib import Path
from typing import NoReturn

_NO_ENVIRONMENT = 3


def _stop(message: str) -> NoReturn:
    print(f"tfharness: {sys.executable} {message}", file=sys.stderr)
    raise SystemExit(_NO_ENVIRONMENT)


def _main(keras: str, script: str, *arguments: str) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        _stop("is older than Python 3.10. Give a newer one with --python.")
    if not importlib.util.find_spec("tensorflow"):
        _stop("has no TensorFlow. Install it there, or give another interpreter with --python.")
    runpy.run_path(str(Path(__file__).with_name("worker_main.py")))["import_harness"]()
    try:
        importlib.import_module("harness.compat.keras").select_keras(int(keras))
    except LookupError as error:
        _stop(str(error))
    importlib.import_module("harness.reference").install()

    folder = str(Path(script).resolve().parent)
    if importlib.machinery.PathFinder.find_spec("harness", [folder]):  # The script's own. Ours is loaded by now.
        for name in [name for name in sys.modules if name.partition(".")[0] == "harness"]:
            del sys.modules[name]
    sys.path.insert(0, folder)
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _main(*sys.argv[1:])
