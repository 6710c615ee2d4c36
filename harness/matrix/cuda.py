"""What a runtime needs to find the CUDA libraries that `tensorflow[and-cuda]` installs beside it."""

import os
from pathlib import Path

INSTALL_OPTIONS = ("--overrides", Path(__file__).with_name("cuda-overrides.txt").as_uri())
"""The options with which uv resolves `tensorflow[and-cuda]`."""

_LARGEST_KERNEL_CACHE = 4 << 30  # A wheel with no kernels for the card compiles them, and the driver keeps them there.


def variables(environment: Path) -> dict[str, str]:
    """Return the variables for a process in a virtual environment. Some releases do not search all of its libraries."""
    packages = sorted(environment.glob("lib/python*/site-packages/nvidia/*"))
    search_paths = {
        "LD_LIBRARY_PATH": [package / "lib" for package in packages],
        "PATH": [package / "bin" for package in packages],  # For ptxas.
    }
    settings = {"CUDA_CACHE_MAXSIZE": os.environ.get("CUDA_CACHE_MAXSIZE", str(_LARGEST_KERNEL_CACHE))}
    for name, folders in search_paths.items():
        ours = [str(folder) for folder in folders if folder.is_dir()]
        settings[name] = os.pathsep.join(filter(None, [*ours, os.environ.get(name)]))
    return settings
