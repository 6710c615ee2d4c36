"""The reference of the statuses and the kinds of finding, made from their declarations: `nox -s commands`.

It reads the source and imports none of it, since some kinds are declared in modules that need TensorFlow.
"""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.findings import FindingKind
from harness.results.files import write_text
from harness.results.status import Evidence, Status
from maintenance import task

PATH = task.ROOT / "docs" / "statuses.md"
_PACKAGE = task.ROOT / "harness"
_HEAD = """# Statuses and findings

`nox -s commands` makes this page from the code.

## Statuses

Each result has one status, and the gravest decides [the command's exit code](conformance.md#exit-codes)."""
_ABOUT_FINDINGS = """## Kinds of finding

[A finding](formats.md#findings) is one fact behind a result. Each message below is a template, and a name in braces is
the finding's place or one of its `facts`. A warning adds a doubt, and `--strict` fails on it. A kind that is not marked
as a warning can be one where it does not decide the status. A fault with no kind of its own, such as a crash, has its
status as its kind."""

# A kind stands under the first heading whose path holds the file that declares it.
_HEADINGS = {
    "portability": "What `inspect` finds in a graph",
    "models/savedmodel": "What `inspect` finds in a model's files",
    "models/serving": "TF Serving's rules",
    "models/loaders": "Loading and converting a model",
    "models/interface.py": "Signatures, in `diff`",
    "models/tables": "Tables and assets, in `diff`",
    "models/explain": "Causes, in `explain`",
    "models/repair": "Repairs",
    "models/grid": "The grid",
    "models": "Running and comparing models",
    "bench": "Benchmarks",
    "": "Cases and merged runs",
}


def render() -> str:
    """Return the page."""
    meanings = _meanings()
    rows = [f"| `{status}` | {_exit_code(status)} | {meanings[status.name]} |" for status in Status]
    blocks = [_HEAD, _table(["Status", "Exit code", "Meaning"], rows), _ABOUT_FINDINGS]

    rows_by_heading: dict[str, set[str]] = defaultdict(set)
    for file in _PACKAGE.rglob("*.py"):
        place = file.relative_to(_PACKAGE).as_posix()
        heading = next(heading for path, heading in _HEADINGS.items() if place.startswith(path))
        rows_by_heading[heading].update(map(_row, _kinds_declared_in(file)))
    for heading in _HEADINGS.values():
        blocks += [f"### {heading}", _table(["Kind", "Message"], sorted(rows_by_heading[heading]))]
    return "\n\n".join(blocks) + "\n"


def _meanings() -> dict[str, str]:
    """Return the docstring below each member of `Status`, by the member's name."""
    module = ast.parse((_PACKAGE / "results" / "status.py").read_text())
    (enum,) = [node for node in module.body if isinstance(node, ast.ClassDef) and node.name == Status.__name__]
    meanings = {}
    for member, below in itertools.pairwise(enum.body):
        if isinstance(member, ast.Assign) and isinstance(below, ast.Expr):
            meanings[ast.unparse(member.targets[0])] = " ".join(ast.literal_eval(below.value).split())
    return meanings


def _exit_code(status: Status) -> str:
    if status.evidence is Evidence.DOUBTFUL:
        return "0, or 1 with `--strict`"
    return str(status.exit_code.value)


def _kinds_declared_in(file: Path) -> Iterator[FindingKind]:
    """Yield the name, the message and the warning flag of each kind that a file declares."""
    module = ast.parse(file.read_text())
    constants = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == FindingKind.__name__:
            name, message = (_text(argument, constants) for argument in node.args[:2])
            if not message:  # A kind that only offers a command says all in its remedy.
                message = _text(node.args[2], constants)
            is_warning = any(each.arg == "is_warning" and ast.literal_eval(each.value) for each in node.keywords)
            yield FindingKind(name, message, is_warning=is_warning)


def _text(expression: ast.expr, constants: dict[str, ast.expr]) -> str:
    """Return text that is joined from literals, from a file's constants and from the messages of its other kinds."""
    match expression:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return _text(constants[name], constants)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _text(left, constants) + _text(right, constants)
        case ast.Attribute(value=ast.Name(id=name), attr="message") if isinstance(kind := constants[name], ast.Call):
            return _text(kind.args[1], constants)
    raise ValueError(f"Cannot read the text of {ast.unparse(expression)}. Write it as a literal.")


def _row(kind: FindingKind) -> str:
    message = re.sub(r"\{(\w+)[:!][^}]*\}", r"{\1}", " ".join(kind.message.split())).replace("|", "\\|")
    return f"| `{kind.name}`{' (warning)' if kind.is_warning else ''} | {message} |"


def _table(headings: list[str], rows: Iterable[str]) -> str:
    return "\n".join([f"| {' | '.join(headings)} |", "|" + " --- |" * len(headings), *rows])


if __name__ == "__main__":
    write_text(PATH, render())
