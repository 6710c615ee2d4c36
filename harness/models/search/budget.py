"""How many requests a signature gets, from what one costs."""

import math
from dataclasses import dataclass

from harness.models.inputs.generate import LARGEST_BATCH, MOST_ELEMENTS_IN_A_BATCH
from harness.models.inputs.request import Outputs, Request, size_of

_SECONDS = 4.0  # Of CPU time, for all the probes of one run.
_FEWEST_ROWS, _MOST_ROWS = 4, 1024
_MOST_ELEMENTS = 8_000_000  # In all the probes and their answers, which are kept until they are compared.
_ROWS_IN_THE_SMALLEST_BATCH = 2


@dataclass(frozen=True)
class Budget:
    """`rows` is about how many examples may be sent, and `batch` how many of them in one request."""

    rows: int
    batch: int

    @classmethod
    def of(cls, request: Request, answer: Outputs, seconds: float) -> "Budget":
        """Return the budget for a model that takes so long over one example.

        It moves in steps of four, so that a model gets the same requests on most runs and most machines.
        """
        elements = max(1, size_of(request) + size_of(answer))
        affordable = min(_SECONDS / max(seconds, 1e-6), _MOST_ELEMENTS / elements, _MOST_ROWS)
        rows = 4 ** int(math.log2(max(affordable, _FEWEST_ROWS)) / 2)
        batch = min(rows // 4, LARGEST_BATCH, MOST_ELEMENTS_IN_A_BATCH // elements)
        return cls(rows, max(batch, _ROWS_IN_THE_SMALLEST_BATCH))
