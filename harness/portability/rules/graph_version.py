"""A graph that says that it must not be read by a runtime's version of GraphDef."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook

GRAPH_VERSION = FindingKind("graph_version", "Its graph refuses a reader of version {version}.")


def find(inspection: Inspection) -> Iterator[Obstacle]:
    versions = inspection.graph.meta_graph.graph_def.versions
    for runtime in inspection.runtimes:
        if versions.min_consumer > runtime.graph_version or runtime.graph_version in versions.bad_consumers:
            yield Obstacle(Outlook.BREAKS, GRAPH_VERSION.at(version=runtime.graph_version), runtime)
