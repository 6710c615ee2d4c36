"""Loads models and calls their signatures, in any Python that has TensorFlow."""

import gc
import importlib
import sys
import time
from pathlib import Path

import tensorflow  # noqa: F401  (Before `Ready`, so that its import counts against no model's time.)

from harness.matrix.channel import Channel
from harness.models.calls.messages import Call, Load, Order, Ready, Reply, Start, pack, unpack
from harness.models.loaders import Loader, LoaderError, load_with
from harness.models.loaders.errors import describe_error
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.faults import Fault


def serve(request: Start, channel: Channel) -> None:
    """Reply to each order, until the supervisor ends this process."""
    import_modules(request.imports, request.hidden)
    channel.send(Ready())
    model: Loader | None = None
    while True:
        match channel.receive(Order):
            case Load() as order:
                model = None
                gc.collect()  # A model is full of cycles, and would stay in memory beside the next.
                model, reply = _load(order)
                channel.send(reply)
            case Call() as order:
                assert model is not None
                channel.send(_call(order, model))


def import_modules(modules: list[str], hidden: tuple[str, ...] = ()) -> None:
    """Import the user's modules, and make each of `hidden` that they did not need seem not to be installed."""
    if modules:
        sys.path.append(str(Path.cwd()))
    for module in modules:
        _import(module)
    for module in hidden:
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    gc.freeze()  # A collection then skips TensorFlow's own objects, and is quick enough to make before each load.


def _import(module: str) -> None:
    try:
        importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise BadInputError(f"--import {module} is not installed. Name its package with --with.") from None
        raise EnvironmentFailedError(
            f"--import {module} failed: {describe_error(error)}\n"
            "Choose a version of it that fits this runtime, with --with."
        ) from None


def _load(order: Load) -> tuple[Loader | None, Reply]:
    start = time.perf_counter()
    try:
        model = load_with(order.loader, order.folder, order.tags)
    except LoaderError as error:
        return None, Reply(fault=Fault.of(error))
    except Exception as error:
        return None, Reply(error=describe_error(error))
    return model, Reply(seconds=time.perf_counter() - start)


def _call(order: Call, loader: Loader) -> Reply:
    request = unpack(order.request)
    start = time.perf_counter()
    try:
        outputs = loader.call(order.signature, request)
    except LoaderError as error:
        return Reply(fault=Fault.of(error))
    except Exception as error:
        return Reply(error=describe_error(error))
    return Reply(seconds=time.perf_counter() - start, outputs=pack(outputs))
