"""What `inspect` shows of a model."""

import math
from typing import TypedDict

from harness.models.graph.dataflow import Flow, Scope
from harness.models.savedmodel.features import features_in
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import TensorSpec
from harness.portability import ops
from harness.portability.inspection import Outlook
from harness.portability.protos import NodeDef, SignatureDef, TensorInfo, shape_of


class SignatureDescription(TypedDict):
    """The dtype and shape of each tensor of a signature, as text."""

    inputs: dict[str, str]
    outputs: dict[str, str]


class Description(TypedDict):
    """What a model holds, in the form that a results file stores."""

    written_by: str
    tags: list[list[str]]
    signatures: dict[str, SignatureDescription]
    variables: int
    weights: int
    assets: list[str]
    bytes: int
    oldest_runtime: str | None


def describe_model(model: SavedModel) -> Description:
    """Return what a model holds."""
    graph = model.graph
    scope = Scope(graph)
    variables = [use.node for use in graph.at_load if use.node.op in ops.VARIABLES and not use.function]
    assets = [path for path in model.folder.glob("assets*/**/*") if path.is_file()]
    working = [release for release, found in model.portability.items() if found.status is not Outlook.BREAKS]
    return Description(
        written_by=graph.meta_graph.meta_info_def.tensorflow_version or "unknown",
        tags=model.tag_sets,
        signatures={name: _describe_signature(signature, scope) for name, signature in graph.signatures.items()},
        variables=len(variables),
        weights=sum(map(_count_weights, variables)),
        assets=sorted(path.relative_to(model.folder).as_posix() for path in assets),
        bytes=model.size(),
        oldest_runtime=next(iter(working), None),
    )


def _describe_signature(signature: SignatureDef, scope: Scope) -> SignatureDescription:
    return SignatureDescription(
        inputs={name: _describe_input(info, scope) for name, info in sorted(signature.inputs.items())},
        outputs={name: str(TensorSpec.of(info)) for name, info in sorted(signature.outputs.items())},
    )


def _describe_input(info: TensorInfo, scope: Scope) -> str:
    spec = TensorSpec.of(info)
    if spec.dtype == "string" and (features := features_in(Flow.of_tensor(scope, info.name))):
        listed = ", ".join(f"{key}: {features[key]}" for key in sorted(features))
        return f"{spec}, each a tf.Example of {listed}"
    return str(spec)


def _count_weights(variable: NodeDef) -> int:
    return math.prod(size or 0 for size in shape_of(variable.attr["shape"].shape) or ())
