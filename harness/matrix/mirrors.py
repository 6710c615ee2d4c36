"""Where pip gets its packages on this machine, as settings for uv, which reads none of pip's."""

import ast
import functools
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from harness.results.errors import EnvironmentFailedError
from harness.workers.processes import last_lines

_SECTIONS = ("global", "install", ":env:")  # A later one wins, as it does for `pip install`.
UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")
_TRUE = ("1", "true", "yes", "on", "y", "t")


@dataclass(frozen=True)
class Mirror:
    """Environment variables and options for `uv pip`. Addresses are in the first, since they may hold a password."""

    variables: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)


@functools.cache
def configured_mirror() -> Mirror:
    """Return what pip.conf and the `PIP_` variables say, unless the user has given uv an index of its own."""
    if any(os.environ.get(name) for name in UV_INDEX_VARIABLES):
        return Mirror()
    settings = _pip_settings()
    variables = {
        "UV_DEFAULT_INDEX": " ".join(map(_as_url, settings.get("index-url", "").split())),
        "UV_INDEX": " ".join(_usable(settings.get("extra-index-url", ""))),
        "UV_FIND_LINKS": ",".join(_usable(settings.get("find-links", ""))),
        "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        "SSL_CERT_FILE": os.path.expanduser(settings.get("cert", "")),  # noqa: PTH111  (Path would make "" a dot.)
        "ALL_PROXY": settings.get("proxy", ""),
    }
    if variables["UV_INDEX"]:  # pip chooses among all its indexes, where uv would stop at the first with the name.
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    options = []
    if settings.get("no-index", "").lower() in _TRUE:
        options.append("--no-index")
    return Mirror({name: value for name, value in variables.items() if value and name not in os.environ}, options)


def _pip_settings() -> Mapping[str, str]:
    """Ask pip, which alone knows all the places of its files."""
    variables = {name: value for name, value in os.environ.items() if name != "PIP_QUIET"}
    command = [sys.executable, "-I", "-m", "pip", "config", "list", "--verbose"]  # Or else `quiet` would mute it.
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", env=variables)
    if ended.returncode:
        complaint = last_lines(ended.stdout + ended.stderr, 3)
        raise EnvironmentFailedError(f"pip's settings cannot be read:\n{complaint}\nCorrect that file.")
    settings = {}
    for section in _SECTIONS:
        for line in ended.stdout.splitlines():
            key, _, quoted = line.partition("=")
            if key.startswith(f"{section}."):
                settings[key.removeprefix(f"{section}.")] = ast.literal_eval(quoted)
    return settings


def _usable(locations: str) -> list[str]:
    """Return addresses without the folders that do not exist, which pip skips and uv refuses."""
    usable = []
    for url in map(_as_url, locations.split()):
        address = urlsplit(url)
        if address.scheme != "file" or Path(url2pathname(address.path)).exists():
            usable.append(url)
    return usable


def _as_url(location: str) -> str:
    if urlsplit(location).scheme:
        return location
    return Path(location).expanduser().absolute().as_uri()
