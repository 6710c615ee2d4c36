"""Holds one side of an explanation, in any Python that has TensorFlow."""

import gc
from pathlib import Path

import tensorflow as tf

from harness.matrix.channel import Channel
from harness.models.calls.messages import Call, Order, PackedArray, Ready, Reply, Start, pack, unpack
from harness.models.calls.worker import import_modules
from harness.models.explain.messages import Fetch, Open, Record, Unfold, Unfolded
from harness.models.explain.probe import Probe
from harness.models.loaders.errors import describe_error
from harness.models.loaders.session import SessionLoader
from harness.models.tables.worker import read_tables
from harness.portability.graph import Graph


def serve(request: Start, channel: Channel) -> None:
    """Reply to each order, until the supervisor ends this process."""
    import_modules(request.imports, request.hidden)
    channel.send(Ready())
    model: _LoadedModel | None = None
    while True:
        order = channel.receive(Order)
        try:
            if isinstance(order, Open):
                model = None
                gc.collect()
                model = _LoadedModel(order)
                channel.send(Reply())
            else:
                assert model is not None
                channel.send(model.carry_out(order))
        except Exception as error:
            channel.send(Reply(error=describe_error(error)))


class _LoadedModel:
    def __init__(self, order: Open) -> None:
        config = tf.compat.v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = not order.has_grappler
        self._folder = order.folder
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with self._session.graph.as_default():
            self._graph = Graph(tf.compat.v1.saved_model.load(self._session, order.tags, order.folder))
        self._probe: Probe | None = None

    def carry_out(self, order: Order) -> Reply:
        match order:
            case Call():
                loader = SessionLoader(self._session, self._graph.signatures)
                return Reply(outputs=pack(loader.call(order.signature, unpack(order.request))))
            case Unfold():
                self._probe = Probe(self._session, self._graph, self._folder, order)
                tables = read_tables(self._session, order.tables)
                return Unfolded(steps=self._probe.steps, output_steps=self._probe.outputs, tables=tables)
        assert isinstance(order, Fetch | Record)
        assert self._probe is not None
        request, replaced = unpack(order.request), {step: array.unpack() for step, array in order.replaced.items()}
        if isinstance(order, Record):
            self._probe.record(request, replaced, Path(order.folder))
            return Reply()
        values = self._probe.fetch(request, replaced, order.steps)
        return Reply(
            outputs={str(step): [PackedArray.of(value)] for step, value in zip(order.steps, values, strict=True)}
        )
