"""A benchmark's trend, laid out for a small SVG."""

import math
from dataclasses import dataclass

from harness.results.history import Trend

WIDTH, HEIGHT = 420, 64
_PADDING = 6
_LEAST_REACH = math.log(1.25)  # On an axis that fitted the points, a drift of 1% would look like a climb.


@dataclass(frozen=True)
class TrendPlot:
    """Coordinates in the SVG. The axis is of logarithms, and has the first commit's time in its middle.

    Attributes:
        top: The ratio at the top of the axis.
        places: Those of the trend's points.
        band: The outline of their intervals.
    """

    top: float
    places: list[tuple[float, float]]
    band: list[tuple[float, float]]

    @classmethod
    def of(cls, trend: Trend) -> "TrendPlot":
        """Return the plot of a trend."""
        points = trend.points
        reach = max(_LEAST_REACH, *(1.1 * abs(math.log(point.ratio)) for point in points))

        def place(number: int, ratio: float) -> tuple[float, float]:
            across = number / (len(points) - 1)
            up = min(max(math.log(ratio) / reach, -1), 1)
            return round(_PADDING + across * (WIDTH - 2 * _PADDING), 1), round(HEIGHT / 2 * (1 - up), 1)

        highs = [place(number, point.high) for number, point in enumerate(points)]
        lows = [place(number, point.low) for number, point in enumerate(points)]
        return cls(
            math.exp(reach), [place(number, point.ratio) for number, point in enumerate(points)], highs + lows[::-1]
        )
