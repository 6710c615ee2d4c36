"""Where a command's work runs: runtimes of the matrix, and users' own interpreters."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.matrix import cuda, gpus, packages, runtimes
from harness.matrix.definition import matrix
from harness.matrix.environments import build_runtime, build_tools, rests_on_a_lock
from harness.matrix.extras import Extra, with_extras
from harness.matrix.hosts import Host
from harness.matrix.interpreters import Interpreter, probe
from harness.matrix.onednn import with_onednn_noted
from harness.matrix.runtimes import Runtime
from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.model import ONEDNN, is_variant
from harness.workers.environment import Environment
from harness.workers.jobs import Job


@dataclass(frozen=True)
class Target:
    """A place to run workers.

    Attributes:
        name: The runtime that its results name.
        flags: What selects it again on a command line.
        prepare: Builds whatever it needs, or raises EnvironmentFailedError.
        has_users_packages: Whether it may hold packages that no runtime of the matrix does.
        variables: The environment variables that its name promises.
        card: The GPU that its work is to run on, if any.
    """

    name: str
    flags: tuple[str, ...]
    prepare: Callable[[Job], Environment]
    has_users_packages: bool = False
    variables: tuple[tuple[str, str], ...] = ()
    card: gpus.Card | None = None

    def on_a_gpu(self, runtime: Runtime | None = None) -> "Target":
        """Return the same place, whose workers use the first visible card. `runtime` is its own, if we build it.

        Raises:
            EnvironmentFailedError: There is no card.
        """
        card = gpus.first_visible(dict(self.variables))

        def prepare(job: Job) -> Environment:
            if runtime:
                gpus.refuse_if_known_to_fail(runtime, card)
            environment = self.prepare(job)
            environment = dataclasses.replace(
                environment,
                overrides={**environment.overrides, **gpus.VARIABLES},
                versions={**environment.versions, "card": card.name, "driver": card.driver},
            )
            gpus.require_working(environment, self.name, card, job)
            return environment

        return dataclasses.replace(self, prepare=prepare, card=card)

    def with_variables(self, variables: Mapping[str, str]) -> "Target":
        """Return the same place, where workers start with these environment variables.

        Raises:
            BadInputError: It is a variant that sets one of them otherwise.
        """
        for name, value in self.variables:
            if variables.get(name, value) != value:
                raise BadInputError(f"This command runs with {name}={variables[name]}. Take it out of {self.name}.")

        def prepare(job: Job) -> Environment:
            environment = self.prepare(job)
            environment = dataclasses.replace(environment, overrides={**environment.overrides, **variables})
            return with_onednn_noted(environment, job) if ONEDNN in environment.versions else environment

        return dataclasses.replace(self, prepare=prepare)


def select_targets(
    tf: str | None, pythons: Sequence[str], extras: Sequence[Extra] = (), needs_tools: bool = True, on_gpu: bool = False
) -> list[Target]:
    """Return the targets of `--tf`, `--python`, `--with` and `--device`.

    With neither of the first two, they are those of HARNESS_TF, or the default runtimes.
    """
    if os.name != "posix":
        raise EnvironmentFailedError("Workers cannot run on Windows. Use WSL, Linux or macOS.")
    targets = []
    if tf is None and not pythons:
        targets = _managed_targets(os.environ.get("HARNESS_TF") or None, extras, on_gpu)
    elif tf is not None:
        targets = _managed_targets(tf, extras, on_gpu)
    for python in pythons:
        taken = [target.name for target in targets]
        target = users_interpreter(python, extras, taken, needs_tools=needs_tools)
        targets.append(target.on_a_gpu() if on_gpu else target)
    return targets


def managed(runtime: Runtime, extras: Sequence[Extra] = (), stands_in_for: Runtime | None = None) -> Target:
    """Return the target of a runtime that the harness builds."""

    def prepare(job: Job) -> Environment:
        if stands_in_for:
            job.announce(f"takes the place of {stands_in_for.name}, which has no wheel for {Host.current()}")
        interpreter = probe(str(build_runtime(runtime, job)), isolated=True)
        versions = interpreter.all_versions() if is_variant(runtime.name) else interpreter.versions()
        if rests_on_a_lock(runtime):
            versions["lock"] = packages.lock_digest(runtime.base)
        variables = cuda.variables(interpreter.path.parents[1]) if runtime.has_cuda else {}
        variables |= dict(runtime.variation.variables)
        environment = Environment(
            interpreter.path,
            versions=versions,
            hides_gpus=not runtime.has_cuda and "CUDA_VISIBLE_DEVICES" not in variables,
            overrides=variables,
            unrequested=() if "tf-keras" in runtime.variation.packages else ("tf_keras",),
        )
        return with_extras(with_onednn_noted(environment, job), interpreter, extras, job)

    flags = ("--tf", runtime.name, *_with_flags(extras))
    target = Target(
        runtime.name, flags, prepare, bool(extras or runtime.variation.packages), runtime.variation.variables
    )
    return target.on_a_gpu(runtime) if runtime.has_cuda else target


def users_interpreter(
    given: str,
    extras: Sequence[Extra] = (),
    taken: Sequence[str] = (),
    needs_tensorflow: bool = True,
    needs_tools: bool = True,
) -> Target:
    """Return the target of `--python`. It is named by its TensorFlow release, with a suffix if that name is taken."""
    interpreter = probe(given)
    name = "python"
    if interpreter.tensorflow:
        name = release_of(interpreter.tensorflow)
    if name in taken:
        name = f"{name}+python{len(taken)}"

    def prepare(job: Job) -> Environment:
        if needs_tensorflow:
            _require_tensorflow(interpreter, given)
        environment = Environment(interpreter.path, versions=interpreter.versions())
        lacking = [pin for pin in matrix().tools if pin.partition("==")[0] not in interpreter.packages]
        if needs_tools and lacking:
            environment = dataclasses.replace(environment, tools=build_tools(interpreter, lacking, job))
        return with_extras(environment, interpreter, extras, job)

    return Target(name, ("--python", given, *_with_flags(extras)), prepare, has_users_packages=True)


def _managed_targets(tf: str | None, extras: Sequence[Extra], on_gpu: bool) -> list[Target]:
    """Where a default runtime or `newest` has no wheel, the nearest that has one takes its place."""
    if on_gpu:
        chosen = [each for each in runtimes.select(tf) if tf not in (None, "all") or each.meets(runtimes.WITH_CUDA)]
        return [managed(runtimes.with_cuda(runtime), extras) for runtime in chosen]
    host = Host.current()
    targets: dict[Runtime, Target] = {}
    for asked in runtimes.select(tf):
        is_by_role = tf is None or ("newest" in tf and asked.base == runtimes.listed()[-1])
        if is_by_role and (nearest := host.nearest(asked)) != asked:
            targets.setdefault(nearest, managed(nearest, extras, stands_in_for=asked))
        else:
            targets.setdefault(asked, managed(asked, extras))
    return list(targets.values())


def _with_flags(extras: Sequence[Extra]) -> list[str]:
    return [word for extra in extras for word in extra.flags]


def _require_tensorflow(interpreter: Interpreter, given: str) -> None:
    if not interpreter.tensorflow:
        raise EnvironmentFailedError(f"{given} has no TensorFlow. Install it there, or use --tf.")
    oldest = runtimes.listed()[0].name
    is_supported = Condition.parse(f">={oldest}").holds(interpreter.tensorflow)
    if not is_supported or not Condition.parse(">=3.10").holds(interpreter.version):
        raise EnvironmentFailedError(
            f"{given} has TF {interpreter.tensorflow} on Python {interpreter.version}. "
            f"Use TF {oldest} or later, on Python 3.10 or later."
        )
