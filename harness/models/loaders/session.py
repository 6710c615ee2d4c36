"""The v1 Session loader, which feeds and fetches the tensors that a SignatureDef names, as TF Serving does."""

import functools
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.graphs import build_kernels
from harness.compat.types import Array
from harness.findings import FindingKind
from harness.models.inputs.request import Outputs, Request, from_parts, parts_of
from harness.models.loaders import LoaderError
from harness.models.loaders.errors import describe_error
from harness.portability.graph import Graph, all_tensor_names, tensor_names
from harness.portability.protos import MetaGraphDef
from harness.results.status import Status

NEVER_RUNS = FindingKind("never_runs", "It fails before it sees any input: {error}")


def load(folder: str, tags: list[str], has_grappler: bool = True) -> "SessionLoader":
    """Return the model, in a graph and a session of its own."""
    config = None  # TensorFlow's own, which places an op softly where an empty one would not.
    if not has_grappler:
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        meta_graph = tf.compat.v1.saved_model.load(session, tags, folder)
    return SessionLoader(session, meta_graph)


@dataclass(frozen=True)
class SessionLoader:
    """A session that holds a model, and the graph that it was loaded from."""

    session: tf.compat.v1.Session
    meta_graph: MetaGraphDef

    @functools.cached_property
    def graph(self) -> Graph:
        """That graph, indexed."""
        return Graph(self.meta_graph)

    def call(self, signature: str, request: Request) -> Outputs:
        definition = self.meta_graph.signature_def[signature]
        feeds: dict[str, Array] = {}
        for name, value in request.items():
            feeds.update(zip(tensor_names(definition.inputs[name]), parts_of(value), strict=True))
        fetches = {name: tensor_names(info) for name, info in definition.outputs.items()}
        try:
            fetched = self.session.run(fetches, feeds)
        except tf.errors.OpError:
            self._require_kernels(list(feeds), all_tensor_names(definition.outputs))
            raise
        return {name: from_parts(parts) for name, parts in fetched.items()}

    def _require_kernels(self, feeds: list[str], fetches: list[str]) -> None:
        """Raise LoaderError if the call fails with no values given, so that its request was not the cause."""
        try:
            build_kernels(self.session, feeds, [name for name in fetches if name not in feeds])
        except tf.errors.OpError as error:
            raise LoaderError(Status.RUN_FAILED, NEVER_RUNS.at(error=describe_error(error))) from None
