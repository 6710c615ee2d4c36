"""Lock each runtime's packages for every platform, at the newest versions that fit.

example: nox -s locks -- --tf 2.22
"""

import argparse
import functools
from collections import defaultdict
from collections.abc import Sequence

from harness.cli import options, progress
from harness.matrix import installer, packages, runtimes
from harness.matrix.definition import Platform, matrix
from harness.matrix.hosts import Host, oldest_glibc
from harness.matrix.jobs import Job
from harness.matrix.runtimes import Runtime
from harness.results.errors import BadInputError
from harness.results.files import write_text
from maintenance import task

_HEADER = "# Made with uv by `nox -s locks`. It is the whole environment: install it with --no-deps."
_ANY_LATER_GLIBC = "2.999"


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="all", metavar="LIST", help="releases of the matrix (default: all)")
    chosen = runtimes.select(parser.parse_args().tf)
    for runtime in chosen:
        if not runtime.is_locked:
            raise BadInputError(f"{runtime.name} is not in the matrix. Add it with `nox -s add-release`.")
    write(chosen)
    return 0


def write(chosen: Sequence[Runtime]) -> None:
    """Write the lock of each runtime. None is written unless all resolve."""
    texts = progress.scheduler(options.JOBS).run(
        {runtime.name: functools.partial(_lock, runtime) for runtime in chosen}
    )
    for runtime in chosen:
        write_text(packages.lock_file(runtime), texts[runtime.name])


def hosts_of(runtime: Runtime) -> dict[str, Host]:
    """Return, by the name of each platform that has `runtime`, a host that can install all of its packages."""
    hosts = {each.name: Host(each.sys_platform, each.machine, _ANY_LATER_GLIBC) for each in matrix().platforms}
    return {name: host for name, host in hosts.items() if host.can_build(runtime)}


def uv_options(host: Host, glibc: str) -> list[str]:
    """Return the options with which uv takes only the wheels of a platform. `glibc` counts only on Linux."""
    machine = host.machine.replace("arm64", "aarch64")
    system = "apple-darwin"
    if host.sys_platform == "linux":
        system = f"manylinux_{glibc.replace('.', '_')}"
    return ["--python-version", matrix().python, "--python-platform", f"{machine}-{system}", "--only-binary", ":all:"]


def _lock(runtime: Runtime, job: Job) -> str:
    """Each platform is resolved by itself, and keeps the first one's versions where it has their wheels."""
    hosts = hosts_of(runtime)
    platforms = [platform for platform in matrix().platforms if platform.name in hosts]
    platforms_by_pin: dict[str, list[Platform]] = defaultdict(list)
    preferred: list[str] = []
    for platform in platforms:
        job.announce(f"resolving for {platform.name}")
        host = hosts[platform.name]
        wheels_only = uv_options(host, oldest_glibc(runtime))
        pins = installer.resolve(packages.wanted(runtime, host), wheels_only, job, preferred=preferred)
        preferred = preferred or pins
        for pin in (*pins, *packages.wanted_alone(runtime, host)):
            platforms_by_pin[pin].append(platform)

    lines = [_HEADER]
    for pin in sorted(platforms_by_pin, key=lambda pin: pin.split("==")):
        if platforms_by_pin[pin] == platforms:
            lines.append(pin)
        else:
            lines.append(f"{pin} ; {' or '.join(f'({platform.marker})' for platform in platforms_by_pin[pin])}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    task.run(main, __doc__)
