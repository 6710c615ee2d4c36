"""What a timing was taken on. Runs of different machines are never compared."""

import contextlib
import os
import platform
import re
import subprocess
from pathlib import Path

from harness.results.errors import EnvironmentFailedError


def describe(with_gpu: bool = False) -> dict[str, str]:
    """Return the system, the processor and the number of cores, and if asked the card and its driver."""
    processor = platform.processor()
    with contextlib.suppress(OSError):
        if model_name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model_name[1]
    system = f"{platform.system()} {platform.machine()}"
    facts = {"system": system, "processor": processor, "cores": str(os.cpu_count())}
    if with_gpu:
        facts |= _require_gpu()
    return facts


def _require_gpu() -> dict[str, str]:
    """Return the card and its driver. Asking the driver lets a machine with no GPU fail before it downloads CUDA."""
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, IndexError):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        cards = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()
        card, driver = cards[0].split(", ")
        if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
            return {"card": card, "driver": driver}
    raise EnvironmentFailedError(
        "There is no GPU: nvidia-smi lists none, or CUDA_VISIBLE_DEVICES hides it. Use --device cpu."
    )
