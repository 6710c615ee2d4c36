"""How to make one generated request."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from harness.compat.types import Array

USUAL_LENGTH = 8


@dataclass(frozen=True)
class Recipe:
    """The same recipe gives the same request. Fields are named by their labels.

    Attributes:
        batch: The size of an unknown first axis.
        length: The size of any other unknown axis.
        is_conservative: Whether to keep to the values that most models take: ids of 1, and floats between 0 and 1.
        lengths: Takes the place of `length`, for some inputs.
        seed: Chooses among the requests that the rest allows.
        scale: A factor for the floats that are drawn.
        padding: The share of each sequence, at its end or if negative at its start, that holds only zeros.
        padded: The one field that has that padding, if not all do.
        fixed: The values of some fields, which are repeated to fill them.
        mixed: For some fields, the values that take the place of about half of those drawn.
        omitted: The features that a `tf.Example` lacks.
        redrawn: The one field that is drawn anew, while all others stay as they are.
    """

    batch: int = 1
    length: int = USUAL_LENGTH
    is_conservative: bool = False
    lengths: Mapping[str, int] = field(default_factory=dict)
    seed: int = 0
    scale: float = 1.0
    padding: float = 0.0
    padded: str = ""
    fixed: Mapping[str, Array] = field(default_factory=dict)
    mixed: Mapping[str, Sequence[Array]] = field(default_factory=dict)
    omitted: Set[str] = frozenset()
    redrawn: str = ""

    def length_of(self, name: str) -> int:
        """Return the size of an input's unknown axes after the first."""
        return self.lengths.get(name, self.length)
