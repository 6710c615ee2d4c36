"""A model with calls back into Python inside its graph, which read its inner tensors or move them a little.

A fetch sees only the top of a graph. A tap also works inside a function, a loop or a branch.
"""

import functools
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compare.tolerance import JITTER
from harness.compat.op_defs import registered
from harness.compat.protos import parse_saved_model
from harness.compat.types import Array
from harness.models.loaders import session
from harness.models.worker.arrays import pack, unpack
from harness.models.worker.messages import OWN_RESULT, Jitter, LoadTapped, Observe, Observed, Watch
from harness.portability.protos import MetaGraphDef, NodeDef, Proto

_NOT_LINKED = ("saved_model.pb", "saved_model.pbtxt", "fingerprint.pb")


class TappedModel:
    """Holds the model in a session with no Grappler and no XLA, neither of which can do anything with a tap."""

    def __init__(self, order: LoadTapped) -> None:
        self._watches = order.watches
        self._offsets: dict[int, list[Array]] = {}
        self._pattern = 0
        self._callbacks = tf.Graph()  # TensorFlow forgets a callback when the graph that it was made in is gone.

        proto = parse_saved_model(order.folder)
        meta_graph = next(each for each in proto.meta_graphs if set(each.meta_info_def.tags) == set(order.tags))
        self._editor = _Editor(meta_graph)
        for number, watch in enumerate(order.watches):
            self._editor.add_watch(watch, self._token(functools.partial(self._note, number)))
        for number, jitter in enumerate(order.jitters):
            self._editor.add_jitter(jitter, self._token(functools.partial(self._jittered, number)))

        self._folder = tempfile.TemporaryDirectory()
        copy = Path(self._folder.name)
        for entry in Path(order.folder).iterdir():
            if entry.name not in _NOT_LINKED:
                (copy / entry.name).symlink_to(entry)
        (copy / "saved_model.pb").write_bytes(proto.SerializeToString())
        self._loader = session.load(str(copy), order.tags, has_grappler=False)

    def observe(self, order: Observe) -> Observed:
        """Return the answer to a request, and what the watches saw."""
        self._pattern = order.pattern
        self._offsets = {number: [np.full(len(self._watches[number].intervals), np.inf)] for number in order.watches}
        start = time.process_time()
        outputs = self._loader.call(order.signature, unpack(order.request))
        seconds = time.process_time() - start
        nearest = {number: _nearest(of_each_call).tolist() for number, of_each_call in self._offsets.items()}
        return Observed(seconds=seconds, outputs=pack(outputs), offsets=nearest)

    def _token(self, callback: Callable[..., Array | None]) -> bytes:
        with self._callbacks.as_default():
            token: bytes = tf.compat.v1.py_func(callback, [], [tf.float32])[0].op.get_attr("token")
        return token

    def _note(self, number: int, *operands: Array) -> None:
        if number not in self._offsets:
            return
        watch = self._watches[number]
        with np.errstate(all="ignore"):
            values = _watched_number(*map(np.asarray, operands))
            self._offsets[number].append(_offsets(np.abs(values) if watch.is_absolute else values, watch.intervals))

    def _jittered(self, number: int, values: Array) -> Array:
        values = np.asarray(values)
        if not self._pattern:
            return values
        draws = np.random.default_rng([abs(self._pattern), number]).uniform(-1, 1, values.shape)
        factors = 1 + np.sign(self._pattern) * JITTER[values.dtype.name] * draws
        with np.errstate(all="ignore"):
            moved = np.asarray(values.astype(np.float64) * factors).astype(values.dtype)
        return np.asarray(np.where(np.isfinite(moved), moved, values))  # A mask may hold the largest float.


def _watched_number(first: Array, second: Array | None = None) -> Array:
    if second is None:
        return first.astype(np.float32 if first.dtype.kind == "b" else first.dtype)
    if first.dtype.kind in "OSUc":
        return np.asarray(first != second, np.float32)
    return np.asarray(first.astype(np.float64) - second.astype(np.float64))


def _offsets(values: Array, intervals: Sequence[tuple[float, float]]) -> Array:
    """Return, for each interval, 0 if a value is in it, and else how far the nearest is above a point well inside."""
    ordered = np.sort(values, axis=None).astype(np.float64)
    ordered = ordered[~np.isnan(ordered)]
    if not ordered.size:
        return np.full(len(intervals), np.inf)
    lows, highs = np.array(intervals).T
    places = np.searchsorted(ordered, lows)
    next_up, next_down = ordered[np.minimum(places, ordered.size - 1)], ordered[np.maximum(places - 1, 0)]
    edges = np.where(np.isinf(lows), highs, lows)
    depths = np.where(np.isinf(highs - lows), 1 + np.abs(edges) / 10, (highs - lows) / 2)
    aims = np.where(np.isinf(lows), edges - depths, edges + depths)
    offsets = _nearest([next_up - aims, next_down - aims])
    return np.asarray(np.where((lows <= next_up) & (next_up <= highs), 0, offsets))


def _nearest(offsets: Sequence[Array]) -> Array:
    stacked = np.stack(offsets)
    return np.asarray(np.take_along_axis(stacked, np.abs(stacked).argmin(axis=0)[None], axis=0)[0])


class _Editor:
    """Adds taps to a meta graph."""

    def __init__(self, meta_graph: MetaGraphDef) -> None:
        graph = meta_graph.graph_def
        self._bodies = {"": graph.node} | {each.signature.name: each.node_def for each in graph.library.function}
        self._nodes = {(function, node.name): node for function, body in self._bodies.items() for node in body}
        self._added = 0
        for owner in (*graph.library.function, *self._nodes.values()):
            if "_XlaMustCompile" in owner.attr:
                del owner.attr["_XlaMustCompile"]

    def add_watch(self, watch: Watch, token: bytes) -> None:
        """Have a node wait for a call that is given its inputs, so that no tap is pruned and no value is changed."""
        node = self._nodes[watch.function, watch.node]
        tap = self._tap(watch.function, token)
        for slot in watch.slots:
            tap.input.append(self._result_of_a_twin(watch.function, node) if slot == OWN_RESULT else node.input[slot])
            tap.attr["Tin"].list.type.append(_dtype(node, slot))
        node.input.append(f"^{tap.name}")

    def add_jitter(self, jitter: Jitter, token: bytes) -> None:
        """Send one input of a node through a call."""
        node = self._nodes[jitter.function, jitter.node]
        tap = self._tap(jitter.function, token)
        tap.input.append(node.input[jitter.slot])
        for side in ("Tin", "Tout"):
            tap.attr[side].list.type.append(_dtype(node, jitter.slot))
        node.input[jitter.slot] = f"{tap.name}:output:0" if jitter.function else tap.name

    def _tap(self, function: str, token: bytes) -> NodeDef:
        tap = self._bodies[function].add(name=self._new_name(), op="PyFunc")
        tap.attr["token"].s = token
        for side in ("Tin", "Tout"):
            tap.attr[side].list.SetInParent()
        return tap

    def _result_of_a_twin(self, function: str, node: NodeDef) -> str:
        twin = self._bodies[function].add()
        twin.CopyFrom(node)
        twin.name = self._new_name()
        return f"{twin.name}:{_definition(node).output_arg[0].name}:0" if function else str(twin.name)

    def _new_name(self) -> str:
        self._added += 1
        return f"tfharness_tap_{self._added}"


def _definition(node: NodeDef) -> Proto:
    definition = registered(node.op)
    if definition is None:
        raise ValueError(f"The op {node.op} is unknown.")
    return definition


def _dtype(node: NodeDef, slot: int) -> int:
    """Return the `DataType` of an input, or of the result. One argument stands for all the inputs of a list."""
    definition = _definition(node)
    arguments = definition.output_arg if slot == OWN_RESULT else definition.input_arg[: slot + 1]
    argument = arguments[-1]
    values = {attribute.name: attribute.default_value for attribute in definition.attr} | dict(node.attr)
    return int(argument.type or values[argument.type_attr].type)
