"""The refusal of a module that upstream has and we do not."""

import importlib.abc
from collections.abc import Sequence


class OnlyOurs(importlib.abc.MetaPathFinder):
    """Keeps `import` from looking further for anything below `roots`. All of ours there is loaded already."""

    def __init__(self, roots: Sequence[str]) -> None:
        self._prefixes = tuple(f"{root}." for root in roots)

    def covers(self, name: str) -> bool:
        """Return whether a module is one of the roots, or is below one."""
        return f"{name}.".startswith(self._prefixes)

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        """Raise ModuleNotFoundError for a module that it covers."""
        if self.covers(fullname):
            raise ModuleNotFoundError(unknown_name(fullname))


def unknown_name(name: str) -> str:
    """Return the message for a private name of upstream's that we do not offer."""
    return (
        f"{name} is not offered by tf-export-harness, which stands in for Estimator and adanet here. "
        "Use a public name, or ask for this one to be added."
    )
