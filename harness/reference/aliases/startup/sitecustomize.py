"""Run by Python at the start of each child of a process that has called `install()`.

It calls `install()` there too, when the child first imports TensorFlow or what is built on it. A child that never
does pays nothing, and need not have TensorFlow.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import runpy
import sys
from pathlib import Path
from types import ModuleType

_HERE = Path(__file__).parent
_PACKAGE = _HERE.parents[2]
_TRIGGERS = ("tensorflow", "tensorflow_estimator", "adanet", "keras", "tf_keras")


class _InstallOnImport:
    """The finder and the loader of the first of the triggers to be imported."""

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        if name not in _TRIGGERS or not importlib.machinery.PathFinder.find_spec("tensorflow"):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name)
        if spec is None and name in ("keras", "tf_keras"):
            return None
        spec = spec or importlib.machinery.ModuleSpec(name, None)
        spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        """Leave it to Python."""

    def exec_module(self, placeholder: ModuleType) -> None:
        """Python gives the importer whatever `sys.modules` holds under the name when this returns."""
        del sys.modules[placeholder.__name__]
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            _install()
        importlib.import_module(placeholder.__name__)


def _install() -> None:
    if "harness.reference" in sys.modules:  # The child imports the reference by itself, and may be in the midst of it.
        return
    programs_own = _forget_harness()
    spec = importlib.util.spec_from_file_location("harness", _PACKAGE / "__init__.py")
    assert spec is not None
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    if keras := os.environ.get("HARNESS_KERAS"):
        importlib.import_module("harness.compat.keras").select_keras(int(keras))
    importlib.import_module("harness.reference").install()

    on_the_path = importlib.machinery.PathFinder.find_spec("harness")
    if on_the_path and on_the_path.origin != spec.origin:  # The program has a package of that name, and keeps it.
        _forget_harness()
        sys.modules.update(programs_own)


def _forget_harness() -> "dict[str, ModuleType]":
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "harness"}


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if Path(folder) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.origin:
        runpy.run_path(spec.origin, run_name="sitecustomize")


if sys.version_info >= (3, 10):  # noqa: UP036  A child may be any Python.
    sys.meta_path.insert(0, _InstallOnImport())
_run_the_one_that_this_hides()
