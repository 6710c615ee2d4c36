"""A cluster's tasks, as processes in a network namespace that has only loopback.

Upstream's servers listen on every interface, and take any graph from anyone. In there, nothing else can reach them.
"""

import contextlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import harness

SECONDS_FOR_A_CASE = 600
_FIRST_PORT = 2222
_START = Path(__file__).with_name("start.py")


@contextlib.contextmanager
def private_network():
    """Yield the words that run a command in a new namespace. Where none can be had, the case is unsupported."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("a network namespace needs unshare, nsenter and ip")
    unshare, nsenter = ["unshare", "--net"], ["nsenter", "--net"]
    if os.geteuid():
        unshare += ["--user", "--map-root-user"]
        nsenter += ["--user", "--preserve-credentials"]
    # The namespace lasts as long as `cat` does, which ends when this process closes its input.
    command = [*unshare, "sh", "-c", "ip link set lo up && echo up && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
        if (answer := holder.stdout.readline()) != b"up\n":
            pytest.skip(f"no network namespace can be had: {answer.decode().strip()}")
        yield [*nsenter, f"--target={holder.pid}"]


class Task:
    """One process, and its log."""

    def __init__(self, name, process, log_path, deadline):
        self.name = name
        self.process = process
        self._log_path = log_path
        self._deadline = deadline

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    def wait_until(self, holds):
        while True:
            has_ended = self.process.poll() is not None
            if holds():
                return
            assert not has_ended, f"{self.name} has ended:\n{self.log[-3000:]}"
            assert time.monotonic() < self._deadline, f"{self.name} is out of time:\n{self.log[-3000:]}"
            time.sleep(0.05)

    def wait_for(self, text, times=1):
        self.wait_until(lambda: self.log.count(text) >= times)

    def exit_code(self):
        self.wait_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def result(self):
        """Wait for it to end well, and return what its program reported, if anything."""
        assert self.exit_code() == 0, f"{self.name} has failed:\n{self.log[-3000:]}"
        reports = [line.removeprefix("REPORT ") for line in self.log.splitlines() if line.startswith("REPORT ")]
        return {name: value for report in reports for name, value in json.loads(report).items()}

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cluster:
    """Starts the tasks of one program. `jobs` gives the number of each kind. An evaluator need not be listed."""

    def __init__(self, in_namespace, implementation, folder, script, *arguments, **jobs):
        self.model_dir = folder / "model"
        self.tasks = []
        self._folder = folder
        self._deadline = time.monotonic() + SECONDS_FOR_A_CASE
        program = [script, self.model_dir, *arguments]
        self._command = [
            *in_namespace,
            sys.executable,
            "-B",
            "-u",
            _START,
            implementation,
            SECONDS_FOR_A_CASE,
            *program,
        ]
        ports = iter(range(_FIRST_PORT, _FIRST_PORT + sum(jobs.values())))
        self.addresses = {job: [f"localhost:{next(ports)}" for _ in range(count)] for job, count in jobs.items()}

    def start(self, job, index=0):
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        variables["TF_CONFIG"] = json.dumps({"cluster": self.addresses, "task": {"type": job, "index": index}})
        folders = [str(Path(harness.__file__).parents[1]), os.environ.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        if importlib.util.find_spec("tf_keras"):  # As under `tfharness run`.
            variables["TF_USE_LEGACY_KERAS"] = "1"
        log_path = self._folder / f"{len(self.tasks)}-{job}-{index}.log"
        with log_path.open("wb") as log:
            process = subprocess.Popen([str(word) for word in self._command], env=variables, stdout=log, stderr=log)
        self.tasks.append(Task(f"{job} {index}", process, log_path, self._deadline))
        return self.tasks[-1]

    def start_all(self):
        """Return the tasks, in the order of the jobs."""
        return [self.start(job, index) for job, addresses in self.addresses.items() for index in range(len(addresses))]

    def saved_steps(self):
        return sorted(int(path.stem.rpartition("-")[2]) for path in self.model_dir.glob("model.ckpt-*.index"))
