"""The portability rules, one in each file. To add one, write a file that is a `Rule`, and name it in `RULES`."""

import importlib
from collections.abc import Iterator
from typing import Protocol

from harness.portability.inspection import Inspection, Obstacle

RULES = (
    "unknown_op",
    "invalid_attribute",
    "ignored_attribute",
    "missing_kernel",
    "pinned_device",
    "refused_setting",
    "uncompilable",
    "xla_module",
    "static_length",
    "uninitialized_resource",
    "python_call",
    "legacy_optimizer",
    "registered_saver",
    "unknown_tensor",
    "v1_signature",
    "invalid_output",
    "empty_queue",
    "graph_version",
    "unknown_object",
)
"""The files of this folder, in the order in which their findings are shown."""


class Rule(Protocol):
    """A module that knows one way in which a model can fail on a runtime."""

    def find(self, inspection: Inspection) -> Iterator[Obstacle]:
        """Yield the obstacles to running the model, on each runtime that is inspected."""


def find_obstacles(inspection: Inspection) -> list[Obstacle]:
    """Return what all the rules find."""
    rules: list[Rule] = [importlib.import_module(f"{__name__}.{name}") for name in RULES]
    return [obstacle for rule in rules for obstacle in rule.find(inspection)]
