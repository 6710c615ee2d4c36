"""How far a benchmark's process pairs scatter, told from its own pairs and from those of the benchmarks beside it.

Four pairs say little of their own variance. If they happen to agree, a chance difference looks like a change; and to
allow for that, an interval must be several times as wide as the noise.
"""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_LENT_DEGREES = 8
_LEAST_BENCHMARKS = 4
_LEAST_PAIRS = 4


class Noise(NamedTuple):
    """The variance of one pair's log ratio, and the degrees of freedom of that estimate."""

    variance: float
    degrees: float


def typical_variance(log_ratios_of_each: Iterable[Sequence[float]]) -> float:
    """Return the variance of the median benchmark, or 0 if there are too few to tell."""
    from scipy import special  # Slow to import.

    variances = []
    for log_ratios in log_ratios_of_each:
        if len(log_ratios) >= _LEAST_PAIRS:
            degrees = len(log_ratios) - 1
            median_shortfall = float(special.chdtri(degrees, 0.5)) / degrees  # Most estimates lie below the truth.
            variances.append(statistics.variance(log_ratios) / median_shortfall)
    if len(variances) < _LEAST_BENCHMARKS:
        return 0.0
    return statistics.median(variances)


def noise_of(log_ratios: Sequence[float], typical: float) -> Noise:
    """Return the noise of two or more pairs, in a run whose typical variance is known, or else 0.

    A benchmark that seems quieter than is typical is moved toward that. One that is noisier keeps its own variance, and
    the others vouch for it the less, the noisier it is.
    """
    own = Noise(statistics.variance(log_ratios), len(log_ratios) - 1)
    if not typical:
        return own
    if own.variance > typical:
        return Noise(own.variance, own.degrees + _LENT_DEGREES * typical / own.variance)
    degrees = own.degrees + _LENT_DEGREES
    return Noise((own.degrees * own.variance + _LENT_DEGREES * typical) / degrees, degrees)
