"""Finding the code that a case runs against."""

import importlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import pytest

from harness.conformance import upstream
from harness.results.errors import BadInputError
from harness.results.model import BUILT_IN

SYSTEMS = ("ensemble", "estimator", "finalizers", "keras_conversion", "serialization")

System: TypeAlias = Any
"""A module or a namespace with the names that one package of `harness.reference` has."""


@dataclass(frozen=True)
class _ForeignSystem:
    """A system of someone else's, in which a missing name makes the case unsupported."""

    _label: str
    _names: System

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if not hasattr(self._names, name):
            pytest.skip(f"{self._label} has no {name}")
        return getattr(self._names, name)


def load_system(implementation: str, system: str, keras: int | None = None) -> System:
    """Return one of SYSTEMS from `reference`, `upstream` or a user's module. `keras` is the case's major version."""
    if implementation == "reference":
        return importlib.import_module(f"harness.reference.{system}")
    if implementation == "upstream":
        return _ForeignSystem("upstream", upstream.load(system, keras))
    return _ForeignSystem(implementation, _users_system(implementation, system))


def check_importable(implementation: str) -> None:
    """Raise BadInputError if a user's module, or one of its systems, fails at import."""
    if implementation in BUILT_IN:
        return
    try:
        for system in SYSTEMS:
            _users_system(implementation, system)
    except (Exception, SystemExit) as error:
        raise BadInputError(
            f"--impl {implementation} cannot be imported: {type(error).__name__}: {error}. "
            "Fix it, or add its dependencies with --with."
        ) from None


def _users_system(name: str, system: str) -> System:
    """Return `name.system`, as an attribute or a submodule; or else `name` itself."""
    module = importlib.import_module(name)
    if hasattr(module, system):
        return getattr(module, system)
    try:
        return importlib.import_module(f"{name}.{system}")
    except ModuleNotFoundError as error:
        if error.name != f"{name}.{system}":
            raise
        return module
