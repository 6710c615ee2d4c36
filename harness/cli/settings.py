"""`[tool.tfharness]` in a project's pyproject.toml: the options that its commands would otherwise repeat."""

import argparse
import difflib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.bundled import bundled_suites
from harness.cli import options
from harness.conformance.layout import expectations_file
from harness.results.errors import BadInputError
from harness.results.files import read_text
from harness.results.schema import check_schema

SCHEMA = 1
_FILE_NAME = "pyproject.toml"


@dataclass(frozen=True)
class Settings:
    """A project's settings. Those that it leaves out are empty. Paths are whole, but for those among packages."""

    tf: Sequence[str] = ()
    packages: Sequence[str] = ()
    packages_alone: Sequence[str] = ()
    suites: Path = field(default_factory=bundled_suites)
    benchmarks: Sequence[Path] = ()
    jobs: int | None = None
    timeout: float | None = None
    least_effect: float | None = None
    budget: float | None = None
    file: Path = Path(_FILE_NAME)

    @property
    def last_runtime(self) -> str:
        """The runtime of a command that takes only one, or nothing."""
        if not self.tf:
            return ""
        last = self.tf[-1].rpartition(",")[2].strip()
        return "newest" if last == "all" else last

    def defaults_for(self, command: str) -> dict[str, object]:
        """Return the defaults that it gives a command's options, by their names in the parsed arguments."""
        defaults: dict[str, dict[str, object]] = {
            "conformance": {"suites": self.suites, "jobs": self.jobs, "timeout": self.timeout},
            "record": {"suites": self.suites},
            "bench": {"tf": self.last_runtime, "least_effect": self.least_effect, "budget": self.budget},
            "bisect": {"suites": self.suites, "timeout": self.timeout, "least_effect": self.least_effect},
            "expectations": {"file": self.suites != bundled_suites() and expectations_file(self.suites)},
        }
        return {name: value for name, value in defaults.get(command, {}).items() if value}

    def complete(self, arguments: argparse.Namespace) -> None:
        """Add its packages to the parsed arguments, and its runtimes if nothing else names any."""
        if "extras" in arguments and (self.packages or self.packages_alone):
            from harness.matrix.extras import Extra  # Here, so that `inspect` does not wait for uv to load.

            try:
                own = [Extra.parse(text, self.file.parent) for text in self.packages]
                own += [Extra.parse_alone(text, self.file.parent) for text in self.packages_alone]
            except BadInputError as error:
                raise _mistake(self.file, str(error)) from None
            arguments.extras = list(dict.fromkeys([*own, *arguments.extras]))
        if self.tf and arguments.command in ("conformance", "check"):
            is_named = arguments.tf is not None or arguments.python or os.environ.get("HARNESS_TF")
            arguments.tf = arguments.tf if is_named else ",".join(self.tf)


def find() -> Settings:
    """Return the settings of the nearest pyproject.toml: in the current folder, or above it within its repository."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((folder for folder in folders if os.path.lexists(folder / ".git")), Path.cwd())
    for folder in folders[: folders.index(top) + 1]:
        if (folder / _FILE_NAME).is_file():
            return read(folder / _FILE_NAME)
    return Settings()


def read(file: Path) -> Settings:
    """Return the settings in a file, or raise a BadInputError that names the key at fault."""
    if "tfharness" not in read_text(file):  # Then a mistake in it is none of our business.
        return Settings()
    from harness.results.toml_files import read_document  # Here, so that no other project waits for tomlkit to load.

    tools = read_document(file).unwrap().get("tool")
    table = tools.get("tfharness", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise _mistake(file, "It must be one table.")
    check_schema({"schema": SCHEMA, **table}, SCHEMA, file, "a project's settings")
    table.pop("schema", None)

    def path(value: object) -> Path:
        return (file.parent / _text(value)).resolve()

    keys: dict[str, tuple[str, Callable[[Any], Any]]] = {
        "tf": ("tf", _list_of(_text)),
        "with": ("packages", _list_of(_text)),
        "with-no-deps": ("packages_alone", _list_of(_text)),
        "suites": ("suites", path),
        "benchmarks": ("benchmarks", _list_of(path)),
        "jobs": ("jobs", _number(options.count)),
        "timeout": ("timeout", _number(options.positive)),
        "least-effect": ("least_effect", _number(options.positive)),
        "budget": ("budget", _number(options.positive)),
    }
    values = {}
    for key, value in table.items():
        if key not in keys:
            raise _mistake(
                file, f"`{key}` is not a key. Use {' or '.join(difflib.get_close_matches(key, keys) or keys)}."
            )
        name, parse = keys[key]
        try:
            values[name] = parse(value)
        except argparse.ArgumentTypeError as error:
            raise _mistake(file, f"In `{key}`, {error}.") from None
    return Settings(**values, file=file)


def _mistake(file: Path, sentence: str) -> BadInputError:
    return BadInputError(f"[tool.tfharness] in {file}: {sentence}")


def _text(value: object) -> str:
    """A release is no number, since 2.20 would be 2.2."""
    if not isinstance(value, str) or not value.strip():
        raise argparse.ArgumentTypeError(f"{value!r} is not a word or a path in quotes")
    return value.strip()


def _number(parse: Callable[[str], float]) -> Callable[[object], float]:
    def parse_number(value: object) -> float:
        if type(value) not in (int, float):
            raise argparse.ArgumentTypeError(f"{value!r} is not a number")
        return parse(str(value))

    return parse_number


def _list_of(parse: Callable[[object], object]) -> Callable[[object], tuple[object, ...]]:
    """One item may stand for a list of it."""
    return lambda value: tuple(map(parse, value if isinstance(value, list) else [value]))
