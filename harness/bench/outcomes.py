"""One benchmark's samples as a status, a sentence and its figures."""

import statistics
from collections.abc import Sequence
from typing import Any

from harness.bench import verdicts
from harness.bench.turns import Sample

_FIGURES = ("seconds", "first_seconds", "peak_bytes", "device_peak_bytes")


def of(samples: Sequence[Sample], benchmark_count: int, least_effect: float) -> tuple[str, str, dict[str, Any]]:
    verdict = verdicts.judge([sample.log_ratio or 0.0 for sample in samples], benchmark_count, least_effect)
    baseline, candidate = (_medians([sample.reports[side] for sample in samples]) for side in (0, 1))
    sentence = f"{verdict.ratio:.3g} times the baseline's time ({verdict.low:.3g} to {verdict.high:.3g}), "
    sentence += f"over {len(samples)} process pairs."
    if verdict.status == "inconclusive":
        sentence += f" This run could see a change of {verdict.smallest_visible:.0%} or more."
        sentence += " Raise --budget, or narrow it with -k."
    rises = [
        f"`{name}` rose from {before:g} to {candidate['counts'][name]:g}."
        for name, before in baseline["counts"].items()
        if candidate["counts"].get(name, 0) > before * (1 + least_effect)
    ]
    for figure in ("peak_bytes", "device_peak_bytes"):
        if verdicts.needs_more_memory([(sample.reports[0][figure], sample.reports[1][figure]) for sample in samples]):
            rises.append(
                f"`{figure}` rose from {baseline[figure] / 2**20:.0f} MiB to {candidate[figure] / 2**20:.0f} MiB."
            )
    measures = {**vars(verdict), "pairs": len(samples), "baseline": baseline, "candidate": candidate}
    del measures["status"]
    return "slower" if rises else verdict.status, " ".join([sentence, *rises]), measures


def _medians(reports: list[dict[str, Any]]) -> dict[str, Any]:
    counts = {name: statistics.median(each["counts"].get(name, 0) for each in reports) for name in reports[0]["counts"]}
    return {**{name: statistics.median(each[name] for each in reports) for name in _FIGURES}, "counts": counts}
