"""Functions that a graph spells as several ops, known by their values. No name in a graph says `hard_sigmoid`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness.compare.arrays import compare_arrays
from harness.compare.tolerance import Profile, tolerance_for
from harness.compat.types import Array
from harness.models.explain.matching import Trace

_erf = np.vectorize(math.erf, otypes=[float])
_MOST_STEPS = 24
_IDIOMS: dict[str, Callable[[Array], Array]] = {
    "hard_sigmoid as in Keras 2 (0.2 x + 0.5, clipped)": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "hard_sigmoid as in Keras 3 (x / 6 + 0.5, clipped)": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "the exact gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "the approximate gelu": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


class Idiom(NamedTuple):
    """A known function, and the step that holds its result."""

    name: str
    step: int


def recognise(trace: Trace, argument: int, first: int) -> Idiom | None:
    """Return the first step from `first` on that is one known function of `argument`, and no other."""
    given = trace.summaries[argument]
    if given.sample.dtype.kind != "f":
        return None
    with np.errstate(all="ignore"):
        expected = {name: function(given.sample.astype(float)) for name, function in _IDIOMS.items()}
    tolerance = tolerance_for(Profile.FORMULA, "float32")
    for step in range(first, min(first + _MOST_STEPS, len(trace.summaries))):
        result = trace.summaries[step]
        if result.form == given.form and trace.is_distinctive(step):
            fitting = [name for name in expected if not compare_arrays(result.sample, expected[name], tolerance)]
            if len(fitting) == 1:
                return Idiom(fitting[0], step)
    return None
