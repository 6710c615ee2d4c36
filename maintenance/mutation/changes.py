"""The mechanical changes that can be made to a statement: those by which a port goes wrong."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_COMPARISONS: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_ARITHMETIC: dict[type[ast.operator], type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
}
_FIELDS_LEFT_ALONE = ("annotation", "returns", "decorator_list")
_LOGGING_METHODS = ("debug", "info", "warning", "error")


@dataclass(frozen=True)
class Change:
    """`node` gives way to `new`."""

    kind: str
    node: ast.stmt | ast.expr
    new: ast.stmt | ast.expr


def changes_by_statement(module: ast.Module) -> Iterator[list[Change]]:
    """Yield the changes of each statement that has some. An `if` has those of its condition, and not of its body."""
    for statement in ast.walk(module):
        if not isinstance(statement, ast.stmt) or _is_left_alone(statement):
            continue
        changes = [change for node in _own_nodes(statement) for change in _changes_of(node)]
        if changes:
            yield changes


def _is_left_alone(node: ast.AST) -> bool:
    """Return whether a node is a message or a log line, or is there for the type checker."""
    match node:
        case ast.Expr(value):
            return _is_left_alone(value)
        case ast.Call(function):
            name = ast.unparse(function).rpartition(".")[2]
            return name in _LOGGING_METHODS or name.lstrip("_").startswith("warn")
        case ast.JoinedStr() | ast.Assert() | ast.If(ast.Name("TYPE_CHECKING")):
            return True
    return False


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and all that it is made of, but for the statements in it."""
    yield node
    if isinstance(node, ast.Raise):
        return
    for field, value in ast.iter_fields(node):
        if field in _FIELDS_LEFT_ALONE:
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt) and not _is_left_alone(child):
                yield from _own_nodes(child)


def _changes_of(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.stmt) and _can_be_dropped(node):
        yield Change("statement dropped", node, ast.Pass())
    match node:
        case ast.Compare(ops=operators):
            for place, operator in enumerate(operators):
                others = [*operators[:place], _COMPARISONS[type(operator)](), *operators[place + 1 :]]
                yield Change("comparison changed", node, _with(node, ops=others))
        case ast.BinOp(op=sign) | ast.AugAssign(op=sign) if type(sign) in _ARITHMETIC:
            yield Change("arithmetic changed", node, _with(node, op=_ARITHMETIC[type(sign)]()))
        case ast.BoolOp(op=connective):
            other = ast.Or() if isinstance(connective, ast.And) else ast.And()
            yield Change("and/or swapped", node, _with(node, op=other))
        case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.comprehension(ifs=[test]):
            yield Change("condition negated", test, ast.UnaryOp(ast.Not(), test))
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            yield Change("number changed", node, ast.Constant(number + 1))
        case ast.Call(function, keywords=keywords) if ast.unparse(function) != "zip":  # Its `strict` is an assertion.
            for dropped in keywords:
                kept = [keyword for keyword in keywords if keyword is not dropped]
                yield Change(f"keyword {dropped.arg or '**'} dropped", node, _with(node, keywords=kept))


def _can_be_dropped(statement: ast.stmt) -> bool:
    """Return whether a statement has an effect, and binds no name that the next ones would miss."""
    match statement:
        case ast.Expr(ast.Call() | ast.Yield() | ast.YieldFrom()) | ast.Assign([ast.Attribute() | ast.Subscript()]):
            return True
    return isinstance(statement, ast.AugAssign | ast.Raise | ast.Delete | ast.Continue | ast.Break)


def _with(node: ast.stmt | ast.expr, **fields: Any) -> ast.stmt | ast.expr:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
