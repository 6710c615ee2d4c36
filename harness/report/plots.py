"""The plots of a report, as SVG images."""

import base64
import dataclasses
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from harness.report import timings
from harness.report.wording import printable
from harness.results.model import Result, Run, runtime_order
from harness.results.status import Status
from harness.results.subject import Benchmark, Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Points: TypeAlias = dict[int | str, float]
_SIZE = re.compile(r"(?<=[\[-])\d+(?=[\]-])")
_COLOURS = {Status.FASTER: "#14632f", Status.SLOWER: "#a3160c"}
_GREY = "#5c6570"
_RED = _COLOURS[Status.SLOWER]
_EQUAL, _NOT_COMPARABLE = 1e-10, 1e3  # Where errors of 0 and of infinity are drawn, on an axis of logarithms.
_MOST_OPS_NAMED = 40


def render(run: Run, history: Sequence[Run]) -> Iterator[tuple[str, str]]:
    """Yield each plot that there is data for, as its title and a data URL."""
    if not timings.measured(run):
        return
    yield "Time against the baseline", _ratios(run)
    for title, unit, lines in (
        ("Across sizes", "the candidate's seconds", _seconds_by_size(run)),
        ("Across TF versions", "seconds", _seconds_by_version(run, history)),
    ):
        if long_enough := {name: points for name, points in lines.items() if len(points) > 1}:
            yield title, _lines(long_enough, unit)


def error_plot(result: Result) -> str:
    """Return the plot of the error along a graph that `explain` measured, as a data URL, or nothing."""
    points = result.measures.get("errors")
    if not points:
        return ""
    errors = [min(max(float(point["error"]), _EQUAL), _NOT_COMPARABLE) for point in points]
    axes = _axes(5)
    axes.plot(errors, color=_GREY, marker=".", linewidth=0.8)
    for place, point in enumerate(points):
        if point["is_first"]:
            axes.plot(place, errors[place], "o", color=_RED, label=f"first difference: {_op_label(point['node'])}")
            axes.axvline(place, color=_RED, linewidth=0.8, linestyle=":")
            axes.figure.legend(loc="outside upper left", frameon=False)
    axes.set(yscale="log", ylim=(_EQUAL / 5, _NOT_COMPARABLE * 5), ylabel="relative error")
    ticks = {_EQUAL: "equal", 1e-7: "1e-7", 1e-4: "1e-4", 1e-2: "1e-2", 1: "1", _NOT_COMPARABLE: "no match"}
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.minorticks_off()
    axes.grid(axis="y", linewidth=0.3)
    named = range(0, len(points), math.ceil(len(points) / _MOST_OPS_NAMED))
    labels = [_op_label(points[place]["node"]) for place in named]
    axes.set_xticks(named, labels, rotation=50, ha="right", rotation_mode="anchor", fontsize="x-small")
    axes.set(xlabel="ops, from the inputs to the output")
    return _url(axes)


def _op_label(path: str) -> str:
    """Return the end of an op's path: its layer and its name."""
    return _label("/".join(path.split("/")[-2:])[-40:])


def _seconds_by_size(run: Run) -> dict[Subject, _Points]:
    lines: dict[Subject, _Points] = defaultdict(dict)
    for result in timings.measured(run):
        if isinstance(subject := result.subject, Benchmark) and (size := _SIZE.search(subject.name)):
            of_any_size = dataclasses.replace(subject, name=_SIZE.sub("N", subject.name, count=1))
            lines[of_any_size][int(size[0])] = result.measures["candidate"]["seconds"]
    return lines


def _seconds_by_version(run: Run, history: Sequence[Run]) -> dict[Subject, _Points]:
    """Return the times of the candidate's code, on whichever side of a stored run it was."""
    candidates_code = _code_of(timings.sides_of(run)[1])
    lines: dict[Subject, _Points] = defaultdict(dict)
    for name, timed in timings.alike(run, history).items():
        for other, result in timed:
            for role, side in zip(("baseline", "candidate"), timings.sides_of(other), strict=True):
                version = other.context.get(role, {}).get("tensorflow")
                if version and _code_of(side) == candidates_code:
                    lines[name][version] = result.measures[role]["seconds"]
    return lines


def _code_of(side: str) -> set[str]:
    """Return what a side runs, whatever it runs it on."""
    return {part for part in side.split(",") if part.startswith(("impl:", "git:"))} - {"impl:reference"}


def _axes(height: float) -> "Axes":
    from matplotlib.figure import Figure  # Slow to import.

    return Figure(figsize=(11, height), layout="constrained").subplots()


def _ratios(run: Run) -> str:
    results = timings.measured(run)[::-1]
    axes = _axes(1 + 0.25 * len(results))
    for place, result in enumerate(results):
        colour = _COLOURS.get(timings.steady_status(result), _GREY)
        axes.plot([result.measures["low"], result.measures["high"]], [place, place], color=colour)
        axes.plot(result.measures["ratio"], place, "o", color=colour)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(results)), [_label(result.subject.short_name) for result in results])
    ratios = [1, *(result.measures["ratio"] for result in results)]
    axes.set(xscale="log", xlim=(min(ratios) / 2, max(ratios) * 2), xlabel="the candidate's time over the baseline's")
    return _url(axes)


def _lines(lines: Mapping[Subject, _Points], unit: str) -> str:
    axes = _axes(max(4, 0.22 * len(lines)))
    ticks = sorted({tick for points in lines.values() for tick in points}, key=lambda tick: runtime_order(str(tick)))
    if isinstance(ticks[0], int):
        places = {tick: int(tick) for tick in ticks}
        axes.set(xscale="log")
    else:
        places = {tick: place for place, tick in enumerate(ticks)}
        axes.set_xticks(range(len(ticks)), [_label(str(tick)) for tick in ticks], rotation=20)
    for number, (name, points) in enumerate(lines.items()):
        drawn = [tick for tick in ticks if tick in points]
        marker = "os^D"[number // 10 % 4]  # The colours repeat after ten lines.
        axes.plot(
            [places[tick] for tick in drawn],
            [points[tick] for tick in drawn],
            marker=marker,
            label=_label(name.short_name),
        )
    axes.set(yscale="log", ylabel=unit)
    axes.figure.legend(loc="outside right upper", fontsize="small")
    return _url(axes)


def _label(text: str) -> str:
    return printable(text).encode("ascii", "replace").decode().replace("$", r"\$")[:70]


def _url(axes: "Axes") -> str:
    image = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
