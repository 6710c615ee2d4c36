"""Results as rows of cases and columns of runtimes."""

from collections import defaultdict
from dataclasses import dataclass, field

from harness.results.model import Result, Run
from harness.results.subject import RUN_ID


@dataclass
class Row:
    """The results of one id, by runtime."""

    id: str
    cells: dict[str, Result] = field(default_factory=dict)
    differs_from_upstream: bool = False

    @property
    def failing(self) -> bool:
        """Whether any of its results fails the run."""
        return any(cell.exit_code for cell in self.cells.values())

    @property
    def first_change(self) -> str | None:
        """The first runtime that behaves unlike the tested one before it."""
        tested = [(runtime, cell.behaves) for runtime, cell in self.cells.items() if cell.behaves is not None]
        return next((runtime for runtime, behaves in tested if behaves != tested[0][1]), None)


def rows_by_suite(run: Run) -> dict[str, list[Row]]:
    """Return the rows under each heading, with those about the run itself first."""
    order = {runtime: index for index, runtime in enumerate(run.runtimes)}
    rows = {result.id: Row(result.id) for result in run.results}
    for result in sorted(run.results, key=lambda result: order.get(result.runtime, -1)):
        cells = rows[result.id].cells
        # Shards can each report on the run itself; the gravest stays.
        if result.runtime not in cells or result.exit_code > cells[result.runtime].exit_code:
            cells[result.runtime] = result
    _compare_with_upstream(list(rows.values()))
    suites = defaultdict(list)
    for row in rows.values():
        suites[next(iter(row.cells.values())).subject.suite].append(row)
    return dict(sorted(suites.items(), key=lambda item: (item[0] != RUN_ID, item[0])))


def _compare_with_upstream(rows: list[Row]) -> None:
    """Mark both rows wherever an implementation and upstream were tested alike and behaved differently."""
    tested = [(row, cell) for row in rows for cell in row.cells.values() if cell.behaves is not None]
    upstream = {
        (cell.case, cell.keras, cell.runtime): (row, cell.behaves)
        for row, cell in tested
        if cell.implementation == "upstream"
    }
    for row, cell in tested:
        twin, behaves = upstream.get((cell.case, cell.keras, cell.runtime), (row, cell.behaves))
        if behaves != cell.behaves:
            row.differs_from_upstream = twin.differs_from_upstream = True
