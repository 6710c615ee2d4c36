"""A meta graph's nodes, and which of them a request or an initialiser can reach."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from harness.findings import Finding, FindingKind, Json
from harness.portability import ops
from harness.portability.protos import (
    FunctionDef,
    MetaGraphDef,
    NodeDef,
    SignatureDef,
    TensorInfo,
    TensorShapeProto,
    attribute,
    is_set,
)
from harness.walk import walk

INIT_SIGNATURE = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_TRACED_NAME = re.compile(r"^__(inference|forward)_|_\d+$")  # What TensorFlow adds to the name of a function.


@dataclass(frozen=True)
class NodeUse:
    """A node, in a function or else at the top of the graph. One that XLA compiles needs no CPU kernel."""

    node: NodeDef
    function: str = ""
    is_compiled: bool = False

    def finding(self, kind: FindingKind, signature: str = "", file: str = "", **facts: Json) -> Finding:
        """Return a finding about this node. Its template may use `{where}`, which names the function or the node."""
        function = plain_function_name(self.function)
        where = f"node {self.node.name}"
        if function:
            where = f"in function {function}"
            facts["function"] = self.function
        facts["where"] = where
        node = self.node
        return kind.at(signature=signature, input="", output="", node=node.name, op=node.op, file=file, **facts)


class _Callee(NamedTuple):
    """A function, and whether XLA compiles this call of it."""

    name: str
    is_compiled: bool


def plain_function_name(function: str) -> str:
    """Return the name that a traced function has in its source."""
    return _TRACED_NAME.sub("", function) or function


def node_name(reference: str) -> str:
    """Return the node that an input such as `dense/MatMul:0` or `^init` refers to."""
    return reference.removeprefix("^").partition(":")[0]


def tensor_names(info: TensorInfo) -> list[str]:
    """Return the tensors of one input or output of a signature: several, if it is sparse or ragged."""
    if info.HasField("coo_sparse"):
        sparse = info.coo_sparse
        return [sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name]
    if info.HasField("composite_tensor"):
        return [name for part in info.composite_tensor.components for name in tensor_names(part)]
    return [info.name]


def all_tensor_names(infos: Mapping[str, TensorInfo]) -> list[str]:
    """Return the tensors of all the inputs, or all the outputs, of a signature."""
    return [name for info in infos.values() for name in tensor_names(info)]


class Graph:
    """A meta graph, with its top-level nodes, its functions and its public signatures by name."""

    def __init__(self, meta_graph: MetaGraphDef) -> None:
        self.meta_graph = meta_graph
        self.nodes: dict[str, NodeDef] = {node.name: node for node in meta_graph.graph_def.node}
        self.functions: dict[str, FunctionDef] = {
            function.signature.name: function for function in meta_graph.graph_def.library.function
        }
        self.signatures: dict[str, SignatureDef] = {
            name: signature for name, signature in sorted(meta_graph.signature_def.items()) if not name.startswith("__")
        }

    def inputs(self, signature: str) -> dict[str, TensorInfo]:
        """Return a signature's inputs, with the dtypes and shapes that the graph really takes."""
        return {name: self._as_built(info) for name, info in self.signatures[signature].inputs.items()}

    def outputs(self, signature: str) -> dict[str, TensorInfo]:
        """Return a signature's outputs as the graph really gives them. A shape that nothing records is unknown."""
        outputs = {name: self._as_built(info) for name, info in self.signatures[signature].outputs.items()}
        for info in outputs.values():
            if not info.HasField("tensor_shape"):
                info.tensor_shape.unknown_rank = True
        return outputs

    def is_misdeclared(self, info: TensorInfo) -> bool:
        """Return whether a signature declares a shape that its tensor does not have."""
        return not _are_compatible(self._as_built(info).tensor_shape, info.tensor_shape)

    def everything(self) -> Iterator[NodeUse]:
        """Yield every node, whether or not anything reaches it."""
        yield from map(NodeUse, self.nodes.values())
        for name, function in self.functions.items():
            yield from (NodeUse(node, name) for node in function.node_def)

    @functools.cached_property
    def at_restore(self) -> list[NodeUse]:
        """The nodes that restoring the variables reaches."""
        return self._reached_from([self.meta_graph.saver_def.restore_op_name], fed=())

    @functools.cached_property
    def at_load(self) -> list[NodeUse]:
        """The nodes that restoring the variables and running the initialiser reach."""
        meta_graph = self.meta_graph
        roots = [meta_graph.saver_def.restore_op_name]
        if not meta_graph.meta_info_def.tags and not meta_graph.HasField("saver_def"):
            # A TF 1 Hub module. Python makes a Saver for all its variables.
            roots += [name for name, node in self.nodes.items() if node.op in ops.VARIABLES]
        if INIT_SIGNATURE in meta_graph.signature_def:
            roots += [info.name for info in meta_graph.signature_def[INIT_SIGNATURE].outputs.values()]
        for key in set(_INIT_COLLECTIONS) & set(meta_graph.collection_def):
            roots += meta_graph.collection_def[key].node_list.value
        return self._reached_from(roots, fed=())

    @functools.cached_property
    def by_signature(self) -> dict[str, list[NodeUse]]:
        """The nodes that a request to each signature reaches."""
        return {
            name: self._reached_from(all_tensor_names(signature.outputs), fed=all_tensor_names(signature.inputs))
            for name, signature in self.signatures.items()
        }

    def reachable(self) -> Iterator[NodeUse]:
        """Yield the nodes that loading the model, or any request, reaches."""
        yield from self.at_load
        for uses in self.by_signature.values():
            yield from uses

    def inside(self, functions: Iterable[str]) -> list[NodeUse]:
        """Return the nodes of those functions, and of all that they call."""
        return self._uses_in(_Callee(name, is_compiled=False) for name in functions if name in self.functions)

    def called_by(self, node: NodeDef) -> list[str]:
        """Return the names of the functions that a node calls."""
        names = [node.op]
        for key in sorted(node.attr):  # The order of a protobuf map differs from process to process.
            value = node.attr[key]
            match value.WhichOneof("value"):
                case "func":
                    names.append(value.func.name)
                case "list":
                    names += [function.name for function in value.list.func]
        return [name for name in names if name in self.functions]

    def _as_built(self, info: TensorInfo) -> TensorInfo:
        """Return a signature's tensor as the graph has it, where the two disagree. Early writers declared no shape."""
        built = type(info)()
        built.CopyFrom(info)
        name, _, output = info.name.partition(":")
        if name not in self.nodes or output not in ("", "0"):
            return built
        node = self.nodes[name]
        if node.op == "Placeholder" and "dtype" in node.attr:
            built.dtype = node.attr["dtype"].type
        for shape in attribute(node, "_output_shapes").list.shape[:1]:
            if not info.HasField("tensor_shape") or not _are_compatible(shape, info.tensor_shape):
                built.tensor_shape.CopyFrom(shape)
        return built

    def _reached_from(self, roots: Iterable[str], fed: Iterable[str]) -> list[NodeUse]:
        """Return the nodes that a session runs to compute `roots`, when the `fed` tensors are given."""
        fed_tensors = {name.removesuffix(":0") for name in fed}

        def producers(references: Iterable[str]) -> Iterator[str]:
            for reference in references:
                name = node_name(reference)
                if reference.removesuffix(":0") not in fed_tensors and name in self.nodes:
                    yield name

        names = walk(producers(sorted(roots)), lambda name: producers(self.nodes[name].input), depth_first=True)
        nodes = [self.nodes[name] for name in names]
        return [*map(NodeUse, nodes), *self._uses_in(self._callees(nodes, is_compiled=False))]

    def _uses_in(self, functions: Iterable[_Callee]) -> list[NodeUse]:
        uses = []
        for name, is_compiled in walk(functions, self._callees_of_function):
            uses += [NodeUse(node, name, is_compiled) for node in self.functions[name].node_def]
        return uses

    def _callees_of_function(self, caller: _Callee) -> Iterator[_Callee]:
        return self._callees(self.functions[caller.name].node_def, caller.is_compiled)

    def _callees(self, nodes: Iterable[NodeDef], is_compiled: bool) -> Iterator[_Callee]:
        for node in nodes:
            for name in self.called_by(node):
                yield _Callee(name, is_compiled or must_compile(node) or must_compile(self.functions[name]))


def first_argument_slot(call: NodeDef) -> int:
    """Return the input of a call that is its function's first argument. A branch takes its condition before that."""
    return 1 if call.op in ops.BRANCHES else 0


def must_compile(owner: NodeDef | FunctionDef) -> bool:
    """Return whether a function, or a call, has `jit_compile`."""
    return is_set(owner, "_XlaMustCompile")


def _are_compatible(one: TensorShapeProto, other: TensorShapeProto) -> bool:
    if one.unknown_rank or other.unknown_rank:
        return True
    if len(one.dim) != len(other.dim):
        return False
    return all(a.size == b.size or min(a.size, b.size) < 0 for a, b in zip(one.dim, other.dim, strict=True))
