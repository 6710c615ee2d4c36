"""From the profiles of a slower and a quicker side to the places where the time moved.

A function answers for what a call of it does itself: the time in its own lines, and the number of calls that it makes.
So if `parse` calls `json.loads` twice as often, the time moved in `parse`, though it was spent in `json`.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.bench.causes.profile import CallProfile, Calls, Function, OpProfile, enters_tensorflow, total_seconds
from harness.bench.messages import Profiled

RUNTIME = "TensorFlow's runtime"

_SHARE_OF_ONE_CALLER = 0.8


@dataclass(frozen=True)
class Move:
    """The seconds of a call that the slower side spends more in one place. `op` and `node` are set for an op."""

    where: str
    seconds: float
    op: str = ""
    node: str = ""


class ProfiledSide(NamedTuple):
    """A side's time for a call, as the benchmark measured it, and its profiled rounds of each kind."""

    seconds: float
    function_rounds: Sequence[Profiled]
    op_rounds: Sequence[Profiled]


def moves_between(slower: ProfiledSide, quicker: ProfiledSide) -> list[Move]:
    """Return the moves that most rounds agree on, the largest first.

    A profiler slows the work, and the machine's speed drifts, so each profile is scaled to its side's measured time.
    """
    by_function = [
        _of_functions(functions_of_a_call(slow, slower.seconds), functions_of_a_call(quick, quicker.seconds))
        for slow, quick in zip(slower.function_rounds, quicker.function_rounds, strict=True)
    ]
    by_op = [
        _of_ops(ops_of_a_call(slow, slower.seconds), ops_of_a_call(quick, quicker.seconds))
        for slow, quick in zip(slower.op_rounds, quicker.op_rounds, strict=True)
    ]
    if by_op:  # What is left of the runtime's time is that of scheduling, optimizing and compiling.
        in_ops = statistics.median(sum(move.seconds for move in moves.values()) for moves in by_op)
        for moves in by_function:
            if RUNTIME in moves:
                moves[RUNTIME] = Move(RUNTIME, min(moves[RUNTIME].seconds, moves[RUNTIME].seconds - in_ops))
    return sorted([*_agreed(by_function), *_agreed(by_op)], key=lambda move: -move.seconds)


def _agreed(rounds: Sequence[dict[str, Move]]) -> Iterator[Move]:
    """Yield the median move of each place where three rounds in four saw a rise."""
    for key in dict.fromkeys(key for moves in rounds for key in moves):
        seen = sorted((moves.get(key, Move(key, 0.0)) for moves in rounds), key=lambda move: move.seconds)
        if seen[len(seen) // 4].seconds > 0:
            yield seen[(len(seen) - 1) // 2]


def functions_of_a_call(profiled: Profiled, seconds: float) -> CallProfile:
    """Return the profile of one call that takes `seconds`."""
    for_times = seconds / (total_seconds(profiled.functions) or 1)

    def scaled(calls: Calls) -> Calls:
        return Calls(calls.count / profiled.calls, calls.seconds * for_times, calls.own_seconds * for_times)

    return {
        name: Function(scaled(function.calls), {callee: scaled(calls) for callee, calls in function.callees.items()})
        for name, function in profiled.functions.items()
    }


def ops_of_a_call(profiled: Profiled, seconds: float) -> OpProfile:
    """Ops on several threads can add up to more than the round took. Then they share its time."""
    whole = max(profiled.timed.elapsed, sum(profiled.ops.values()))
    return {op: seconds * its_seconds / whole for op, its_seconds in profiled.ops.items()}


def _of_functions(slower: CallProfile, quicker: CallProfile) -> dict[str, Move]:
    """A function that only one side has is part of what its caller does."""
    callers: dict[str, list[str]] = defaultdict(list)
    for name, function in slower.items():
        for callee in function.callees:
            callers[callee].append(name)

    moves = {}
    in_runtime = 0.0
    for name in slower.keys() & quicker.keys():
        slow, quick = slower[name], quicker[name]
        if not slow.calls.count or not quick.calls.count:
            continue
        own = _rise_in_own_time(slow.calls, quick.calls)
        if enters_tensorflow(name):
            in_runtime, own = in_runtime + own, 0.0
        by_callee = _cost_of_other_calls(slow, quick)
        if sum(by_callee.values()) > max(own, 0):
            where = f"{name} → {max(by_callee, key=by_callee.__getitem__)}"
        elif caller := _only_caller_with_a_rise(name, callers[name], slower, quicker):
            where = f"{caller} → {name}"
        else:
            where = name
        # A function that only has its work under other names has not made a call take longer.
        moves[name] = Move(where, min(own + sum(by_callee.values()), slow.calls.seconds - quick.calls.seconds))
    if in_runtime:
        moves[RUNTIME] = Move(RUNTIME, in_runtime)
    return moves


def _rise_in_own_time(slow: Calls, quick: Calls) -> float:
    """Return the rise over the calls that both sides make. Any further calls are their caller's doing."""
    return min(slow.count, quick.count) * (slow.own_seconds / slow.count - quick.own_seconds / quick.count)


def _cost_of_other_calls(slow: Function, quick: Function) -> dict[str, float]:
    """Return, by callee, the cost of the calls that a function makes more, or the saving of those it makes less."""
    costs = {}
    for callee in slow.callees.keys() | quick.callees.keys():
        on_slow, on_quick = slow.callees.get(callee, Calls()), quick.callees.get(callee, Calls())
        more_calls = on_slow.count / slow.calls.count - on_quick.count / quick.calls.count
        if more_calls:
            busier = on_slow if more_calls > 0 else on_quick
            costs[callee] = min(slow.calls.count, quick.calls.count) * more_calls * busier.seconds / busier.count
    return costs


def _only_caller_with_a_rise(name: str, callers: Sequence[str], slower: CallProfile, quicker: CallProfile) -> str:
    """Return the one of several callers for which a function got slower, as when that passes it more work."""
    rises = {
        caller: max(0.0, _rise_in_own_time(slower[caller].callees[name], quicker[caller].callees[name]))
        for caller in callers
        if caller in quicker and name in quicker[caller].callees
    }
    for caller, rise in rises.items():
        if len(rises) > 1 and rise > _SHARE_OF_ONE_CALLER * sum(rises.values()):
            return caller
    return ""


def _of_ops(slower: OpProfile, quicker: OpProfile) -> dict[str, Move]:
    """Releases name their nodes differently, so a move is that of a type of op. It names the node that rose most."""
    rises: dict[str, dict[str, float]] = defaultdict(dict)
    for op in slower.keys() | quicker.keys():
        rises[op.type][op.node] = slower.get(op, 0.0) - quicker.get(op, 0.0)
    return {
        op_type: Move(f"op {op_type}", sum(by_node.values()), op_type, max(by_node, key=by_node.__getitem__))
        for op_type, by_node in rises.items()
    }
