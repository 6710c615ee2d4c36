"""Whether a runtime uses oneDNN, which depends on its release, the processor and TF_ENABLE_ONEDNN_OPTS."""

import dataclasses
import hashlib
import os
from pathlib import Path

from harness.results.files import write_text
from harness.results.model import ONEDNN
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.processes import run_to_end

_PROGRAM = Path(__file__).parents[1] / "compat" / "onednn.py"
_CPU_INFO = Path("/proc/cpuinfo")


def with_onednn_noted(environment: Environment, job: Job) -> Environment:
    """Return an environment of the cache whose versions say `on` or `off` for oneDNN, or `unknown`."""
    variables = {**os.environ, **environment.variables()}
    # Asking takes half a second, so the answer is kept. A cache may be copied to a machine with another processor.
    conditions = repr([variables.get("TF_ENABLE_ONEDNN_OPTS"), _processor_features()])
    kept = environment.python.parents[1] / f"onednn-{hashlib.sha256(conditions.encode()).hexdigest()[:10]}"
    if not kept.exists():
        lines = run_to_end([str(environment.python), "-I", str(_PROGRAM)], job, variables=variables).output.splitlines()
        write_text(kept, next((state for state in ("on", "off") if f"oneDNN {state}" in lines), "unknown"))
    return dataclasses.replace(environment, versions={**environment.versions, ONEDNN: kept.read_text("utf-8")})


def _processor_features() -> list[str]:
    if not _CPU_INFO.exists():  # The builds for macOS have no oneDNN.
        return []
    lines = _CPU_INFO.read_text("utf-8").splitlines()
    return sorted({line for line in lines if line.startswith(("flags", "Features", "CPU part"))})
