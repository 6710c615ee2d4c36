"""Finding the tables that a model's signatures read, and the assets that fill them."""

from collections.abc import Iterable, Iterator

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Scope
from harness.models.savedmodel.file_reads import assets_of
from harness.models.savedmodel.tensors import array_of
from harness.models.worker.messages import TableSource
from harness.portability import ops
from harness.portability.graph import Graph, NodeUse, node_name
from harness.portability.protos import NodeDef, attribute, dtype_name

# A gather from integers is mostly a step of shape arithmetic.
_ROW_DTYPES = ("string", "float16", "float32", "float64")


def lookup_tables(graph: Graph, signatures: Iterable[str]) -> list[TableSource]:
    """Return the hash tables that those signatures reach."""
    sources = []
    for node in _top_nodes(graph, signatures):
        makers = [node]
        if not node.input:  # A model that was loaded and saved again makes each table in a function.
            makers += [use.node for use in graph.inside(graph.called_by(node))]
        for maker in makers:
            if _makes_table(maker):
                value_dtype, key_dtype = maker.attr["value_dtype"].type, maker.attr["key_dtype"].type
                sources.append(TableSource(node.name, node.name, value_dtype, key_dtype))
    return sources


def embeddings(graph: Graph, signatures: Iterable[str]) -> list[TableSource]:
    """Return the variables and the constants that those signatures pick rows from."""
    scope = Scope(graph)
    sources = []
    for node in _top_nodes(graph, signatures):
        dtype = attribute(node, "dtype").type
        if node.op in ops.VARIABLES or (node.op == "Const" and dtype_name(dtype) in _ROW_DTYPES):
            uses = Flow(scope, node.name).uses()
            if any(site.node.op in ops.ROW_GATHERS and slot == 0 for site, slot in uses):
                label = attribute(node, "shared_name").s.decode(errors="replace") or node.name
                sources.append(TableSource(node.name, label, dtype))
    return sources


def inline_rows(graph: Graph, signatures: Iterable[str]) -> Iterator[tuple[str, Array]]:
    """Yield the name and the values of each constant that a function holds and picks rows from, such as labels."""
    seen = set()
    for use in _uses(graph, signatures):
        if not use.function or use.node.op not in ops.ROW_GATHERS or (use.function, use.node.input[0]) in seen:
            continue
        seen.add((use.function, use.node.input[0]))
        for node in graph.functions[use.function].node_def:
            is_source = node.op == "Const" and node.name == node_name(use.node.input[0])
            if is_source and dtype_name(attribute(node, "dtype").type) in _ROW_DTYPES:
                yield node.name, array_of(node.attr["value"].tensor)


def vocabulary_files(graph: Graph) -> set[str]:
    """Return the assets that fill a table, and that no other op reads."""
    scope = Scope(graph)
    files = set()
    for node, filename in assets_of(graph.meta_graph).items():
        readers = set(_ops_reached(Flow(scope, node)))
        if readers & ops.TABLE_FILLS_FROM_FILE and "ReadFile" not in readers:
            files.add(f"assets/{filename}")
    return files


def _ops_reached(path: Flow) -> Iterator[str]:
    """Yield the ops that an asset's path goes to. TensorFlow 2 keeps the path in a variable on its way."""
    for site, slot in path.uses():
        yield site.node.op
        if site.node.op == "AssignVariableOp" and slot == 1 and (variable := site.source(0)):
            yield from (reader.node.op for reader, _ in Flow(variable.scope, variable.node.name).uses())


def _uses(graph: Graph, signatures: Iterable[str]) -> Iterator[NodeUse]:
    return (use for signature in signatures for use in graph.by_signature[signature])


def _top_nodes(graph: Graph, signatures: Iterable[str]) -> list[NodeDef]:
    nodes = {use.node.name: use.node for use in _uses(graph, signatures) if not use.function}
    return [nodes[name] for name in sorted(nodes)]


def _makes_table(node: NodeDef) -> bool:
    """Return whether a node holds a hash table. It goes by the name, since libraries add tables of their own."""
    return "HashTable" in node.op and "key_dtype" in node.attr and "value_dtype" in node.attr
