"""A signature that names a tensor which its graph does not have, as after an edit or a renaming import."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.graph import node_name, tensor_names
from harness.portability.inspection import Inspection, Obstacle, Outlook

UNKNOWN_TENSOR = FindingKind(
    "unknown_tensor",
    "Signature {signature} names the tensor `{tensor}`, which is not in its graph.",
    "Build the signature from the tensors of the graph that is exported.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for name, signature in inspection.graph.signatures.items():
        infos = [*signature.inputs.values(), *signature.outputs.values()]
        for tensor in sorted(tensor for info in infos for tensor in tensor_names(info)):
            if node_name(tensor) not in inspection.graph.nodes:
                yield Obstacle(Outlook.BREAKS, UNKNOWN_TENSOR.at(signature=name, tensor=tensor))
