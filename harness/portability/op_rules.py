"""Ops, attributes and kernels that a runtime lacks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness.portability.attributes import plain
from harness.portability.findings import Finding
from harness.portability.graph import Graph, Use
from harness.portability.snapshot import Snapshot, dtype_name

# A runtime ignores an attribute that it does not know. These change only speed, gradients or logs, and no answer.
_HINTS = frozenset(
    """debug_name grad_a grad_b grad_x grad_y sparse_gradient is_stateless force_synchronous use_unbounded_threadpool
    batch_padding_policy enable_batching_task_lazy_cancellation enable_priority_aware_batch_scheduler
    enable_priority_aware_batch_scheduler_resplit low_priority_allowed_batch_sizes low_priority_batch_timeout_micros
    low_priority_max_batch_size low_priority_max_enqueued_batches mixed_priority_policy num_warmup_batch_threads
    per_criticality_batch_timeout_micros""".split()  # noqa: SIM905
)
# These values ask for what a CPU did before the attribute came.
_OLD_BEHAVIOUR = {"bad_indices_policy": ("DEFAULT", "ERROR")}
_Kind = tuple[Use, dict[str, Any]]


class OpRules:
    """Nodes of one op with the same attributes are judged once, so the cost for each runtime is small."""

    def __init__(self, graph: Graph, snapshots: Sequence[Snapshot], writer: Snapshot) -> None:
        self._snapshots, self._writer = snapshots, writer
        # A loader imports every node. A Session also finds a kernel for every top-level one.
        self._imported = _kinds(graph, graph.everything())
        self._reached = _kinds(graph, graph.reachable())
        self._placed = _kinds(
            graph, (use for use in (*map(Use, graph.nodes.values()), *graph.reachable()) if not use.is_compiled)
        )

    def findings(self, runtime: Snapshot) -> Iterator[Finding]:
        for kind in self._imported:
            yield from self._rejected(*kind, runtime)
        for kinds, rule in ((self._reached, self._misread), (self._placed, self._without_kernel)):
            for use, attributes in kinds:
                if use.node.op in runtime.ops:
                    yield from rule(use, attributes, runtime)

    def _rejected(self, use: Use, attributes: dict[str, Any], runtime: Snapshot) -> Iterator[Finding]:
        op = use.node.op
        if op not in runtime.ops:
            if any(op in each.ops for each in self._snapshots):
                yield Finding("breaks", f"{use.place} is unknown there", "do that step outside the model")
            else:
                yield Finding(
                    "breaks",
                    f"{use.place} is a custom op, which no runtime has",
                    "load its library first, and try it with `check --python`",
                )
            return
        for name, definition in runtime.ops[op]["attributes"].items():
            if name not in attributes:
                if "default" not in definition:
                    yield Finding("breaks", f"{use.place} needs the attribute {name} there")
            elif problem := _invalid(attributes[name], definition, runtime):
                yield Finding(
                    "breaks", f"{use.place} does not allow {name}={problem} there", "use another dtype or setting"
                )

    def _misread(self, use: Use, attributes: dict[str, Any], runtime: Snapshot) -> Iterator[Finding]:
        known = runtime.ops[use.node.op]["attributes"]
        as_written = self._defaults(use.node.op, self._writer) | attributes
        defaults = {
            name: value for each in self._snapshots for name, value in self._defaults(use.node.op, each).items()
        }
        for name, value in as_written.items():
            if name in _HINTS:
                continue
            if name in known:
                if name not in attributes and known[name].get("default", value) != value:
                    yield Finding(
                        "breaks",
                        f"{use.place} relies on {name}={value}, and the default there is {known[name]['default']}",
                    )
            elif name not in defaults:
                yield Finding(
                    "unsure", f"{use.place} has the attribute {name}, which no runtime knows", "try it with `check`"
                )
            elif value != defaults[name] and value not in _OLD_BEHAVIOUR.get(name, ()):
                yield Finding("breaks", f"{use.place} has {name}={value}, which is ignored there", "avoid that option")

    def _without_kernel(self, use: Use, attributes: dict[str, Any], runtime: Snapshot) -> Iterator[Finding]:
        op = runtime.ops[use.node.op]
        values = self._defaults(use.node.op, runtime) | attributes
        if any(_meets(values, constraints) for constraints in op["kernels"]):
            return
        dtypes = ", ".join(
            f"{name}={dtype_name(values[name])}"
            for name in sorted({n for each in op["kernels"] for n in each})
            if isinstance(values.get(name), int)
        )
        yield Finding(
            "breaks",
            f"{use.place} has no CPU kernel there{f' for {dtypes}' if dtypes else ''}",
            "use another dtype or op",
        )

    @staticmethod
    def _defaults(op: str, runtime: Snapshot) -> dict[str, Any]:
        definitions = runtime.ops.get(op, {}).get("attributes", {})
        return {name: each["default"] for name, each in definitions.items() if "default" in each}


def _kinds(graph: Graph, uses: Iterable[Use]) -> list[_Kind]:
    kinds: dict[str, _Kind] = {}
    for use in uses:
        if use.node.op not in graph.functions:
            attributes = {name: plain(value) for name, value in use.node.attr.items() if not name.startswith("_")}
            telling = sorted(
                (name, value) for name, value in attributes.items() if name not in ("shared_name", *_HINTS)
            )
            kinds.setdefault(f"{use.node.op}{telling}", (use, attributes))
    return list(kinds.values())


def _invalid(value: Any, definition: Mapping[str, Any], runtime: Snapshot) -> str | None:
    values = value if isinstance(value, list) else [value]
    is_dtype = definition["type"] in ("type", "list(type)")
    allowed = definition.get("allowed", runtime.protos["tensorflow.DataType"] if is_dtype else None)
    for each in values:
        if allowed is not None and each not in allowed:
            return dtype_name(each) if is_dtype and isinstance(each, int) else repr(each)
    size = len(value) if isinstance(value, list) else value
    return str(value) if isinstance(size, int) and size < definition.get("minimum", size) else None


def _meets(values: Mapping[str, Any], constraints: Mapping[str, list[Any]]) -> bool:
    def each_of(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    return all(each in allowed for name, allowed in constraints.items() for each in each_of(values.get(name, [])))
