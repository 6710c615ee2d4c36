"""Messages cross between any two supported Pythons."""

import pickle
import pickletools
from multiprocessing import Pipe
from pathlib import Path

from harness.conformance.plan import Plan
from harness.workers.channel import send


def test_a_path_travels_without_the_name_of_a_module_of_pathlib():
    plan = Plan(Path("/my cases"), expectations=(Path("known.toml"),))
    receiver, sender = Pipe(duplex=False)
    with receiver, sender:
        send(sender, plan)
        content = receiver.recv_bytes()
    assert [word for _, word, _ in pickletools.genops(content) if "pathlib" in str(word)] == []
    assert pickle.loads(content) == plan
