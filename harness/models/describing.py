"""What `inspect` says of a model."""

import math
from typing import Any

from harness.matrix import runtimes
from harness.models.flow import Scope
from harness.models.needs import needs_of
from harness.models.reading import Model
from harness.models.specs import Spec, shape_of
from harness.portability.verdicts import Verdict, verdicts


def portability(model: Model) -> dict[str, Verdict]:
    return verdicts(model.graph.meta_graph, [runtime.name for runtime in runtimes.listed()])


def facts(model: Model, found: dict[str, Verdict]) -> dict[str, Any]:
    scope, assets = Scope(model.graph), model.folder / "assets"

    def described(info: Any, is_input: bool) -> str:
        spec = Spec.of(info)
        features = needs_of(scope, info.name, assets).features if is_input and spec.dtype == "string" else {}
        inside = ", ".join(f"{key}: {feature}" for key, (feature, _) in sorted(features.items()))
        return f"{spec}, each a tf.Example of {inside}" if features else str(spec)

    variables = [
        use.node for use in model.graph.at_load if use.node.op in ("VarHandleOp", "VariableV2") and not use.function
    ]
    return {
        "written_by": model.graph.meta_graph.meta_info_def.tensorflow_version or "unknown",
        "tags": [list(each.meta_info_def.tags) for each in model.proto.meta_graphs],
        "signatures": {
            name: {
                side: {key: described(info, side == "inputs") for key, info in sorted(getattr(each, side).items())}
                for side in ("inputs", "outputs")
            }
            for name, each in model.graph.signatures.items()
        },
        "variables": len(variables),
        "weights": sum(math.prod(size or 0 for size in shape_of(node.attr["shape"].shape) or ()) for node in variables),
        "assets": sorted(
            path.relative_to(model.folder).as_posix() for path in model.folder.glob("assets*/**/*") if path.is_file()
        ),
        "bytes": model.size(),
        "oldest_runtime": next((release for release, verdict in found.items() if verdict.status != "breaks"), None),
    }
