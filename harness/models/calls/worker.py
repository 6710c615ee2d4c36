"""Loads models and calls their signatures, in any Python that has TensorFlow."""

import importlib
import re
import sys
import time
from pathlib import Path

import tensorflow  # noqa: F401  (Before `Ready`, so that its import counts against no model's time.)

from harness.matrix.channel import Channel
from harness.models.calls.messages import Call, Load, Order, Ready, Reply, Start, pack, unpack
from harness.models.loaders import Loader, load_with
from harness.results.errors import BadInputError, EnvironmentFailedError

_LONGEST_ERROR = 700
_STACK_LINE = re.compile(r'File "|Detected at node|Graph execution error|<stack')
_TRACE_NUMBER = re.compile(r"(__inference_\w+)_\d+")  # It counts this process's traces, so it varies between runs.


def serve(request: Start, channel: Channel) -> None:
    """Reply to each order, until the supervisor ends this process."""
    if request.imports:
        sys.path.append(str(Path.cwd()))
    for module in request.imports:
        _import(module)
    channel.send(Ready())
    copies: list[Loader] = []
    while True:
        match channel.receive(Order):
            case Load() as order:
                channel.send(_load(order, copies))
            case Call() as order:
                channel.send(_call(order, copies[order.copy]))


def _import(module: str) -> None:
    try:
        importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise BadInputError(f"--import {module} is not installed. Name its package with --with.") from None
        raise EnvironmentFailedError(
            f"--import {module} failed: {_describe(error)}\nChoose a version of it that fits this runtime, with --with."
        ) from None


def _load(order: Load, copies: list[Loader]) -> Reply:
    copies.clear()
    start = time.perf_counter()
    try:
        copies += [load_with(order.loader, order.folder, order.tags) for _ in range(order.copies)]
    except Exception as error:
        return Reply(error=_describe(error))
    return Reply(seconds=(time.perf_counter() - start) / order.copies)


def _call(order: Call, loader: Loader) -> Reply:
    request = unpack(order.request)
    start = time.perf_counter()
    try:
        outputs = loader.call(order.signature, request)
    except Exception as error:
        return Reply(error=_describe(error))
    return Reply(seconds=time.perf_counter() - start, outputs=pack(outputs))


def _describe(error: BaseException) -> str:
    """Return TensorFlow's message on one line, less the stack of the program that built the graph."""
    lines = [line.strip() for line in str(error).splitlines()]
    telling = [line for line in dict.fromkeys(lines) if line and not _STACK_LINE.match(line)]
    text = _TRACE_NUMBER.sub(r"\1", " ".join(telling))
    return f"{type(error).__name__}: {text}"[:_LONGEST_ERROR]
