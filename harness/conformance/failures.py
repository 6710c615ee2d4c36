"""The words for a failed case: the error, where it came from and its causes, with no path of this machine."""

import filecmp
import functools
import glob
import linecache
import os
import re
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TypeAlias

import pytest

from harness.compare.mismatch_error import MismatchError
from harness.findings import Finding, Json
from harness.results.model import WRONG_RESULT
from harness.results.secrets import without_credentials

Error: TypeAlias = pytest.ExceptionInfo[BaseException]

_MACHINERY = re.compile(r"/(_pytest|pluggy|hypothesis|importlib)/|/harness/conformance/outcomes|^<|__autograph_gen")
_FOLDER_OF_PACKAGES = r"(?:site-packages|[\w.]+-with-[0-9a-f]{10}|lib/python[\d.]+(?!\S*/site-packages))"
_PATH_TO_A_LIBRARY = re.compile(rf"(?<![^\s\"'(])[./][^\s\"']*/{_FOLDER_OF_PACKAGES}/")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_MODULES_THAT_COMPARE = (
    "harness.compare.",
    "numpy.testing.",
    "unittest.",
    "absl.testing.",
    "tensorflow.python.framework.test_util.",
    "contextlib.",  # Some of those are wrapped in its decorators.
)
_LONGEST = 4000
_LONGEST_OUTPUT = 2000
_INNER_FRAMES = 4
_MOST_CAUSES = 4


@dataclass(frozen=True)
class _Frame:
    """A place in a traceback. One that `is_users` is in the suites or in the project around them."""

    path: Path
    line: int
    function: str
    is_users: bool


@dataclass(frozen=True)
class Failures:
    """Describes the errors of the cases in `suites`, which a path calls `label`. The project is in `cwd`."""

    suites: Path
    label: str
    cwd: Path
    implementations: Sequence[str] = ()

    def describe(self, error: Error) -> str:
        """Return the error and its frames, and then the same of each of its causes."""
        parts = [self._describe_one(error)]
        for link, cause in list(_causes(error.value, {id(error.value)}))[-_MOST_CAUSES:]:
            if cause.__traceback__:
                parts.append(f"{link}: {self._describe_one(pytest.ExceptionInfo.from_exception(cause))}")
            else:
                parts.append(f"{link}: {self.shortened(f'{type(cause).__name__}: {cause}')}")
        return "\n".join(parts)

    def findings(self, error: Error) -> list[Finding]:
        """Return the finding for a failed check of the case's own. That of `assert_matches` has the values."""
        if not self._is_own_check(error):
            return []
        if not isinstance(error.value, MismatchError):
            return [WRONG_RESULT.at()]
        place, actual, expected = error.value.first.sample()
        pin = error.value.pin
        stored: Json = {"text": pin.text, "rtol": pin.tolerance.rtol, "atol": pin.tolerance.atol}
        return [WRONG_RESULT.at(place=place, actual=actual, expected=expected, pin=stored)]

    def source_line(self, error: Error) -> str:
        """Return the innermost line of the user's that the error came through, with its place."""
        for frame in reversed(self._frames(error)):
            if frame.is_users and (text := linecache.getline(str(frame.path), frame.line).strip()):
                return without_credentials(self.shortened(f"Line {frame.line} of {frame.path.name}: {text}"))
        return ""

    def printed(self, sections: Sequence[tuple[str, str]]) -> list[str]:
        """Return the end of each thing that pytest captured, under pytest's title for it."""
        notes = []
        for title, text in sections:
            text = without_credentials(self.without_paths(text.rstrip()))
            if len(text) > _LONGEST_OUTPUT:
                text = f"[...]{text[-_LONGEST_OUTPUT:]}"
            notes.append(f"{title}:\n{textwrap.indent(text, '  ')}")
        return notes

    def shortened(self, text: str) -> str:
        """Return `text` without paths, and without its middle if it is long."""
        text = self.without_paths(text)  # Before the cut, which could fall inside a path.
        if len(text) > _LONGEST:  # TensorFlow puts the cause last, after a stack of its own.
            return f"{text[: _LONGEST // 2]}\n[...]\n{text[-_LONGEST // 2 :]}"
        return text

    def without_paths(self, text: str) -> str:
        """Return `text` with no colour codes, and with this machine's folders left out or named."""
        folders = {
            Path(tempfile.gettempdir()): "$TMPDIR/",
            self.cwd: "",
            Path(__file__).parents[1]: "harness/",
            self.suites: self.label,
        }
        for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
            if folder != folder.parent:
                text = re.sub(rf"{re.escape(str(folder))}/(?![^\s\"']*{_FOLDER_OF_PACKAGES}/)", folders[folder], text)
        return _COLOUR_CODE.sub("", _PATH_TO_A_LIBRARY.sub("", text))

    def _describe_one(self, error: Error) -> str:
        message = error.exconly().strip()
        if isinstance(error.value, MismatchError):  # Expectations match it by the name that pytest gives any assertion.
            message = f"AssertionError: {error.value}"
        elif isinstance(error.value, SyntaxError):  # Python would put its place first.
            message = f"{error.typename}: {error.value.msg}"
        frames = self._frames(error)
        users = [frame for frame in frames if frame.is_users] or frames[:1]
        chosen = {*users[:1], *users[-_INNER_FRAMES:], *frames[-_INNER_FRAMES:]}
        shown = [frame for frame in dict.fromkeys(frames) if frame in chosen]
        places = [self.without_paths(f"  at {frame.path}:{frame.line} in {frame.function}") for frame in shown]
        return "\n".join([self.shortened(message), *places])

    def _frames(self, error: Error) -> list[_Frame]:
        places = [
            (Path(entry.path), entry.lineno + 1, entry.name)
            for entry in error.traceback
            if not entry.ishidden(error) and not _MACHINERY.search(str(entry.path))
        ]
        if isinstance(error.value, SyntaxError) and error.value.filename:
            places = [place for place in places if place[0].name != "ast.py"]
            places.append((Path(error.value.filename), error.value.lineno or 1, "<module>"))
        frames = []
        for path, line, function in places:
            path = _source_of(path, self.cwd)
            frames.append(_Frame(path, line, function, _is_in(path, self.suites) or _is_in(path, self.cwd)))
        return frames

    def _is_own_check(self, error: Error) -> bool:
        """Return whether a comparison of the case's failed, or a `pytest.raises` saw no error.

        A library may raise AssertionError too, so what counts is who raised it or asked for the comparison.
        """
        if isinstance(error.value, pytest.fail.Exception):
            return True
        if not isinstance(error.value, AssertionError):
            return False
        for entry in reversed(error.traceback):
            module = f"{entry.frame.f_globals.get('__name__')}."
            is_a_fixture_that_compares = module == "harness.conformance.plugin." and entry.name == "check"
            if not module.startswith(_MODULES_THAT_COMPARE) and not is_a_fixture_that_compares:
                is_under_test = module.startswith(tuple(f"{name}." for name in self.implementations))
                return _is_in(Path(entry.path), self.suites) and not is_under_test
        return False


@functools.cache
def _source_of(path: Path, project: Path) -> Path:
    """Return the project's own file that an installed one is a copy of, or else `path`."""
    installed = _PATH_TO_A_LIBRARY.sub("", str(path))
    if installed == str(path) or not path.is_file():
        return path
    for source in (project / installed, *project.glob(f"*/{glob.escape(installed)}")):
        if os.path.isfile(source) and filecmp.cmp(source, path, shallow=False):  # noqa: PTH113  (It never raises.)
            return source
    return path


def _is_in(file: Path, folder: Path) -> bool:
    """A folder may hold a virtual environment or the cache, whose packages are not its own."""
    return file.is_relative_to(folder) and not re.search(_FOLDER_OF_PACKAGES, str(file.relative_to(folder)))


def give_each_frame_a_line(error: BaseException) -> None:
    """Mend the tracebacks of an error and its causes, with a function's first line wherever a frame has none.

    A signal's handler can raise at an instruction that belongs to no line, and pytest cannot report such a frame.
    """
    for each in (error, *(cause for _, cause in _causes(error, {id(error)}))):
        outer, entry = None, each.__traceback__
        while entry:
            if not entry.tb_lineno:
                entry = TracebackType(
                    entry.tb_next, entry.tb_frame, entry.tb_lasti, entry.tb_frame.f_code.co_firstlineno
                )
                if outer:
                    outer.tb_next = entry
                else:
                    each.__traceback__ = entry
            outer, entry = entry, entry.tb_next


def _causes(error: BaseException, seen: set[int]) -> Iterator[tuple[str, BaseException]]:
    """Yield the errors behind `error`, nearest first, each with the words that introduce it."""
    links = [("In its group", member) for member in getattr(error, "exceptions", ())]
    if error.__cause__:
        links.append(("Caused by", error.__cause__))
    elif error.__context__ and not error.__suppress_context__:
        links.append(("While handling", error.__context__))
    for link, cause in links:
        if isinstance(cause, BaseException) and id(cause) not in seen:
            seen.add(id(cause))
            yield link, cause
            yield from _causes(cause, seen)
