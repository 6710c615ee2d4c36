"""Where the Keras that wrote a file can be had."""

import dataclasses

from packaging.version import Version

from harness.matrix import runtimes
from harness.matrix.runtimes import Runtime
from harness.matrix.targets import Target, select_targets
from harness.models.keras_files.model import KerasFile
from harness.models.runs.runner import RunSettings
from harness.workers.environment import Environment
from harness.workers.jobs import Job

_LEGACY_KERAS = "TF_USE_LEGACY_KERAS"


def writer_of(file: KerasFile, settings: RunSettings) -> Target:
    """Return the first runtime whose Keras is no older than the file's, or else the newest.

    Keras 3 is a package of its own, so that runtime gets the file's release of it. A target of `settings` with the
    same name is taken, since a user's interpreter may hold what the model needs.
    """
    having_that_major = [runtime for runtime in runtimes.listed() if file.major == 2 or runtime.keras]
    later = [runtime for runtime in having_that_major if _keras_of(runtime, file.major) >= file.version]
    runtime = later[0] if later else having_that_major[-1]
    name = runtime.name
    if file.major == 3 and _keras_of(runtime, file.major) != file.version:
        name += f"+keras==3.{file.version[1]}.{file.patch}"
    given = [target for target in settings.targets if target.name == name]
    (target,) = given[:1] or select_targets(name, [], settings.extras, needs_tools=False)
    if file.major == 2 and runtime.tf_keras:
        return _with_tf_keras(target)
    return target


def _keras_of(runtime: Runtime, major: int) -> tuple[int, ...]:
    """Keras 2 is numbered like TensorFlow, as tf-keras is."""
    return Version(runtime.tensorflow if major == 2 else runtime.keras).release[:2]


def _with_tf_keras(target: Target) -> Target:
    legacy = target.with_variables({_LEGACY_KERAS: "1"})

    def prepare(job: Job) -> Environment:
        return dataclasses.replace(legacy.prepare(job), unrequested=())

    return dataclasses.replace(target, name=f"{target.name}+{_LEGACY_KERAS}=1", prepare=prepare)
