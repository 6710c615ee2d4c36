"""What a timing was taken on. Runs of different machines are never compared."""

import contextlib
import os
import platform
import re
from pathlib import Path

from harness.matrix.gpus import Card


def describe(card: Card | None = None) -> dict[str, str]:
    """Return the system, the processor and the number of cores, and the card and its driver if one is used."""
    processor = platform.processor()
    with contextlib.suppress(OSError):
        if model_name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model_name[1]
    system = f"{platform.system()} {platform.machine()}"
    facts = {"system": system, "processor": processor, "cores": str(os.cpu_count())}
    if card:
        facts |= {"card": card.name, "driver": card.driver}
    return facts
