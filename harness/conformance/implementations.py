"""Finding the code that a case runs against."""

import importlib
from dataclasses import dataclass
from typing import Any

import pytest

from harness.conformance import upstream
from harness.results.errors import BadInputError

SYSTEMS = ("ensemble", "estimator", "finalizers", "keras_conversion", "serialization")


@dataclass(frozen=True)
class Offered:
    """A system of someone else's, in which a missing name makes the case unsupported."""

    _label: str
    _names: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if not hasattr(self._names, name):
            pytest.skip(f"{self._label} has no {name}")
        return getattr(self._names, name)


def load_system(implementation: str, system: str, keras: int | None = None) -> Any:
    if implementation == "reference":
        return importlib.import_module(f"harness.reference.{system}")
    if implementation == "upstream":
        return Offered("upstream", upstream.load(system, keras))
    return Offered(implementation, _users_system(implementation, system))


def check_importable(implementation: str) -> None:
    if implementation in ("reference", "upstream"):
        return
    try:
        for system in SYSTEMS:
            _users_system(implementation, system)
    except (Exception, SystemExit) as error:
        raise BadInputError(
            f"--impl {implementation} cannot be imported: {type(error).__name__}: {error}. "
            "Mend it, or give an interpreter that has its dependencies with --python."
        ) from None


def _users_system(name: str, system: str) -> Any:
    """`name.system`, as an attribute or a submodule; or else `name` itself."""
    module = importlib.import_module(name)
    if hasattr(module, system):
        return getattr(module, system)
    try:
        return importlib.import_module(f"{name}.{system}")
    except ModuleNotFoundError as error:
        if error.name != f"{name}.{system}":
            raise
        return module
