"""What Classify and Regress ask of a signature, and of its answers.

Read from servables/tensorflow/classifier.cc and regressor.cc. By default the server goes by the names of the inputs and
outputs, and does not look at a signature's method name.
"""

from collections.abc import Iterator, Mapping

from harness.findings import Finding, FindingKind
from harness.models.inputs.raw import API_BY_METHOD, Api
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import TensorSpec, specs_of
from harness.portability.protos import Shape

API_REFUSES = FindingKind(
    "api_refuses",
    "TF Serving's {api} fails on signature {signature}: {reason}.",
    "Export a signature that fits {api}, or send Predict requests.",
    is_warning=True,
)

_DTYPE_BY_OUTPUT = {Api.CLASSIFY: {"classes": "string", "scores": "float32"}, Api.REGRESS: {"outputs": "float32"}}


def declared_api(model: SavedModel, signature: str) -> Api | None:
    """Return the one of the two that a signature's method name invites clients to use."""
    return API_BY_METHOD.get(model.graph.signatures[signature].method_name)


def api_for_examples(model: SavedModel, signature: str) -> Api:
    """Return the one of the two that suits a signature better. REST's `examples` go to either, as the URL says."""
    return Api.REGRESS if list(model.output_specs(signature)) == ["outputs"] else Api.CLASSIFY


def warnings(model: SavedModel) -> Iterator[Finding]:
    """Yield one for each signature that does not fit the API that its method name declares."""
    for signature in model.graph.signatures:
        api = declared_api(model, signature)
        if api and (reason := signature_misfit(api, model, signature)):
            yield API_REFUSES.at(signature=signature, api=api.value, reason=reason)


def signature_misfit(api: Api, model: SavedModel, signature: str) -> str:
    """Return why an API fails on a signature whatever the request, or nothing."""
    inputs, outputs = model.input_specs(signature), specs_of(model.graph.outputs(signature))
    if list(inputs) != ["inputs"]:
        return f"it needs one input, named `inputs`, and there are {list(inputs)}"
    if inputs["inputs"].dtype != "string" or not inputs["inputs"].is_dense:
        return f"it feeds serialized examples, and `inputs` is {inputs['inputs']}"
    dtypes = _DTYPE_BY_OUTPUT[api]
    if len(outputs) > len(dtypes) or dtypes.keys().isdisjoint(outputs):
        wanted = "one output, named `outputs`" if api is Api.REGRESS else "`classes` or `scores`, of at most 2 outputs"
        return f"it needs {wanted}, and there are {list(outputs)}"
    for name in sorted(dtypes.keys() & outputs.keys()):
        if outputs[name].dtype != dtypes[name] or not outputs[name].is_dense:
            return f"it needs `{name}` as {dtypes[name]}, and that is {outputs[name]}"
    return shape_misfit(api, {name: spec.shape for name, spec in outputs.items()}, examples=None)


def shape_misfit(api: Api, shapes: Mapping[str, Shape], examples: int | None) -> str:
    """Return why an API fails on outputs of those shapes, or nothing. A size that is unknown may be right."""
    wanted: list[tuple[int | None, ...]] = [(examples, None)]
    if api is Api.REGRESS:
        wanted = [(examples,), (examples, 1)]
    widths = set()
    for name, dtype in _DTYPE_BY_OUTPUT[api].items():
        shape = shapes.get(name)
        if shape is None:
            continue
        if not any(_may_be(shape, each) for each in wanted):
            needed = " or ".join(str(TensorSpec(dtype, each)) for each in wanted)
            return f"it needs `{name}` as {needed}, with a row for each example, and that is {TensorSpec(dtype, shape)}"
        widths |= set(shape[1:]) - {None}
    if len(widths) > 1:
        return "`classes` and `scores` differ in their number of columns"
    return ""


def _may_be(shape: tuple[int | None, ...], wanted: tuple[int | None, ...]) -> bool:
    return len(shape) == len(wanted) and all(
        None in pair or pair[0] == pair[1] for pair in zip(shape, wanted, strict=True)
    )
