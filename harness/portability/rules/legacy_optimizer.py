"""A Keras 2 optimizer with slot variables, which the Python loader can rebuild only with Keras 2."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.subject import Obstacle, Outlook, Subject

LEGACY_OPTIMIZER = FindingKind(
    "legacy_optimizer", "It holds a legacy Keras optimizer, so from 2.16 on the Python loader needs tf-keras installed."
)


def find(subject: Subject) -> Iterator[Obstacle]:
    objects = subject.graph.meta_graph.object_graph_def.nodes
    if any(saved.slot_variables and saved.user_object.identifier == "optimizer" for saved in objects):
        yield Obstacle(Outlook.OK, LEGACY_OPTIMIZER.at())
