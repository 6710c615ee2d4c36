"""The parts of a report that are about models: what each holds, and the writer x reader table."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from harness.results.model import Result, Run


def descriptions(run: Run) -> dict[str, str]:
    """By the model's path."""
    described = run.context.get("models")
    return {path: "\n".join(_lines(facts)) for path, facts in described.items()} if isinstance(described, dict) else {}


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    tags = "; ".join(",".join(tags) for tags in facts["tags"])
    yield f"written by TF {facts['written_by']}, {facts['bytes']:,} bytes, tags {tags}"
    yield f"{facts['variables']} variables of {facts['weights']:,} weights"
    yield f"assets: {', '.join(facts['assets']) or 'none'}"
    for name, sides in facts["signatures"].items():
        yield f"signature {name}"
        yield from (f"    {side[:-1]:6} {key}: {spec}" for side, specs in sides.items() for key, spec in specs.items())
    yield f"oldest runtime that works: {facts['oldest_runtime'] or 'none'}"


def by_writer(run: Run) -> dict[str, dict[str, dict[str, Any]]]:
    """By writer and reader: how many models work, and whether TensorFlow promises that they do."""
    cells: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in run.results:
        if "writer" in result.measures:
            cells[result.measures["writer"]][result.runtime].append(result)
    return {
        writer: {
            reader: {
                "working": sum(each.status in ("ok", "differs") for each in found),
                "total": len(found),
                "promised": any(each.measures.get("promised") for each in found),
                "is_kept": not any(each.exit_code for each in found),
            }
            for reader, found in readers.items()
        }
        for writer, readers in cells.items()
    }
