"""What a meta graph says of itself: its tags, its writer, its functions' aliases and the ops that it uses."""

from collections.abc import Iterable, Mapping

import tensorflow as tf

from harness.compat import op_defs
from harness.compat.functions import Function, Trace, all_traces, is_trace
from harness.compat.types import Proto, TfFunction
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._stripping import strip_debug_ops, strip_default_attributes, strip_saver


def finish_meta_graph(meta_graph: Proto, library: FunctionLibrary, options: tf.saved_model.SaveOptions) -> None:
    """Strip a graph that has all its nodes, and fill in its `meta_info_def`.

    Raises:
        ValueError: An op is from a namespace that `options` do not allow.
        TypeError: An alias stands for something other than functions.
    """
    if getattr(options, "experimental_skip_saver", False):
        strip_saver(meta_graph)
    graph = meta_graph.graph_def
    nodes = list(graph.node)
    for function in graph.library.function:
        nodes.extend(function.node_def)
    if getattr(options, "experimental_debug_stripper", False):
        strip_debug_ops(nodes)
    strip_default_attributes(nodes)

    op_names = sorted({node.op for node in nodes} - library.functions.keys())
    if options.namespace_whitelist is not None:
        _require_namespaces(op_names, options.namespace_whitelist)

    info = meta_graph.meta_info_def
    info.tags.extend([tf.saved_model.SERVING, *(getattr(options, "extra_tags", None) or ())])
    info.tensorflow_version = tf.__version__
    info.tensorflow_git_version = tf.version.GIT_VERSION
    info.stripped_default_attrs = True
    info.stripped_op_list.op.extend(filter(None, map(op_defs.registered, op_names)))
    info.function_aliases.update(_aliases_by_name(options.function_aliases, library))


def _require_namespaces(op_names: list[str], allowed: list[str]) -> None:
    """Refuse ops such as `Addons>Gelu`, unless the part before the `>` is allowed."""
    refused = [name for name in op_names if ">" in name and name.partition(">")[0] not in allowed]
    if refused:
        namespaces = sorted({name.partition(">")[0] for name in refused})
        raise ValueError(
            f"The model uses {', '.join(refused)}, and namespace_whitelist lacks {namespaces}. "
            "Add those if every program that loads the model has these ops."
        )


def _aliases_by_name(
    aliases: Mapping[str, TfFunction | Trace | Iterable[Trace]], library: FunctionLibrary
) -> dict[str, str]:
    return {library.name_of(trace): alias for alias, target in aliases.items() for trace in _traces(alias, target)}


def _traces(alias: str, target: TfFunction | Trace | Iterable[Trace]) -> list[Trace]:
    if isinstance(target, Function):
        return all_traces(target)
    traces = list(target) if isinstance(target, Iterable) else [target]
    if not all(map(is_trace, traces)):
        raise TypeError(
            f"function_aliases[{alias!r}] is a {type(target).__name__}. "
            "Give a tf.function, a concrete function, or a list of concrete functions."
        )
    return traces
