"""An object that was saved by a library's own saver, which the Python loader must have too."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook

REGISTERED_SAVER = FindingKind(
    "registered_saver", "The Python loader needs the saver {saver} registered.", "Import its library first."
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    objects = inspection.graph.meta_graph.object_graph_def.nodes
    for saver in sorted({saved.registered_saver for saved in objects} - {""}):
        yield Obstacle(Outlook.UNSURE, REGISTERED_SAVER.at(saver=saver))
