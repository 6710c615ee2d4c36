"""A command ends soon after a stop signal, whatever it is doing, and leaves nothing behind."""

import signal
import subprocess
import sys

import pytest

# A command that holds a draft and a child, and computes with no look at whether it was cancelled.
BUSY_COMMAND = """
import sys, tempfile
from harness.cli import main, runtimes
from harness.workers.jobs import Scheduler
from harness.workers.processes import process_group

def work(job=None):
    with tempfile.TemporaryDirectory(dir=sys.argv[1]), process_group(["sleep", "600"], sys.stderr) as child:
        print(child.pid, flush=True)
        while True:
            pass

runtimes.execute = work if sys.argv[2] == "command" else lambda _: Scheduler().run({"busy": work})
sys.exit(main.main(["runtimes"]))
"""


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@pytest.mark.parametrize(
    ("busy_in", "stop"),
    [("command", signal.SIGINT), ("command", signal.SIGTERM), ("command", signal.SIGHUP), ("job", signal.SIGHUP)],
)
def test_a_busy_command_stops(tmp_path, busy_in, stop):
    command = [sys.executable, "-c", BUSY_COMMAND, tmp_path, busy_in]
    heeding = {"preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}  # The tests may run under nohup.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **heeding) as process:
        child = process.stdout.readline().strip()
        assert is_running(child)
        process.send_signal(stop)
        assert process.wait(60) == 130
    assert (is_running(child), list(tmp_path.iterdir())) == (False, [])
