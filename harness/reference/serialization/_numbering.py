"""Names that do not depend on when a function was traced, so that a second save gives the same bytes.

TensorFlow ends the name of each trace, and of each tensor that it captures, with a count of this process. The
functions of one graph need distinct names, so each model's numbers start at a place that its functions decide.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping

from harness.compat import op_defs
from harness.compat.types import Proto

# All are above any number of TensorFlow's own, and within the 32 bits that its fingerprint parses.
_FIRST_DRAFT_NUMBER = 900_000_000
_FIRST_NUMBERS = range(1_000_000_000, 2_100_000_000)
_COUNT = re.compile(r"(?<=_)\d+(?=(_[a-z]+)*$)")
_DECLARED_NAME = "_user_specified_name"
_PARTNERS = ("forward_function_name", "backward_function_name")


def renumber_functions(meta_graph: Proto) -> dict[str, str]:
    """Number a finished meta graph's functions in the order of their first use, and return the new names by the old."""
    library = meta_graph.graph_def.library
    _renumber_captures(meta_graph)
    draft_names = _number_from(_FIRST_DRAFT_NUMBER, meta_graph)  # Now the functions hold no count of this process.
    digest = hashlib.sha256(library.SerializeToString(deterministic=True)).digest()
    first_number = _FIRST_NUMBERS[int.from_bytes(digest, "big") % len(_FIRST_NUMBERS)]
    final_names = _number_from(first_number, meta_graph)
    return {name: final_names[draft_name] for name, draft_name in draft_names.items()}


def _number_from(first_number: int, meta_graph: Proto) -> dict[str, str]:
    library = meta_graph.graph_def.library
    numbering = _Numbering(library.function, first_number)
    for node in meta_graph.object_graph_def.nodes:
        numbering.rename_in_object(node)
    numbering.rename_in_nodes(meta_graph.graph_def.node)
    for gradient in library.registered_gradients:
        gradient.gradient_func = numbering.name_for(gradient.gradient_func)
    numbering.rename_in_functions()
    for pair in library.gradient:
        pair.function_name = numbering.name_for(pair.function_name)
        pair.gradient_func = numbering.name_for(pair.gradient_func)
    library.function.sort(key=lambda function: function.signature.name)

    traces = meta_graph.object_graph_def.concrete_functions
    for name in list(traces):
        traces[numbering.name_for(name)].CopyFrom(traces[name])
        if numbering.name_for(name) != name:
            del traces[name]
    aliases = meta_graph.meta_info_def.function_aliases
    renamed_aliases = {numbering.name_for(name): alias for name, alias in aliases.items()}
    aliases.clear()
    aliases.update(renamed_aliases)
    return numbering.new_names


class _Numbering:
    """A renamer of functions, which numbers each when it first meets it."""

    def __init__(self, functions: Iterable[Proto], first_number: int) -> None:
        self.new_names: dict[str, str] = {}
        self._functions = {function.signature.name: function for function in functions}
        self._pending: list[Proto] = []
        self._function_attributes: dict[str, list[str]] = {}
        self._first_number = first_number

    def name_for(self, name: str) -> str:
        """Return the new name of a function of the library, and any other name as it is."""
        if name in self._functions and name not in self.new_names:
            self.new_names[name] = _COUNT.sub(str(self._first_number + len(self.new_names)), name)
            self._pending.append(self._functions[name])
        return self.new_names.get(name, name)

    def rename_in_object(self, node: Proto) -> None:
        """Rename the functions that a node of the object graph refers to."""
        match node.WhichOneof("kind"):
            case "function":
                node.function.concrete_functions[:] = [self.name_for(name) for name in node.function.concrete_functions]
            case "bare_concrete_function":
                trace = node.bare_concrete_function
                trace.concrete_function_name = self.name_for(trace.concrete_function_name)
            case "captured_tensor":
                tensor = node.captured_tensor
                tensor.concrete_function = self.name_for(tensor.concrete_function)

    def rename_in_nodes(self, nodes: Iterable[Proto]) -> None:
        """Rename the functions that some NodeDefs call."""
        for node in nodes:
            op = node.op
            if op in self._functions:
                node.op = self.name_for(op)
            for attribute in self._attributes_that_name_functions(op):
                if attribute in node.attr:
                    self._rename_in_attribute(node.attr[attribute])

    def rename_in_functions(self) -> None:
        """Rename each function and what it calls, first those that are used and then the rest."""
        self._rename_pending()
        for name in self._functions:
            self.name_for(name)
        self._rename_pending()

    def _rename_pending(self) -> None:
        while self._pending:
            function = self._pending.pop()
            function.signature.name = self.name_for(function.signature.name)
            for partner in _PARTNERS:
                if partner in function.attr:
                    function.attr[partner].s = self.name_for(function.attr[partner].s.decode()).encode()
            self.rename_in_nodes(function.node_def)

    def _rename_in_attribute(self, value: Proto) -> None:
        if value.HasField("func"):
            value.func.name = self.name_for(value.func.name)
        for function in value.list.func:
            function.name = self.name_for(function.name)

    def _attributes_that_name_functions(self, op: str) -> list[str]:
        if op not in self._function_attributes:
            definition = op_defs.registered(op)
            attributes = definition.attr if definition else ()
            self._function_attributes[op] = [attribute.name for attribute in attributes if "func" in attribute.type]
        return self._function_attributes[op]


def _renumber_captures(meta_graph: Proto) -> None:
    """Rename the arguments by which functions take their captures, also where the object graph refers to one."""
    functions = meta_graph.graph_def.library.function
    new_names = {function.signature.name: _renumber_arguments(function) for function in functions}
    for node in meta_graph.object_graph_def.nodes:
        if node.HasField("captured_tensor"):
            tensor = node.captured_tensor
            argument, colon, index = tensor.name.partition(":")
            tensor.name = new_names[tensor.concrete_function].get(argument, argument) + colon + index


def _renumber_arguments(function: Proto) -> Mapping[str, str]:
    """Name each argument that was named after a count by its position, and return those new names by the old."""
    new_names = {}
    for index, argument in enumerate(function.signature.input_arg):
        attributes = function.arg_attr[index].attr if index in function.arg_attr else {}
        if _DECLARED_NAME in attributes and attributes[_DECLARED_NAME].s.isdigit():
            del attributes[_DECLARED_NAME]
        if _DECLARED_NAME not in attributes and _COUNT.search(argument.name):
            new_names[argument.name] = _COUNT.sub(f"argument_{index}", argument.name)
            argument.name = new_names[argument.name]
    if new_names:
        new_names |= {f"^{old}": f"^{new}" for old, new in new_names.items()}
        for node in function.node_def:
            node.input[:] = [new_names.get(name, name) for name in node.input]
        for output, source in list(function.ret.items()):
            function.ret[output] = new_names.get(source, source)
    return new_names
