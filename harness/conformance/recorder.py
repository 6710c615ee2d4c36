"""Storing what a recording run saw."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from harness.conformance import recordings
from harness.conformance.layout import recording_file
from harness.conformance.supervisor import Supervisor


def store(finished: Supervisor) -> list[Path]:
    """Write the recordings of the cases that passed, and return the files."""
    provenance = {"device": finished.part.device, **finished.part.versions}
    by_module: dict[str, dict[str, Any]] = defaultdict(dict)
    for result in finished.results:
        if result.status == "passed":
            module, _, name = result.case.partition("::")
            by_module[module].setdefault(name, {"provenance": provenance, "values": finished.recorded[result.id]})
    cases = [variant.case.partition("::") for variant in finished.variants.values()]
    paths = {module: recording_file(finished.plan.suites / module) for module in by_module}
    for module, path in paths.items():
        recordings.update(path, by_module[module], {name for owner, _, name in cases if owner == module})
    return list(paths.values())
