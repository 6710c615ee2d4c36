"""Loads a model and saves it again, in the runtime that it runs in."""

import tensorflow as tf

from harness.matrix.channel import Channel
from harness.models.calls.messages import Ready
from harness.models.calls.worker import import_modules
from harness.models.loaders.errors import describe_error
from harness.models.repair.messages import SaveAgain, Saved


def serve(order: SaveAgain, channel: Channel) -> None:
    """Carry out the one order."""
    import_modules(order.imports)
    channel.send(Ready())
    try:
        loaded = tf.saved_model.load(order.source, order.tags)
        tf.saved_model.save(loaded, order.destination, dict(loaded.signatures))
    except Exception as error:
        channel.send(Saved(describe_error(error)))
    else:
        channel.send(Saved())
