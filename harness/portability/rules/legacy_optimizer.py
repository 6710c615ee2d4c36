"""A Keras 2 optimizer with slot variables, which the Python loader can rebuild only with Keras 2."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook

LEGACY_OPTIMIZER = FindingKind(
    "legacy_optimizer",
    "It holds a legacy Keras optimizer, which the Python loader cannot rebuild without tf-keras.",
    "Export it with include_optimizer=False. If your server has tf-keras, check it with --with tf-keras.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    objects = inspection.graph.meta_graph.object_graph_def.nodes
    if any(saved.slot_variables and saved.user_object.identifier == "optimizer" for saved in objects):
        for runtime in inspection.runtimes:
            if not runtime.comes_with_keras_2:
                yield Obstacle(Outlook.BREAKS, LEGACY_OPTIMIZER.at(), runtime)
