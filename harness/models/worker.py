"""Loads models and calls their signatures, in any Python that has TensorFlow."""

import json
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.models import wire
from harness.portability.graph import tensor_names

_Call = Callable[[str, dict[str, Any]], dict[str, Any]]


def serve(_: object, send: Callable[[dict[str, Any]], None], receive: Callable[[], dict[str, Any]]) -> None:
    """Each order is one signature through one loader. The model is loaded twice, and both copies get the same calls."""
    send({"event": "hello", "tensorflow": tf.__version__})
    loaded_as, copies, seconds = None, list[_Call](), 0.0
    while order := receive():
        key = order["folder"], order["loader"]
        try:
            if key != loaded_as:
                loaded_as, copies, start = None, [], time.perf_counter()
                copies = [_LOADERS[order["loader"]](order["folder"], order["tags"]) for _ in range(2)]
                loaded_as, seconds = key, (time.perf_counter() - start) / 2
        except Exception as error:
            send({"event": "done", "load_error": _cause(error)})
            continue
        groups = wire.unpack(json.loads(Path(order["requests"]).read_bytes()))
        send({"event": "done", "load_seconds": seconds, **_exercise(copies, order["signature"], groups)})


def _exercise(copies: list[_Call], signature: str, groups: list[list[Any]]) -> dict[str, Any]:
    """An answer is the outputs, or the text of an error."""

    def answer(call: _Call, request: Any) -> Any:
        try:
            return call(signature, request)
        except Exception as error:
            return _cause(error)

    answers: dict[str, Any] = {}
    for number, group in enumerate(groups):
        answers |= {f"{number}.{place}": answer(copies[0], request) for place, request in enumerate(group)}
        reloaded = [answer(copies[1], request) for request in group]
        if working := [place for place in range(len(group)) if isinstance(answers[f"{number}.{place}"], dict)]:
            place, start = working[-1], time.perf_counter()
            repeated = answer(copies[0], group[place])
            latency = time.perf_counter() - start
            answer(copies[1], group[place])
            again = {
                "probe": f"{number}.{place}",
                "repeated": wire.pack(repeated),
                "reloaded": wire.pack(reloaded[place]),
            }
            return {"answers": wire.pack(answers), "latency_seconds": latency, **again}
    return {"answers": wire.pack(answers)}


def _python_loader(folder: str, tags: list[str]) -> _Call:
    loaded = tf.saved_model.load(folder, tags)

    def call(signature: str, request: dict[str, Any]) -> dict[str, Any]:
        function = loaded.signatures[signature]
        specs: Any = (function.structured_input_signature or ((), {}))[1]
        given = dict(each for name, value in request.items() for each in _arguments(name, value, specs))
        outputs = function(**given)
        parts = {
            name: [each.numpy() for each in tf.nest.flatten(value, expand_composites=True)]
            for name, value in outputs.items()
        }
        return {name: each[0] if len(each) == 1 else each for name, each in parts.items()}

    return call


def _arguments(name: str, value: Any, specs: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The function of a v1 model takes each part of a sparse or ragged input as an argument of its own."""
    if isinstance(value, list) and name not in specs:
        is_sparse = f"{name}_indices" in specs
        parts = ("indices", "values", "dense_shape") if is_sparse else (f"component_{n}" for n in range(len(value)))
        yield from ((f"{name}_{part}", _tensor(each, None)) for part, each in zip(parts, value, strict=True))
    else:
        yield name, _tensor(value, getattr(specs.get(name), "dtype", None))


def _tensor(value: Any, dtype: Any) -> Any:
    if isinstance(value, list):
        return tf.SparseTensor(*value) if len(value) == 3 else tf.RaggedTensor.from_row_splits(*value)
    return (
        tf.cast(value, dtype)
        if dtype == tf.bfloat16
        else tf.constant(value, tf.string if value.dtype == object else None)
    )


def _session_loader(folder: str, tags: list[str]) -> _Call:
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, tags, folder).signature_def

    def call(signature: str, request: dict[str, Any]) -> dict[str, Any]:
        found, feeds = signatures[signature], dict[str, Any]()
        for name, value in request.items():
            feeds |= dict(
                zip(tensor_names(found.inputs[name]), value if isinstance(value, list) else [value], strict=True)
            )
        parts = session.run({name: tensor_names(info) for name, info in found.outputs.items()}, feeds)
        return {name: each[0] if len(each) == 1 else each for name, each in parts.items()}

    return call


def _cause(error: Exception) -> str:
    """TensorFlow's message, less the stack of the program that built the graph."""
    lines = [line.strip() for line in str(error).splitlines()]
    telling = [
        line for line in lines if line and not re.match(r"File \"|Detected at node|Graph execution error|<stack", line)
    ]
    text = re.sub(r"(__inference_\w+)_\d+", r"\1", " ".join(dict.fromkeys(telling)))  # It counts this process's traces.
    return f"{type(error).__name__}: {text}"[:700]


_LOADERS = {"python": _python_loader, "session": _session_loader}
