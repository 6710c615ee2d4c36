"""Seeing to it, in a worker, that the code under test is that of the revision which it is meant to run."""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.results.errors import BadInputError

_OURS = ("harness", "__main__", "__mp_main__")
_REMEDY = "Pass --with . to build and install each revision."


@dataclass
class Origins:
    """Where a revision's code may come from.

    Attributes:
        working_tree: The root of the user's own checkout, from which none may come.
        own: The folders of the revision's files and of its build.
        cache: Where runtimes and layers are kept. Like the interpreter, it may lie in the working tree.
        packages: By the name that imports it, the files of each package or module that the revision has.
    """

    commit: str
    working_tree: Path
    own: list[Path]
    cache: Path
    packages: dict[str, list[set[Path]]]
    _checked: set[str] = field(default_factory=set)

    def check(self) -> None:
        """Raise BadInputError if this process has imported other code in place of the revision's."""
        installed = [path.resolve() for path in (self.cache, Path(sys.prefix), Path(sys.base_prefix))]
        for name, file in self._new_modules():
            if any(map(file.is_relative_to, self.own)):
                continue
            if file.is_relative_to(self.working_tree) and not any(map(file.is_relative_to, installed)):
                source = f"{file.relative_to(self.working_tree)} in the working tree"
            elif self._is_a_copy(name, file):
                source = "a copy that is installed"
            else:
                continue
            raise BadInputError(f"git:{self.commit[:12]} imported {name} from {source}, and not from itself. {_REMEDY}")

    def _new_modules(self) -> Iterator[tuple[str, Path]]:
        for name in sorted(sys.modules.keys() - self._checked):
            file = inspect.getattr_static(sys.modules.get(name), "__file__", None)  # It wakes no lazy module.
            package = name.partition(".")[0]
            is_foreign = package not in _OURS and package not in sys.stdlib_module_names
            if is_foreign and isinstance(file, str) and Path(file).is_absolute():
                yield name, Path(file).resolve()
            self._checked.add(name)

    def _is_a_copy(self, name: str, file: Path) -> bool:
        """A name is not enough, since a folder of examples may be called `keras`. Most of the files must be there."""
        root = file.parent.parent if file.stem == "__init__" else file.parent
        for files in self.packages.get(name, []):
            if 2 * sum((root / each).exists() for each in files) > len(files):
                return True
        return False


def import_reference_from(folder: Path) -> None:
    """Have the packages in `folder` stand for those of `harness`. What has imported today's already keeps them."""
    harness = sys.modules["harness"]
    for package in folder.iterdir():
        vars(harness).pop(package.name, None)
        for name in list(sys.modules):
            if f"{name}.".startswith(f"harness.{package.name}."):
                del sys.modules[name]
    harness.__path__.insert(0, str(folder))
