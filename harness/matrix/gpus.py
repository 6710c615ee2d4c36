"""The card that a worker would use, and the releases that cannot run on it."""

import csv
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from harness.matrix import installer
from harness.matrix.runtimes import Runtime
from harness.results.errors import EnvironmentFailedError
from harness.workers.environment import Environment
from harness.workers.jobs import Job

VARIABLES = {
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # Several workers share the card, and the first would take all its memory.
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",  # CUDA then numbers the cards as nvidia-smi does.
}
"""The environment variables of a worker on a GPU."""

_QUERY = ("nvidia-smi", "--query-gpu=index,uuid,name,driver_version,compute_cap", "--format=csv,noheader")
_BLACKWELL = 12.0
_FAIL_ON_BLACKWELL = {
    "<=2.15": "its ptxas does not know that card",
    "2.16": "its kernels for sm_90a cannot be compiled for that card",
    "2.20": "its kernels for sm_90a cannot be compiled for that card",
}
_TRIAL = """
import tensorflow as tf
tf.config.set_soft_device_placement(False)
with tf.device("GPU:0"):
    tf.nn.relu(tf.random.normal([8, 8]) @ tf.ones([8, 8])).numpy()
"""


@dataclass(frozen=True)
class Card:
    """A GPU, as nvidia-smi lists it. `capability` is its compute capability, such as 9.0."""

    index: str
    uuid: str
    name: str
    driver: str
    capability: float


def first_visible(variables: Mapping[str, str]) -> Card:
    """Return the card that is `GPU:0` under those variables and the user's, or raise EnvironmentFailedError.

    Asking the driver lets a machine with no GPU fail before it downloads CUDA.
    """
    cards = _listed()
    chosen = {**os.environ, **variables}.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if chosen.startswith("MIG-") and cards:  # A part of a card, whose id does not tell which.
        if len({card.name for card in cards}) > 1:
            raise EnvironmentFailedError(
                "The card of a MIG instance cannot be told among unlike cards. Name a whole one."
            )
        return cards[0]
    for card in cards:
        if chosen == card.index or (chosen.startswith("GPU-") and card.uuid.startswith(chosen)):
            return card
    raise EnvironmentFailedError(
        "There is no GPU: nvidia-smi lists none, or CUDA_VISIBLE_DEVICES hides it. Use --device cpu."
    )


def _listed() -> list[Card]:
    try:
        lines = subprocess.run(_QUERY, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()
        rows = csv.reader(filter(None, lines), skipinitialspace=True)
        return [Card(index, uuid, name, driver, float(capability)) for index, uuid, name, driver, capability in rows]
    except (OSError, subprocess.SubprocessError, ValueError):
        return []


def refuse_if_known_to_fail(runtime: Runtime, card: Card) -> None:
    """Raise EnvironmentFailedError for a release whose wheel cannot run on the card."""
    for releases, cause in _FAIL_ON_BLACKWELL.items():
        if card.capability >= _BLACKWELL and runtime.meets(releases):
            raise EnvironmentFailedError(
                f"TF {runtime.name} cannot run on the {card.name} (compute capability {card.capability}): {cause}. "
                "Use a later release or an older card, or give a build of your own with --python."
            )


def require_working(environment: Environment, runtime: str, card: Card, job: Job) -> None:
    """Raise EnvironmentFailedError unless a few ops run on the card. Left alone, TensorFlow would use the CPU."""
    job.announce(f"trying the {card.name}")
    installer.run_step(
        [str(environment.python), "-c", _TRIAL],
        f"Running TF {runtime} on the {card.name}",
        "Check the driver, or use another release or --device cpu.",
        job,
        environment.variables(),
    )
