"""A meta graph's nodes, and which of them a request or an initialiser can reach."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

INIT_SIGNATURE = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")


@dataclass(frozen=True)
class Use:
    """A node, in a function or else at the top. Under XLA it needs no CPU kernel."""

    node: Any
    function: str = ""
    is_compiled: bool = False

    @property
    def place(self) -> str:
        name = self.function.removeprefix("__inference_").rstrip("0123456789").removesuffix("_")
        return f"op {self.node.op} ({f'in function {name}' if name else f'node {self.node.name}'})"


def node_name(reference: str) -> str:
    return reference.removeprefix("^").partition(":")[0]


def tensor_names(info: Any) -> list[str]:
    """The tensors of one input or output of a signature: several, if it is sparse or ragged."""
    if info.HasField("coo_sparse"):
        sparse = info.coo_sparse
        return [sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name]
    if info.HasField("composite_tensor"):
        return [name for part in info.composite_tensor.components for name in tensor_names(part)]
    return [info.name]


def _are_compatible(one: Any, other: Any) -> bool:
    sizes = zip(one.dim, other.dim, strict=False)
    agree = len(one.dim) == len(other.dim) and all(min(a.size, b.size) < 0 or a.size == b.size for a, b in sizes)
    return one.unknown_rank or other.unknown_rank or agree


class Graph:
    def __init__(self, meta_graph: Any) -> None:
        self.meta_graph = meta_graph
        self.nodes = {node.name: node for node in meta_graph.graph_def.node}
        self.functions = {function.signature.name: function for function in meta_graph.graph_def.library.function}
        self.signatures = {
            name: each for name, each in sorted(meta_graph.signature_def.items()) if not name.startswith("__")
        }

    def inputs(self, signature: str) -> dict[str, Any]:
        return {name: self.as_built(info) for name, info in self.signatures[signature].inputs.items()}

    def everything(self) -> Iterator[Use]:
        yield from map(Use, self.nodes.values())
        for name, function in self.functions.items():
            yield from (Use(node, name) for node in function.node_def)

    @functools.cached_property
    def at_load(self) -> list[Use]:
        """What restoring the variables and running the initialiser reach."""
        meta = self.meta_graph
        roots = [meta.saver_def.restore_op_name]
        if INIT_SIGNATURE in meta.signature_def:
            roots += [info.name for info in meta.signature_def[INIT_SIGNATURE].outputs.values()]
        for key in set(_INIT_COLLECTIONS) & set(meta.collection_def):
            roots += meta.collection_def[key].node_list.value
        return self._reached(roots, fed=())

    @functools.cached_property
    def by_request(self) -> dict[str, list[Use]]:
        def names(infos: Any) -> list[str]:
            return [name for info in infos.values() for name in tensor_names(info)]

        return {name: self._reached(names(each.outputs), names(each.inputs)) for name, each in self.signatures.items()}

    def reachable(self) -> Iterator[Use]:
        yield from self.at_load
        for uses in self.by_request.values():
            yield from uses

    def as_built(self, info: Any) -> Any:
        """A signature's tensor as the graph has it, where the two disagree. Early writers declared no shape at all."""
        name, _, output = info.name.partition(":")
        attributes = self.nodes[name].attr if name in self.nodes and output in ("", "0") else {}
        built = type(info)()
        built.CopyFrom(info)
        if "dtype" in attributes and self.nodes[name].op == "Placeholder":
            built.dtype = attributes["dtype"].type
        for shape in attributes["_output_shapes"].list.shape[:1] if "_output_shapes" in attributes else ():
            if not info.HasField("tensor_shape") or not _are_compatible(shape, info.tensor_shape):
                built.tensor_shape.CopyFrom(shape)
        return built

    def is_misdeclared(self, info: Any) -> bool:
        return not _are_compatible(self.as_built(info).tensor_shape, info.tensor_shape)

    def called_by(self, node: Any) -> list[str]:
        names = [node.op]
        for attribute in node.attr.values():
            match attribute.WhichOneof("value"):
                case "func":
                    names.append(attribute.func.name)
                case "list":
                    names += [each.name for each in attribute.list.func]
        return [name for name in names if name in self.functions]

    def _reached(self, roots: Iterable[str], fed: Iterable[str]) -> list[Use]:
        given = {name.removesuffix(":0") for name in fed}
        found: dict[str, Use] = {}
        waiting = list(roots)
        while waiting:
            reference = waiting.pop()
            name = node_name(reference)
            if reference.removesuffix(":0") not in given and name in self.nodes and name not in found:
                found[name] = Use(self.nodes[name])
                waiting += self.nodes[name].input
        return self._with_calls(list(found.values()))

    def inside(self, functions: Iterable[str]) -> list[Use]:
        return self._with_calls(
            [Use(node, name) for name in functions if name in self.functions for node in self.functions[name].node_def]
        )

    def _with_calls(self, uses: list[Use]) -> list[Use]:
        entered = set()
        for use in uses:  # It grows as functions are entered.
            for name in self.called_by(use.node):
                function = self.functions[name]
                is_compiled = use.is_compiled or any(
                    "_XlaMustCompile" in a and a["_XlaMustCompile"].b for a in (use.node.attr, function.attr)
                )
                if (name, is_compiled) not in entered:
                    entered.add((name, is_compiled))
                    uses += [Use(node, name, is_compiled) for node in function.node_def]
        return uses
