"""The plots of a benchmark report, as SVG images."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.report import timings
from harness.report.wording import printable
from harness.results.model import Run, runtime_order

_Lines = Mapping[str, Mapping[Any, float]]
_SIZE = re.compile(r"(?<=[\[-])\d+(?=[\]-])")


def render(run: Run, history: Sequence[Run]) -> Iterator[tuple[str, str]]:
    """Each plot that there is data for, as its title and a data URL."""
    if not timings.measured(run):
        return
    yield "Time against the baseline", _ratios(run)
    by_size: dict[str, dict[int, float]] = defaultdict(dict)
    for result in timings.measured(run):
        if size := _SIZE.search(result.id):
            by_size[_SIZE.sub("N", result.id, count=1)][int(size[0])] = result.measures["candidate"]["seconds"]
    by_version: dict[str, dict[str, float]] = defaultdict(dict)
    by_run: dict[str, dict[str, float]] = defaultdict(dict)
    for name, found in timings.alike(run, history).items():
        for each, result in found:
            for role, side in zip(("baseline", "candidate"), timings.sides_of(each), strict=True):
                version = each.context.get(role, {}).get("tensorflow")
                if version and _code_of(side) == _code_of(timings.sides_of(run)[1]):
                    by_version[name][version] = result.measures[role]["seconds"]
            if timings.sides_of(each) == timings.sides_of(run):
                by_run[name][each.created[:19]] = result.measures["ratio"]
    plots: list[tuple[str, str, _Lines]] = [
        ("Across sizes", "the candidate's seconds", by_size),
        ("Across TF versions", "seconds", by_version),
        ("Over stored runs", "time ratio", by_run),
    ]
    for title, unit, lines in plots:
        if drawn := {name: points for name, points in lines.items() if len(points) > 1}:
            yield title, _lines(drawn, unit)


def _code_of(side: str) -> set[str]:
    """What a side runs, whatever it runs it on."""
    return {part for part in side.split(",") if part.startswith(("impl:", "git:"))} - {"impl:reference"}


def _axes(height: float) -> Any:
    from matplotlib.figure import Figure  # Slow to import.

    return Figure(figsize=(11, height), layout="constrained").subplots()


def _ratios(run: Run) -> str:
    results = timings.measured(run)[::-1]
    axes = _axes(1 + 0.25 * len(results))
    for place, result in enumerate(results):
        colour = {"faster": "#14632f", "slower": "#a3160c"}.get(result.status, "#5c6570")
        axes.plot([result.measures["low"], result.measures["high"]], [place, place], color=colour)
        axes.plot(result.measures["ratio"], place, "o", color=colour)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(results)), [_label(result.id) for result in results])
    ratios = [1, *(result.measures["ratio"] for result in results)]
    axes.set(xscale="log", xlim=(min(ratios) / 2, max(ratios) * 2), xlabel="the candidate's time over the baseline's")
    return _url(axes)


def _lines(lines: _Lines, unit: str) -> str:
    axes = _axes(max(4, 0.22 * len(lines)))
    ticks = sorted({tick for points in lines.values() for tick in points}, key=lambda tick: runtime_order(str(tick)))
    is_numeric = isinstance(ticks[0], int)
    for index, (name, points) in enumerate(lines.items()):
        own = [tick for tick in ticks if tick in points]
        axes.plot(
            own if is_numeric else list(map(ticks.index, own)),
            [points[tick] for tick in own],
            marker="os^D"[index // 10 % 4],
            label=_label(name),
        )
    if not is_numeric:
        axes.set_xticks(range(len(ticks)), map(_label, ticks), rotation=20)
    axes.set(yscale="log", ylabel=unit, xscale="log" if is_numeric else "linear")
    axes.figure.legend(loc="outside right upper", fontsize="small")
    return _url(axes)


def _label(text: str) -> str:
    return printable(text.rpartition("::")[2]).encode("ascii", "replace").decode().replace("$", r"\$")[:70]


def _url(axes: Any) -> str:
    image = io.BytesIO()
    axes.figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
