"""Which cases reach each line of the reference, and in what order a fault should meet them."""

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import coverage

from maintenance.mutation.table import REFERENCE, Fault, read_source

_ON_IMPORT = ""  # Stands where a case's id would.
_LEAST_SECONDS = 0.02  # What pytest itself takes for a case.


@dataclass(frozen=True)
class Reach:
    """Which cases reach which lines, how long each case takes, and the branches that none takes."""

    data: coverage.CoverageData
    seconds: dict[str, float]
    branch_count: int
    missed_branches: Sequence[str]

    def cases_for(self, fault: Fault) -> dict[str, float]:
        """Return the cases that run a fault's statement, in the order to try them, with the seconds that each takes.

        A statement that runs on import may matter to any case that uses its file. So may one that no case is seen to
        run, since AutoGraph runs a copy of each function that it converts.
        """
        file = REFERENCE / fault.file
        by_line = self.data.contexts_by_lineno(str(file))
        paths = self._paths_through(file)
        reaching = {case for line in _statement_lines(fault) for case in by_line.get(line, ())}
        if reaching and _ON_IMPORT not in reaching:
            cases = self._in_order(reaching, paths)
        elif paths:
            cases = self._in_order(set(paths), paths)
        else:  # No case is seen to use the file at all. Those that use its folder are the likeliest.
            near = {case for neighbour in file.parent.glob("*.py") for case in self._paths_through(neighbour)}
            cases = self._in_order(near, paths) + self._in_order(set(self.seconds) - near, paths)
        return {case: self.seconds[case] for case in cases}

    def _paths_through(self, file: Path) -> dict[str, set[int]]:
        """Return the lines of a file that each case runs, other than those that run on import."""
        paths = defaultdict(set)
        for line, cases in self.data.contexts_by_lineno(str(file)).items():
            if _ON_IMPORT not in cases:
                for case in cases:
                    paths[case].add(line)
        return paths

    def _in_order(self, cases: set[str], paths: dict[str, set[int]]) -> list[str]:
        """Return the quickest first. But of those that run the same lines, the nth counts as n times as slow."""
        tried: Counter[frozenset[int]] = Counter()
        cost = {}
        for case in sorted(cases, key=lambda case: (self.seconds[case], case)):
            path = frozenset(paths.get(case, ()))
            tried[path] += 1
            cost[case] = (_LEAST_SECONDS + self.seconds[case]) * tried[path]
        return sorted(cost, key=cost.__getitem__)


def _statement_lines(fault: Fault) -> range:
    """Return a fault's lines from the start of its statement, since Python does not trace every line of a long one."""
    first, end = fault.lines.start, fault.lines.stop
    statements = [node for node in ast.walk(ast.parse(read_source(fault.file))) if isinstance(node, ast.stmt)]
    return range(max((node.lineno for node in statements if node.lineno <= first), default=first), end)
