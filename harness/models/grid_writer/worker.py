"""Writes the models of the grid in the runtime that it runs in."""

import runpy

from harness.matrix.channel import Channel
from harness.models.grid_writer.messages import Catalogue, Write, Written

_LONGEST_ERROR = 2000


def serve(source_files: list[str], channel: Channel) -> None:
    """Write each model that is ordered, from files that each have `MODELS` and `AbsentError`."""
    sources = {name: source for source in map(runpy.run_path, source_files) for name in source["MODELS"]}
    channel.send(Catalogue(list(sources)))
    while True:
        order = channel.receive(Write)
        source = sources[order.name]
        try:
            reply = Written(inputs=source["MODELS"][order.name](order.folder))
        except source["AbsentError"]:
            reply = Written(is_absent=True)
        except Exception as error:
            reply = Written(error=f"{type(error).__name__}: {error}"[:_LONGEST_ERROR])
        channel.send(reply)
