"""The parts of a report that are about models: what each holds, and the writer x reader table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.models.loaders import LoaderName
from harness.models.savedmodel.describe import Description
from harness.results.model import Result, Run
from harness.results.status import MODEL_RUNS, Status


@dataclass(frozen=True)
class GridCell:
    """How the models of one writer fare on one reader.

    Attributes:
        working: How many load and answer.
        total: How many there are.
        promised: Whether TensorFlow promises that they do.
        is_kept: Whether none of them fails the run.
    """

    working: int
    total: int
    promised: bool
    is_kept: bool


def descriptions(run: Run) -> dict[str, str]:
    """Return what `inspect` says that each model holds, as text, by the model's path."""
    described = run.context.get("models")
    if not isinstance(described, dict):
        return {}
    return {path: "\n".join(_lines(description)) for path, description in described.items()}


def by_writer(run: Run) -> dict[str, dict[str, GridCell]]:
    """Return the cells of the grid's table, by writer and then by reader."""
    results: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in run.results:
        if "writer" in result.measures:
            results[result.measures["writer"]][result.runtime].append(result)
    return {writer: {reader: _cell(results[writer][reader]) for reader in results[writer]} for writer in results}


def by_loader(run: Run) -> list[list[str]]:
    """Return the grid's table of how many models work, with a row for each reader and a column for each loader.

    The first row is the headings. A run that is no grid, or one from before loaders were counted, has no rows.
    """
    outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for result in run.results:
        statuses = result.measures.get("loaders")
        if isinstance(statuses, dict):
            for loader, status in statuses.items():
                if status != Status.UNSUPPORTED:
                    outcomes[result.runtime, loader].append(status in MODEL_RUNS)
    loaders = [name.value for name in LoaderName if any(loader == name.value for _, loader in outcomes)]
    if not loaders:
        return []
    table = [["Models that work on", *loaders]]
    for reader in run.runtimes:
        cells = [outcomes[reader, loader] for loader in loaders]
        table.append([reader, *(f"{sum(cell)} of {len(cell)}" for cell in cells)])
    return table


def _lines(model: Description) -> Iterator[str]:
    tags = "; ".join(",".join(tags) for tags in model["tags"])
    if model["tags"]:
        yield f"written by TF {model['written_by']}, {model['bytes']:,} bytes, tags {tags or 'none'}"
    else:  # A Keras file.
        yield f"written by {model['written_by']}, {model['bytes']:,} bytes"
    yield f"{model['variables']} variables of {model['weights']:,} weights"
    yield f"assets: {', '.join(model['assets']) or 'none'}"
    for name, signature in model["signatures"].items():
        yield f"signature {name}"
        yield from (f"    input  {key}: {spec}" for key, spec in signature["inputs"].items())
        yield from (f"    output {key}: {spec}" for key, spec in signature["outputs"].items())
    yield f"oldest runtime that works: {model['oldest_runtime'] or 'none'}"


def _cell(results: Sequence[Result]) -> GridCell:
    return GridCell(
        working=sum(result.status in MODEL_RUNS for result in results),
        total=len(results),
        promised=any(result.measures.get("promised") for result in results),
        is_kept=not any(result.exit_code for result in results),
    )
