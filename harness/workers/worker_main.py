"""The first code of a worker, run by path in a Python that has nothing of ours installed.

usage: worker_main.py MODULE MESSAGES_FD ORDERS_FD [FOLDER_OF_PACKAGES...]
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder, whose files would shadow the standard library's.

import contextlib
import faulthandler
import functools
import importlib
import importlib.util
import os
import queue
import signal
import site
import threading
from multiprocessing.connection import Connection
from pathlib import Path


def import_harness() -> None:
    """Import the package by its place, so that no other `harness` on the path can stand in for it."""
    spec = importlib.util.spec_from_file_location("harness", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["harness"])


def _listen(connection: Connection, orders: "queue.SimpleQueue[object]") -> None:
    """Pass on the supervisor's orders. Its pipe closes when it dies, however it dies, and then so does this group."""
    try:
        with contextlib.suppress(EOFError):
            while True:
                orders.put(connection.recv())
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os.killpg(0, signal.SIGKILL)


def _main(module: str, messages_fd: str, orders_fd: str, *layers: str) -> None:
    log = os.dup(sys.stderr.fileno())  # Stays the log when pytest captures standard error.
    faulthandler.enable(log, all_threads=False)
    faulthandler.register(signal.SIGUSR1, log, all_threads=True)
    for layer in layers:
        site.addsitedir(layer)
    import_harness()
    from harness.results.faults import Fault
    from harness.workers.channel import Channel, send
    from harness.workers.tensorflow_import import tensorflow_failure

    os.set_inheritable(int(messages_fd), False)
    messages = Connection(int(messages_fd), readable=False)
    orders: queue.SimpleQueue[object] = queue.SimpleQueue()
    incoming = Connection(int(orders_fd), writable=False)
    channel = Channel(functools.partial(send, messages), orders.get, has_order=lambda: not orders.empty())
    try:
        request = incoming.recv()  # It imports the modules of its classes, which may need what this Python lacks.
        threading.Thread(target=_listen, args=(incoming, orders), daemon=True).start()
        importlib.import_module(module).serve(request, channel)
    except Exception as error:
        send(messages, Fault.of(tensorflow_failure(error) or error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
