"""The v1 Session loader, which feeds and fetches the tensors that a SignatureDef names, as TF Serving does."""

from collections.abc import Mapping
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.types import Array
from harness.models.inputs.request import Outputs, Request, from_parts, parts_of
from harness.models.loaders import Loader
from harness.portability.graph import tensor_names
from harness.portability.protos import SignatureDef


def load(folder: str, tags: list[str]) -> Loader:
    """Return the model, in a graph and a session of its own."""
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        meta_graph = tf.compat.v1.saved_model.load(session, tags, folder)
    return _SessionLoader(session, meta_graph.signature_def)


@dataclass(frozen=True)
class _SessionLoader:
    session: tf.compat.v1.Session
    signatures: Mapping[str, SignatureDef]

    def call(self, signature: str, request: Request) -> Outputs:
        definition = self.signatures[signature]
        feeds: dict[str, Array] = {}
        for name, value in request.items():
            feeds.update(zip(tensor_names(definition.inputs[name]), parts_of(value), strict=True))
        fetches = {name: tensor_names(info) for name, info in definition.outputs.items()}
        return {name: from_parts(parts) for name, parts in self.session.run(fetches, feeds).items()}
