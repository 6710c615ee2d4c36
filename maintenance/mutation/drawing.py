"""Faults drawn at random, which nobody had in mind when the cases were written."""

import ast
import random
from pathlib import Path

from maintenance.mutation.changes import Change, changes_by_statement
from maintenance.mutation.table import REFERENCE, Fault, read_source

_SECONDS_OF_CASES = 180.0


def draw(count: int, seed: int) -> list[Fault]:
    """Return one fault in each of `count` statements, or in all if there are fewer. Each is as likely as any other."""
    files = sorted(path.relative_to(REFERENCE).as_posix() for path in REFERENCE.rglob("*.py"))
    statements = [(file, changes) for file in files for changes in changes_by_statement(ast.parse(read_source(file)))]
    chance = random.Random(seed)
    chosen = chance.sample(statements, min(count, len(statements)))
    return [_fault(file, chance.choice(changes)) for file, changes in chosen]


def affordable(cases: dict[str, float]) -> dict[str, float]:
    """Return the cases that would start within three minutes, since a fault that survives costs all that it meets."""
    kept, spent = {}, 0.0
    for case, seconds in cases.items():
        if spent < _SECONDS_OF_CASES:
            kept[case] = seconds
            spent += seconds
    return kept


def _fault(file: str, change: Change) -> Fault:
    text, node = read_source(file), change.node
    *lines_before, line = text.split("\n")[: node.lineno]
    indent = line.encode()[: node.col_offset].decode()  # `ast` counts bytes.
    start = len("\n".join([*lines_before, indent]))
    old = ast.get_source_segment(text, node)
    assert old is not None
    new = ast.unparse(change.new)
    if isinstance(node, ast.expr):
        new = f"({new})"
    system = Path(file).parts[0].removesuffix(".py")
    return Fault(system, file, f"{file}:{node.lineno}, {change.kind}", start, old, new)
