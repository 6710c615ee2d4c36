"""What a timing was taken on. Runs of unlike machines are never compared."""

import contextlib
import os
import platform
import re
import subprocess
from pathlib import Path

from harness.results.errors import EnvironmentFailedError


def describe() -> dict[str, str]:
    """Return the system, the processor and the number of cores."""
    processor = platform.processor()
    with contextlib.suppress(OSError):
        if model_name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model_name[1]
    return {"system": f"{platform.system()} {platform.machine()}", "processor": processor, "cores": str(os.cpu_count())}


def require_gpu() -> dict[str, str]:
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
