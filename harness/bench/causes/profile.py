"""What the profilers find in one round, as plain data. Counts and times are those of all its calls together."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

ROOT = "the timed call"

_ENTERS_TENSORFLOW = re.compile(
    r"^quick_execute \(tensorflow/|/gen_\w+\.py\)$|compat/c_api\.py\)$"
    r"|(_call_tf_sessionrun|__call__) \(tensorflow/python/client/session\.py\)$"
)


@dataclass
class Calls:
    """Some calls of a function. `own_seconds` has what is built in or compiled, and no other Python function."""

    count: float = 0.0
    seconds: float = 0.0
    own_seconds: float = 0.0


@dataclass
class Function:
    """All the calls of one Python function, and those that it made of each other."""

    calls: Calls = field(default_factory=Calls)
    callees: dict[str, Calls] = field(default_factory=dict)


class Op(NamedTuple):
    """A node of a graph, or an eager op."""

    type: str
    node: str


CallProfile: TypeAlias = dict[str, Function]
"""The functions by their names, such as `dumps (json/__init__.py)`, which are the same on both sides."""

OpProfile: TypeAlias = dict[Op, float]
"""The seconds in each op, on all threads, without those in the ops that it ran."""


def enters_tensorflow(function: str) -> bool:
    """Return whether a function's own time is that of TensorFlow's runtime and its ops."""
    return bool(_ENTERS_TENSORFLOW.search(function))


def total_seconds(profile: CallProfile) -> float:
    """Return the time of the whole round."""
    return sum(function.calls.own_seconds for function in profile.values())
