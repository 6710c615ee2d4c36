"""One call of an op, as data, and the words in which the table is written."""

import enum
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import tensorflow as tf

from .inputs import Input


class Layout(enum.Enum):
    """How the operands of an elementwise op reach it. Each way has its own code in the kernel."""

    LONG = "in a long vector"
    SHORT = "in a short vector"
    SCALAR = "with a scalar"


class _Swept:
    def __repr__(self):
        return "DTYPE"


DTYPE = _Swept()
"""As the value of an attribute, each dtype in turn."""


@dataclass(frozen=True, eq=False)
class Call:
    """An op with its inputs, in the order of its definition, and its attributes.

    Attributes:
        inputs: Each is an `Input`, a constant, another call, or a list of those.
        output: The one output that is wanted, where the call is the input of another.
        layout: Set for an elementwise op, which gets every combination of its inputs' elements.
        program: Runs in place of `tf.raw_ops`, for an op that cannot be called by itself.
    """

    op: str
    inputs: tuple
    attributes: Mapping[str, object] = field(default_factory=dict)
    output: int | None = None
    layout: Layout | None = None
    program: Callable | None = None

    def __getitem__(self, output):
        return replace(self, output=output)

    def __repr__(self):
        call = self.spelled(map(repr, self.inputs))
        return call if self.output is None else f"{call}[{self.output}]"

    def spelled(self, operands):
        """Return the call as text, with these words for its inputs."""
        attributes = [f"{name}={value!r}" for name, value in self.attributes.items()]
        call = f"{self.op}({', '.join([*operands, *attributes])})"
        return f"{call} {self.layout.value}" if self.layout else call

    def fed(self):
        """Return the inputs that a model of this call is fed, with those of the calls inside it."""
        found = []
        for item in tf.nest.flatten(self.inputs):
            if isinstance(item, Call):
                found += item.fed()
            elif isinstance(item, Input):
                found.append(item)
        return found

    def is_swept(self):
        """Return whether it is made once for each dtype."""
        return DTYPE in self.attributes.values() or any(item.dtype is None for item in self.fed())

    def apply(self, tensor_of, dtype):
        """Run the op, or add it to the graph that is being built. `tensor_of` gives the tensor for each `Input`."""

        def resolve(item):
            if isinstance(item, Call):
                return item.apply(tensor_of, dtype)
            return tensor_of(item) if isinstance(item, Input) else item

        operands = tf.nest.map_structure(resolve, self.inputs)
        outputs = self.with_operands(operands, dtype)
        return outputs if self.output is None else outputs[self.output]

    def with_operands(self, operands, dtype):
        """Return the op's outputs for these tensors."""
        if self.program:
            return self.program(*operands)
        names = _parameters(self.op)[: len(operands)]
        attributes = {name: dtype if value is DTYPE else value for name, value in self.attributes.items()}
        return getattr(tf.raw_ops, self.op)(**dict(zip(names, operands, strict=True)), **attributes)


@functools.cache
def _parameters(op):
    """Return the keywords of an op's Python function. Its inputs come first, and some have other names there."""
    return list(inspect.signature(getattr(tf.raw_ops, op)).parameters)


def of(op, *inputs, **attributes):
    """Return a call whose result is the input of another."""
    return Call(op, inputs, attributes)


class Table:
    """The calls of each op. Where a method takes `ops`, that is one name, or several with spaces between them."""

    def __init__(self):
        self.calls = {}

    def add(self, ops, *inputs, **attributes):
        """Call each op with these inputs and attributes."""
        for op in ops.split():
            self.add_for(op, Call(op, inputs, attributes))

    def add_for(self, ops, call):
        """Have a call stand for ops inside it, whose own outputs cannot be compared."""
        for op in ops.split():
            self.calls.setdefault(op, []).append(call)

    def elementwise(self, ops, *inputs, **attributes):
        """Call each op with every combination of the inputs' elements, in each layout."""
        layouts = list(Layout) if len(inputs) == 2 else [Layout.LONG, Layout.SHORT]
        for op in ops.split():
            for layout in layouts:
                self.add_for(op, Call(op, inputs, attributes, layout=layout))

    def program(self, ops, program, *inputs):
        """Run a function whose graph holds these ops."""
        self.add_for(ops, Call(program.__name__, inputs, program=program))
