"""Carries out orders about models, in any Python that has TensorFlow."""

import dataclasses
import functools
import gc
import importlib
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from harness.models.loaders import Loader, LoaderError, load_with, session
from harness.models.loaders.errors import describe_error
from harness.models.worker import keras_messages, messages
from harness.models.worker.arrays import PackedArray, pack, unpack
from harness.models.worker.messages import Order, Reply
from harness.models.worker.probe import Probe
from harness.models.worker.tables import read_tables
from harness.models.worker.taps import TappedModel
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.faults import Fault
from harness.workers.channel import Channel

_run_source = functools.cache(runpy.run_path)


def serve(request: messages.Start, channel: Channel) -> None:
    """Reply to each order, until the supervisor ends this process."""
    _import_modules(request)
    channel.send(messages.Ready())
    holder = _ModelHolder(request.imports)
    while True:
        order = channel.receive(Order)
        try:
            reply = holder.carry_out(order)
        except LoaderError as error:
            reply = Reply(fault=Fault.of(error))
        except Exception as error:
            reply = Reply(error=describe_error(error))
        channel.send(reply)


@dataclasses.dataclass
class _ModelHolder:
    """The one model in hand, and the signature of it that was inlined last. `imports` are the user's modules."""

    imports: list[str]
    model: Loader | None = None
    folder: str = ""
    probe: Probe | None = None
    tapped: TappedModel | None = None

    def carry_out(self, order: Order) -> Reply:
        match order:
            case messages.Load():
                return self._load(order.folder, lambda: load_with(order.loader, order.folder, order.tags))
            case messages.LoadSession():
                return self._load(order.folder, lambda: session.load(order.folder, order.tags, order.has_grappler))
            case messages.Call():
                return self._call(order)
            case messages.LoadTapped():
                self._drop_the_model()
                self.tapped = TappedModel(order)
                return Reply()
            case messages.Observe():
                assert self.tapped is not None
                return self.tapped.observe(order)
            case messages.ReadTables():
                return read_tables(self._session_loader().session, order.sources)
            case messages.InlineFunctions():
                return self._inline(order)
            case messages.Fetch() | messages.Record():
                return self._run_inlined(order)
            case keras_messages.KerasOrder():
                return self._about_keras(order)
            case messages.SaveAgain():
                loaded = tf.saved_model.load(order.source, order.tags)
                tf.saved_model.save(loaded, order.destination, dict(loaded.signatures))
                return Reply()
            case messages.ListModels():
                return messages.ModelNames(names=list(_run_source(order.source)["MODELS"]))
            case messages.WriteModel():
                return _write_model(order)
        raise TypeError(f"{type(order).__name__} is not an order about a model.")

    def _about_keras(self, order: keras_messages.KerasOrder) -> Reply:
        """Each module is imported when it is needed, since it imports Keras, and some work under one Keras alone."""
        from harness.models.loaders import keras

        match order, self.model:
            case keras_messages.LoadKeras() as load, _:
                return self._load(load.path, lambda: keras.load(load, self.imports))
            case keras_messages.TraceKeras() as tracing, _:
                from harness.models.worker.keras_traces import trace

                self._drop_the_model()
                self.model, reply = trace(tracing, self.imports)
                return reply
            case keras_messages.RecordLayers(request), keras.KerasLoader() as loader:
                from harness.models.worker.keras_layers import record_layers

                return record_layers(loader, unpack(request))
            case keras_messages.DescribeKeras(), keras.KerasLoader() as loader:
                from harness.models.repair.keras.describe import describe

                return keras_messages.KerasDescribed(blueprint=describe(loader.model))
            case keras_messages.WriteKeras(blueprint, path), _:
                from harness.models.repair.keras.write import write

                return keras_messages.KerasWritten(changes=write(blueprint, path, keras.custom_objects(self.imports)))
        raise TypeError(f"{type(order).__name__} needs a Keras model in hand.")

    def _drop_the_model(self) -> None:
        self.model = self.probe = self.tapped = None
        gc.collect()  # A model is full of cycles, and would stay in memory beside the next.

    def _load(self, folder: str, load: Callable[[], Loader]) -> Reply:
        self._drop_the_model()
        start = time.perf_counter()
        self.model, self.folder = load(), folder
        return Reply(seconds=time.perf_counter() - start)

    def _call(self, order: messages.Call) -> Reply:
        assert self.model is not None
        request = unpack(order.request)
        start = time.perf_counter()
        outputs = self.model.call(order.signature, request)
        return Reply(seconds=time.perf_counter() - start, outputs=pack(outputs))

    def _session_loader(self) -> session.SessionLoader:
        assert isinstance(self.model, session.SessionLoader)
        return self.model

    def _inline(self, order: messages.InlineFunctions) -> Reply:
        loader = self._session_loader()
        self.probe = Probe(loader.session, loader.graph, self.folder, order)
        tables = read_tables(loader.session, order.tables)
        return messages.InlinedSignature(steps=self.probe.steps, output_steps=self.probe.outputs, tables=tables)

    def _run_inlined(self, order: messages.Fetch | messages.Record) -> Reply:
        assert self.probe is not None
        request = unpack(order.request)
        replaced = {step: array.unpack() for step, array in order.replaced.items()}
        if isinstance(order, messages.Record):
            self.probe.record(request, replaced, Path(order.folder))
            return Reply()
        values = zip(order.steps, self.probe.fetch(request, replaced, order.steps), strict=True)
        return Reply(outputs={str(step): [PackedArray.of(value)] for step, value in values})


def _write_model(order: messages.WriteModel) -> Reply:
    source = _run_source(order.source)
    try:
        return messages.ModelWritten(inputs=source["MODELS"][order.name](order.folder))
    except source["AbsentError"]:
        return messages.ModelWritten(is_absent=True)


def _import_modules(request: messages.Start) -> None:
    """Import the user's modules, and make each hidden one that they did not need seem not to be installed."""
    if request.imports:
        sys.path.append(str(Path.cwd()))
    for module in request.imports:
        _import(module)
    for module in request.hidden:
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
