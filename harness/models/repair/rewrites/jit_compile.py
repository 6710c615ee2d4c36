"""Turns `jit_compile` off for each function that XLA cannot compile. The others keep it."""

from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.portability.graph import plain_function_name
from harness.portability.rules.uncompilable import UNCOMPILABLE_ARGUMENT, UNCOMPILABLE_OP

JIT_TURNED_OFF = FindingKind("jit_turned_off", "Turned jit_compile off for the function {name}.")

_MUST_COMPILE = "_XlaMustCompile"


def fixes(finding: Finding) -> bool:
    return finding.kind in (UNCOMPILABLE_OP.name, UNCOMPILABLE_ARGUMENT.name)


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    return turn_off(draft, {str(finding.facts["compiled"]) for finding in findings})


def turn_off(draft: Draft, functions: set[str]) -> Iterator[Finding]:
    """Edit the draft so that none of these functions is compiled, and yield what was changed."""
    graph = draft.model.graph
    for _, node in draft.nodes():
        if functions.intersection(graph.called_by(node)):
            node.attr.pop(_MUST_COMPILE, None)
    for saved in draft.meta_graph.object_graph_def.nodes:  # The Python loader would compile these again.
        if functions.intersection(saved.function.concrete_functions):
            saved.function.function_spec.ClearField("jit_compile")
    for function in sorted(functions):
        graph.functions[function].attr.pop(_MUST_COMPILE, None)
        yield JIT_TURNED_OFF.at(name=plain_function_name(function), function=function)
