"""Writes the models of the grid in the runtime that it runs in."""

import runpy

from harness.matrix.channel import Channel
from harness.models.grid_writer.messages import Catalogue, Write, Written

_LONGEST_ERROR = 2000


def serve(source_file: str, channel: Channel) -> None:
    """Write each model that is ordered, from a file that has `MODELS` and `AbsentError`."""
    source = runpy.run_path(source_file)
    channel.send(Catalogue(list(source["MODELS"])))
    while True:
        order = channel.receive(Write)
        try:
            reply = Written(inputs=source["MODELS"][order.name](order.folder))
        except source["AbsentError"]:
            reply = Written(is_absent=True)
        except Exception as error:
            reply = Written(error=f"{type(error).__name__}: {error}"[:_LONGEST_ERROR])
        channel.send(reply)
