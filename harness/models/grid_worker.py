"""Writes the models of the grid in the runtime that it runs in."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any


def serve(request: dict[str, Any], send: Callable[[dict[str, Any]], None], _: object) -> None:
    source = runpy.run_path(request["source"])
    for name, write in source["MODELS"].items():
        if name in (request["names"] or [name]):
            try:
                inputs = write(str(Path(request["folder"], name)))
                send({"event": "model", "name": name, "inputs": inputs})
            except source["AbsentError"]:
                continue
            except Exception as error:
                send({"event": "model", "name": name, "error": f"{type(error).__name__}: {error}"[:2000]})
    send({"event": "done"})
