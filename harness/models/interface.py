"""How a new model differs from an old one in what its clients can see without calling it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from harness.findings import Finding, FindingKind
from harness.models.judgement import Judgement
from harness.models.savedmodel.defaults import feature_defaults, input_defaults
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import TensorSpec, specs_of
from harness.portability.graph import Graph
from harness.results.status import Status

_KEEP_IT = "Export it as it was, or change its clients first."
TAGS_GONE = FindingKind("tags_gone", "It is gone.", _KEEP_IT)
SIGNATURE_GONE = FindingKind("signature_gone", "It is gone.", _KEEP_IT)
METHOD_CHANGED = FindingKind("method_changed", "Its method was `{old}`, and is `{new}`.", _KEEP_IT)
INPUT_GONE = FindingKind("input_gone", "The input `{input}` is gone.", _KEEP_IT)
INPUT_RENAMED = FindingKind("input_renamed", "The input `{input}` is renamed `{new}`.", _KEEP_IT)
INPUT_CHANGED = FindingKind("input_changed", "The input `{input}` was {old}, and is {new}.", _KEEP_IT)
INPUT_ADDED = FindingKind("input_added", "The input `{input}` is new, and must be sent.", _KEEP_IT)
DEFAULT_GONE = FindingKind("default_gone", "The input `{input}` has lost its default, and must be sent.", _KEEP_IT)
DEFAULT_CHANGED = FindingKind("default_changed", "The input `{input}` has another default.", _KEEP_IT)
FEATURE_DEFAULT_GONE = FindingKind(
    "default_gone", "The feature `{feature}` has lost its default, and must be sent.", _KEEP_IT
)
FEATURE_DEFAULT_CHANGED = FindingKind("default_changed", "The feature `{feature}` has another default.", _KEEP_IT)
OUTPUT_GONE = FindingKind("output_gone", "The output `{output}` is gone.", _KEEP_IT)
OUTPUT_RENAMED = FindingKind("output_renamed", "The output `{output}` is renamed `{new}`.", _KEEP_IT)
OUTPUT_CHANGED = FindingKind("output_changed", "The output `{output}` was {old}, and is {new}.", _KEEP_IT)
OUTPUT_ADDED = FindingKind("output_added", "The output `{output}` is new.")
SIZE = FindingKind("size", "{old:,} bytes before, and {new:,} now.")


def compare_tags(old: SavedModel, new: SavedModel) -> dict[str, Judgement]:
    """Return a judgement for each set of tags that either model has a graph for."""
    old_tags, new_tags = (set(map(_joined, model.tag_sets)) for model in (old, new))
    judgements = {}
    for tags in sorted(old_tags | new_tags):
        if tags not in new_tags:
            judgements[tags] = Judgement(Status.CHANGED, [TAGS_GONE.at(tags=tags)])
        elif tags not in old_tags:
            judgements[tags] = Judgement(Status.ADDED)
        else:
            judgements[tags] = _compare_other_graphs(old, new, tags)
    return judgements


def _compare_other_graphs(old: SavedModel, new: SavedModel, tags: str) -> Judgement:
    """Return how the signatures under those tags differ, unless they are the ones that have results of their own."""
    if tags == _joined(old.tags) == _joined(new.tags):
        return Judgement(Status.SAME)
    old, new = _with_graph(old, tags), _with_graph(new, tags)
    findings = []
    for signature in old.graph.signatures:
        judgement = compare_signature(old, new, signature)
        if judgement.status is Status.CHANGED:
            findings += [replace(one, message=f"`{signature}`: {one.message}") for one in judgement.findings]
    return Judgement(Status.CHANGED if findings else Status.SAME, findings)


def _with_graph(model: SavedModel, tags: str) -> SavedModel:
    graphs = (graph for graph in model.proto.meta_graphs if _joined(graph.meta_info_def.tags) == tags)
    return replace(model, graph=Graph(next(graphs)))


def _joined(tags: Iterable[str]) -> str:
    return ",".join(sorted(tags))


def compare_signature(old: SavedModel, new: SavedModel, signature: str) -> Judgement:
    """Return the judgement on a signature that either model has."""
    if signature not in new.graph.signatures:
        return Judgement(Status.CHANGED, [SIGNATURE_GONE.at(signature=signature)])
    if signature not in old.graph.signatures:
        return Judgement(Status.ADDED)
    breaks = [
        *_method_changes(old, new, signature),
        *_input_changes(old, new, signature),
        *_default_changes(old, new, signature),
        *_feature_default_changes(old, new, signature),
        *_output_changes(old, new, signature),
    ]
    added_outputs = set(new.output_specs(signature)) - set(new_output_names(old, new, signature).values())
    additions = [OUTPUT_ADDED.at(signature=signature, output=name) for name in sorted(added_outputs)]
    if breaks:
        return Judgement(Status.CHANGED, [*breaks, *additions])
    if additions:
        return Judgement(Status.ADDED, additions)
    return Judgement(Status.SAME)


def compare_size(old: SavedModel, new: SavedModel) -> Judgement:
    """Return the two sizes, which no client can see."""
    return Judgement(Status.SAME, [SIZE.at(old=old.size(), new=new.size())])


def new_input_names(old: SavedModel, new: SavedModel, signature: str) -> dict[str, str]:
    """Return the name in `new` of each input of `old` that is still there."""
    return _new_names(_declared_inputs(old, signature), _declared_inputs(new, signature))


def new_output_names(old: SavedModel, new: SavedModel, signature: str) -> dict[str, str]:
    """Return the name in `new` of each output of `old` that is still there."""
    return _new_names(old.output_specs(signature), new.output_specs(signature))


def _new_names(old: Mapping[str, TensorSpec], new: Mapping[str, TensorSpec]) -> dict[str, str]:
    """A tensor whose name is gone counts as renamed if it is the only one of its spec to go, and just one came."""
    names = {name: name for name in old if name in new}
    gone = [name for name in old if name not in new]
    added = [name for name in new if name not in old]
    for name in gone:
        gone_alike = [other for other in gone if old[other] == old[name]]
        added_alike = [other for other in added if new[other] == old[name]]
        if len(gone_alike) == len(added_alike) == 1:
            names[name] = added_alike[0]
    return names


def _declared_inputs(model: SavedModel, signature: str) -> dict[str, TensorSpec]:
    return specs_of(model.graph.signatures[signature].inputs)


def _method_changes(old: SavedModel, new: SavedModel, signature: str) -> Iterator[Finding]:
    old_method, new_method = (model.graph.signatures[signature].method_name for model in (old, new))
    if old_method != new_method:
        yield METHOD_CHANGED.at(signature=signature, old=old_method, new=new_method)


def _input_changes(old: SavedModel, new: SavedModel, signature: str) -> Iterator[Finding]:
    """An input may come to take more shapes, and no fewer."""
    new_specs = _declared_inputs(new, signature)
    names = new_input_names(old, new, signature)
    for name, spec in _declared_inputs(old, signature).items():
        if name not in names:
            yield INPUT_GONE.at(signature=signature, input=name)
        elif names[name] != name:
            yield INPUT_RENAMED.at(signature=signature, input=name, new=names[name])
        elif not _covers(new_specs[name], spec):
            yield INPUT_CHANGED.at(signature=signature, input=name, old=str(spec), new=str(new_specs[name]))
    for name in new_specs:
        if name not in names.values():
            yield INPUT_ADDED.at(signature=signature, input=name)


def _default_changes(old: SavedModel, new: SavedModel, signature: str) -> Iterator[Finding]:
    """Every request that we put has all its inputs, so only the graphs can show what a client that omits one gets."""
    old_defaults, new_defaults = (input_defaults(model.graph, signature) for model in (old, new))
    for name, new_name in new_input_names(old, new, signature).items():
        if name not in old_defaults:
            continue
        if new_name not in new_defaults:
            yield DEFAULT_GONE.at(signature=signature, input=name)
        elif new_defaults[new_name].differs_from(old_defaults[name]):
            yield DEFAULT_CHANGED.at(signature=signature, input=name)


def _feature_default_changes(old: SavedModel, new: SavedModel, signature: str) -> Iterator[Finding]:
    """A generated `tf.Example` has all its features, too."""
    old_defaults, new_defaults = (feature_defaults(model.graph, signature) for model in (old, new))
    for key, old_default in old_defaults.items():
        if old_default is None or key not in new_defaults:
            continue
        if (new_default := new_defaults[key]) is None:
            yield FEATURE_DEFAULT_GONE.at(signature=signature, feature=key)
        elif new_default.differs_from(old_default):
            yield FEATURE_DEFAULT_CHANGED.at(signature=signature, feature=key)


def _output_changes(old: SavedModel, new: SavedModel, signature: str) -> Iterator[Finding]:
    """An output may come to give fewer shapes, and no more."""
    new_specs = new.output_specs(signature)
    names = new_output_names(old, new, signature)
    for name, spec in old.output_specs(signature).items():
        if name not in names:
            yield OUTPUT_GONE.at(signature=signature, output=name)
        elif names[name] != name:
            yield OUTPUT_RENAMED.at(signature=signature, output=name, new=names[name])
        elif not _covers(spec, new_specs[name]):
            yield OUTPUT_CHANGED.at(signature=signature, output=name, old=str(spec), new=str(new_specs[name]))


def _covers(wider: TensorSpec, narrower: TensorSpec) -> bool:
    return (wider.dtype, wider.layout) == (narrower.dtype, narrower.layout) and wider.takes(narrower.shape)
