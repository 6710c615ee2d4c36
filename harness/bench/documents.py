"""Each side's timings as the JSON document that pytest-benchmark writes, for the tools that read those."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.findings import Json


def with_all_processes(
    first_document: Mapping[str, Any], seconds_by_name: Mapping[str, Sequence[float]]
) -> dict[str, Json]:
    """Return the document that one process wrote, with statistics over all processes in place of its own.

    Args:
        first_document: It lacks the benchmarks that ran before a crash.
        seconds_by_name: For each benchmark that has a verdict, the median time of a call in each process.
    """
    from pytest_benchmark.stats import Stats  # Its package is slow to import.

    entries = {entry["fullname"]: entry for entry in first_document["benchmarks"]}
    benchmarks = []
    for fullname, seconds in seconds_by_name.items():
        statistics = Stats()
        for one_call in seconds:
            statistics.update(one_call)
        entry = entries.get(fullname) or _bare_entry(fullname)
        benchmarks.append({**entry, "stats": {**statistics.as_dict(), "data": list(seconds), "iterations": 1}})
    return {**first_document, "benchmarks": benchmarks}


def _bare_entry(fullname: str) -> dict[str, Json]:
    name = fullname.rpartition("::")[2]
    return {"group": None, "name": name, "fullname": fullname, "params": None, "param": None, "extra_info": {}}
