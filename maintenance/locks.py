"""Lock each runtime's packages for every platform, at the newest versions that fit.

example: nox -s locks -- --tf 2.22
"""

import argparse
import dataclasses
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from harness.cli import options, progress
from harness.matrix import cuda, installer, layers, packages, runtimes
from harness.matrix.definition import Platform, matrix
from harness.matrix.hosts import Host, oldest_glibc
from harness.matrix.runtimes import Runtime
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.files import write_text
from harness.workers.jobs import Job
from maintenance import task

_HEADER = "# Made with uv by `nox -s locks`. It is the whole environment: install it with --no-deps."
_HEADER_OF_A_LAYER = "# Made with uv by `nox -s locks`. It adds to the lock of its runtime: install it with --no-deps."
_GLIBC_OF_LAYERS = "2.28"
_ANY_LATER_GLIBC = "2.999"

CUDA_HOST = Host("linux", "x86_64", _ANY_LATER_GLIBC)


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("--tf", default="all", metavar="LIST", help="releases of the matrix (default: all)")
    parser.add_argument("--layers", action="store_true", help="only their layers and their CUDA builds")
    arguments = parser.parse_args()
    chosen = runtimes.select(arguments.tf)
    for runtime in chosen:
        if not runtime.is_locked:
            raise BadInputError(f"{runtime.name} is not in the matrix. Add it with `nox -s add-release`.")
    if arguments.layers:
        write_layers(chosen)
    else:
        write(chosen)
    return 0


def write(chosen: Sequence[Runtime]) -> None:
    """Write the lock of each runtime, and then those of its layers. None is written unless all runtimes resolve."""
    texts = progress.scheduler(options.JOBS).run(
        {runtime.name: functools.partial(_lock, runtime) for runtime in chosen}
    )
    for runtime in chosen:
        write_text(packages.lock_file(runtime), texts[runtime.name])
    write_layers(chosen)


def write_layers(chosen: Sequence[Runtime]) -> None:
    """Write the locks that rest on those of the runtimes: of each layer that adds something, and of each CUDA build."""
    needed = {
        f"{runtime.name} {layer}": (layer, runtime)
        for runtime in chosen
        for layer in matrix().layers
        if layers.wanted(layer, runtime.tensorflow)
    }
    texts = progress.scheduler(options.JOBS).run(
        {name: functools.partial(_layer_lock, *needed[name]) for name in needed}
    )
    for name, text in texts.items():
        write_text(layers.lock_file(*needed[name]), text)
    write_cuda(chosen)


def write_cuda(chosen: Sequence[Runtime]) -> None:
    """Write the lock of each runtime's CUDA build, if it has one."""
    builds = {runtime.name: runtimes.with_cuda(runtime) for runtime in chosen if runtime.meets(runtimes.WITH_CUDA)}
    jobs = {name: functools.partial(_cuda_lock, runtime) for name, runtime in builds.items()}
    for name, text in progress.scheduler(options.JOBS).run(jobs).items():
        write_text(packages.lock_file(builds[name]), text)


def _cuda_lock(runtime: Runtime, job: Job) -> str:
    """Whatever the CPU build holds too has the same version, so that only the device differs."""
    shared = packages.locked(dataclasses.replace(runtime, has_cuda=False), CUDA_HOST)
    wheels_only = [*uv_options(CUDA_HOST, _GLIBC_OF_LAYERS), *cuda.INSTALL_OPTIONS]
    pins = installer.resolve(packages.wanted(runtime, CUDA_HOST), wheels_only, job, constraints=shared)
    pins += packages.wanted_alone(runtime, CUDA_HOST)
    return "\n".join([_HEADER, *sorted(pins, key=lambda pin: pin.split("=="))]) + "\n"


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
    return _text(_HEADER, platforms_by_pin, platforms)


def _layer_lock(layer: str, runtime: Runtime, job: Job) -> str:
    """A platform that has no wheels of a layer is left out, and its loader is `unsupported` there."""
    hosts = hosts_of(runtime)
    platforms = [platform for platform in matrix().platforms if platform.name in hosts]
    platforms_by_pin: dict[str, list[Platform]] = defaultdict(list)
    for platform in platforms:
        job.announce(f"resolving for {platform.name}")
        host = hosts[platform.name]
        present = packages.locked(runtime, host)
        wanted, wheels_only = layers.wanted(layer, runtime.tensorflow), uv_options(host, _GLIBC_OF_LAYERS)
        try:
            pins = installer.resolve(wanted, wheels_only, job, constraints=present, preferred=list(platforms_by_pin))
        except EnvironmentFailedError as error:
            if platform is platforms[0] or "No solution found" not in str(error):
                raise
            continue
        for pin in set(pins) - set(present):
            platforms_by_pin[pin].append(platform)
    return _text(_HEADER_OF_A_LAYER, platforms_by_pin, platforms)


def _text(header: str, platforms_by_pin: Mapping[str, list[Platform]], platforms: list[Platform]) -> str:
    lines = [header]
    for pin in sorted(platforms_by_pin, key=lambda pin: pin.split("==")):
        if platforms_by_pin[pin] == platforms:
            lines.append(pin)
        else:
            lines.append(f"{pin} ; {' or '.join(f'({platform.marker})' for platform in platforms_by_pin[pin])}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    task.run(main, __doc__)
