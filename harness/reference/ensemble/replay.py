"""`adanet.replay`: repeating a search whose winners are known."""

from collections.abc import Sequence
from dataclasses import dataclass

__all__ = ["Config"]


@dataclass(frozen=True)
class Config:
    """The winners of a search that is to be repeated.

    Args:
        best_ensemble_indices: The index of each round's winner. From the second round on, 0 is the previous ensemble.
    """

    best_ensemble_indices: Sequence[int] | None = None

    def get_best_ensemble_index(self, iteration_number: int) -> int | None:
        """Return the index of the winner of round `iteration_number`, or None if the list ends before it."""
        indices = self.best_ensemble_indices or ()
        if iteration_number >= len(indices):
            return None
        return int(indices[iteration_number])
