"""cProfile's figures as a CallProfile, inside a worker."""

import cProfile
import functools
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from harness.bench.causes.profile import ROOT, CallProfile, Calls, Function

_Answer = TypeVar("_Answer")


def new_profiler() -> cProfile.Profile:
    """Return a profiler that counts a built-in, such as `time.sleep`, as part of the function that calls it."""
    return cProfile.Profile(builtins=False)


def under(profiler: cProfile.Profile, target: Callable[..., _Answer]) -> Callable[..., _Answer]:
    """Return a function that calls `target` under `profiler`."""
    return functools.partial(profiler.runcall, _timed_call, target)


def _timed_call(target: Callable[..., _Answer], /, *args: object, **kwargs: object) -> _Answer:
    return target(*args, **kwargs)


def read(profiler: cProfile.Profile) -> CallProfile:
    """Return what a profiler has seen."""
    profile: CallProfile = defaultdict(Function)
    for entry in profiler.getstats():
        function = profile[_name_of(entry.code)]
        _add(function.calls, entry)
        for callee in entry.calls or ():
            _add(function.callees.setdefault(_name_of(callee.code), Calls()), callee)
    _hang_orphans_on_the_root(profile)
    return dict(profile)


def _add(calls: Calls, entry: Any) -> None:
    calls.count += entry.callcount
    calls.seconds += entry.totaltime
    calls.own_seconds += entry.inlinetime


def _hang_orphans_on_the_root(profile: CallProfile) -> None:
    """After a pause, cProfile has forgotten the stack, and the next calls have no caller."""
    orphans = {name: function.calls.count for name, function in profile.items() if name != ROOT}
    for function in profile.values():
        for name, calls in function.callees.items():
            orphans[name] = orphans.get(name, 0) - calls.count
    for name, count in orphans.items():
        if count > 0:
            every_call = profile[name].calls
            calls = profile[ROOT].callees.setdefault(name, Calls())
            calls.count += count
            calls.seconds += every_call.seconds * count / every_call.count
            calls.own_seconds += every_call.own_seconds * count / every_call.count


def _name_of(code: CodeType | str) -> str:
    if isinstance(code, str):
        return code
    if code is _timed_call.__code__:
        return ROOT
    return f"{getattr(code, 'co_qualname', code.co_name)} ({_portable_path(code.co_filename)})"


@functools.cache
def _portable_path(filename: str) -> str:
    """Return a file's path as it is imported, which is the same in any environment or checkout."""
    path = Path(filename)
    folders = [Path(entry) for entry in sys.path if entry and path.is_relative_to(entry)]
    if not folders:
        return path.name
    relative = path.relative_to(max(folders, key=lambda folder: len(folder.parts))).as_posix()
    return re.sub(r"^tf_keras/", "keras/", relative)  # Keras 2 has that name from TF 2.16 on.
