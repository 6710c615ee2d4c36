"""The layers of the matrix: packages that only some work needs, added to a runtime when they are first used."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement

from harness.matrix import packages, runtimes
from harness.matrix.definition import matrix
from harness.matrix.extras import Extra, with_extras
from harness.matrix.hosts import Host
from harness.matrix.interpreters import probe
from harness.matrix.runtimes import Runtime
from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError
from harness.workers.environment import Environment
from harness.workers.jobs import Job


def wanted(layer: str, tensorflow: str) -> list[str]:
    """Return the requirements of a layer beside a version of TensorFlow. It may need none."""
    return [text for text, releases in matrix().layers[layer].items() if Condition.parse(releases).holds(tensorflow)]


def lock_file(layer: str, runtime: Runtime) -> Path:
    """Return the lock of what a layer adds to a runtime's own lock."""
    return packages.LOCKS / layer / f"{runtime.name}.txt"


def with_layers(environment: Environment, layers: Iterable[str], job: Job) -> Environment:
    """Return `environment` with those layers, building each if need be. Its versions then name what they hold.

    A runtime that has no lock, or a user's interpreter, gets the newest versions that fit beside its own packages.

    Raises:
        BadInputError: There is no such layer.
        EnvironmentFailedError: A layer cannot be installed.
    """
    for layer in layers:
        if layer not in matrix().layers:
            raise BadInputError(f"The matrix has no layer {layer!r}. Choose from {', '.join(matrix().layers)}.")
        tensorflow = environment.versions["tensorflow"]
        requirements = wanted(layer, tensorflow)
        if not requirements:
            continue
        is_locked = "lock" in environment.versions
        if is_locked:
            (runtime,) = runtimes.select(release_of(tensorflow))
            extras = [Extra.parse_alone(pin) for pin in packages.pins_for(lock_file(layer, runtime), Host.current())]
        else:
            extras = [Extra.parse(text) for text in requirements]
        built = with_extras(Environment(environment.python), probe(str(environment.python), is_locked), extras, job)
        if built.extras:
            names = {Requirement(text).name for text in requirements}
            held = dict(pin.partition("==")[::2] for pin in built.extra_pins)
            versions = {name: held[name] for name in sorted(names & held.keys())} | environment.versions
            environment = dataclasses.replace(
                environment, layers=(*environment.layers, built.extras), versions=versions
            )
    return environment
