"""Writing the Keras 3 file of a blueprint. This runs under Keras 3."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from harness.findings import Finding, FindingKind
from harness.models.loaders.errors import describe_error
from harness.models.repair.keras import training
from harness.models.repair.keras.blueprint import COMPILE_LOST, Blueprint
from harness.models.repair.keras.build import Builder
from harness.models.repair.keras.layers import WEIGHTS_SCALED

NEEDS_YOUR_CODE = FindingKind(
    "needs_your_code",
    "It still needs your own {names}.",
    "Register each with `keras.saving.register_keras_serializable` and import it, or pass it in `custom_objects`.",
    is_warning=True,
)


def write(blueprint: Blueprint, path: str, custom: Mapping[str, Any]) -> list[Finding]:
    """Save the model of a blueprint, and return what differs from the old one. Raise LoaderError if none can be."""
    tf.keras.backend.clear_session()
    builder = Builder(custom)
    model, weights = builder.build(blueprint.model)
    maker = builder.maker
    if blueprint.training:
        try:
            training.compile_like(model, blueprint.training, maker)
        except Exception as error:
            maker.note(COMPILE_LOST.at(reason=describe_error(error)))
        else:
            is_scaled = any(change.kind == WEIGHTS_SCALED.name for change in maker.changes)
            maker.note(training.COMPILE_CARRIED.at())
            maker.note(training.give_state(model, blueprint.training, weights, is_scaled))
    if maker.used:
        maker.note(NEEDS_YOUR_CODE.at(names=", ".join(f"`{name}`" for name in sorted(maker.used))))
    model.save(path)
    return [*maker.changes, *blueprint.warnings]
