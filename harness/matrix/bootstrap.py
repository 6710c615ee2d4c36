"""The first code of a worker, run by path in a Python that has nothing of ours installed.

usage: bootstrap.py MODULE REQUEST_FILE EVENTS_FD LIFELINE_FD [TOOLS_FOLDER]
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder, whose files would shadow the standard library's.

import faulthandler
import importlib
import importlib.util
import json
import os
import queue
import signal
import threading
from pathlib import Path
from typing import Any


def import_harness() -> None:
    """Import the package by its place, so that no other `harness` on the path can stand in for it."""
    spec = importlib.util.spec_from_file_location("harness", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["harness"])


def _listen(lifeline: int, orders: "queue.SimpleQueue[Any]") -> None:
    """Pass on the supervisor's orders, and die with it."""
    for line in os.fdopen(lifeline, "rb", buffering=0):
        orders.put(json.loads(line))
    os.killpg(0, signal.SIGKILL)


def _main(module: str, request_file: str, events_fd: str, lifeline_fd: str, *tools: str) -> None:
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(int(lifeline_fd), orders), daemon=True).start()
    log = os.dup(sys.stderr.fileno())  # Stays the log when pytest captures standard error.
    faulthandler.enable(log, all_threads=False)
    faulthandler.register(signal.SIGUSR1, log, all_threads=True)
    sys.path.extend(tools)
    import_harness()
    os.set_inheritable(int(events_fd), False)
    events = os.fdopen(int(events_fd), "w")

    def send(event: dict[str, Any]) -> None:
        print(json.dumps(event), file=events, flush=True)

    importlib.import_module(module).serve(json.loads(Path(request_file).read_bytes()), send, orders.get)


if __name__ == "__main__":
    _main(*sys.argv[1:])
