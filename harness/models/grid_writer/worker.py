"""Writes the models of the grid in the runtime that it runs in."""

import runpy
from pathlib import Path

from harness.matrix.channel import Channel
from harness.models.grid_writer.messages import Catalogue, Write, Written

_LONGEST_ERROR = 2000


def serve(source_files: list[str], channel: Channel) -> None:
    """Write each model that is ordered, from files that each have `MODELS` and `AbsentError`."""
    sources = {Path(file).stem: runpy.run_path(file) for file in source_files}
    channel.send(Catalogue({stem: list(source["MODELS"]) for stem, source in sources.items()}))
    while True:
        order = channel.receive(Write)
        source = next(source for source in sources.values() if order.name in source["MODELS"])
        try:
            reply = Written(inputs=source["MODELS"][order.name](order.folder))
        except source["AbsentError"]:
            reply = Written(is_absent=True)
        except Exception as error:
            reply = Written(error=f"{type(error).__name__}: {error}"[:_LONGEST_ERROR])
        channel.send(reply)
