"""What a rule is given, and what it yields."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from harness.findings import Finding
from harness.portability.attributes import PlainValue, plain
from harness.portability.graph import Graph, NodeUse
from harness.portability.snapshot import Snapshot

HINTS = frozenset(
    """debug_name grad_a grad_b grad_x grad_y sparse_gradient is_stateless force_synchronous use_unbounded_threadpool
    batch_padding_policy enable_batching_task_lazy_cancellation enable_priority_aware_batch_scheduler
    enable_priority_aware_batch_scheduler_resplit low_priority_allowed_batch_sizes low_priority_batch_timeout_micros
    low_priority_max_batch_size low_priority_max_enqueued_batches mixed_priority_policy num_warmup_batch_threads
    per_criticality_batch_timeout_micros""".split()  # noqa: SIM905
)
"""The attributes that change only speed, gradients or logs, and no answer."""
_NOT_DISTINGUISHING = HINTS | {"shared_name"}


class Outlook(str, Enum):
    """How a model will fare on a runtime, worst first. Each value is the status that `inspect` gives."""

    BREAKS = "breaks"
    UNSURE = "unsure"
    OK = "ok"


@dataclass(frozen=True)
class Obstacle:
    """A finding and what follows from it, on one runtime or else on all. With `OK`, it is only worth a warning."""

    outlook: Outlook
    finding: Finding
    runtime: Snapshot | None = None


@dataclass(frozen=True)
class DistinctOp:
    """One node that stands for all those with its op and its attributes."""

    use: NodeUse
    name: str
    attributes: dict[str, PlainValue]


@dataclass(frozen=True)
class Inspection:
    """A graph, the runtimes to check it for (oldest first), and the one among them that is most like its writer."""

    graph: Graph
    runtimes: Sequence[Snapshot]
    writer: Snapshot

    @functools.cached_property
    def imported_ops(self) -> list[DistinctOp]:
        """The ops of every node. A loader imports them all, reachable or not."""
        return self.distinct_ops(self.graph.everything())

    def distinct_ops(self, uses: Iterable[NodeUse]) -> list[DistinctOp]:
        """Return one node for each op and set of attributes, so that checking them on each runtime costs little."""
        distinct: dict[str, DistinctOp] = {}
        for use in uses:
            node = use.node
            if node.op in self.graph.functions:
                continue
            attributes = {name: plain(value) for name, value in node.attr.items() if not name.startswith("_")}
            significant = sorted(item for item in attributes.items() if item[0] not in _NOT_DISTINGUISHING)
            key = f"{node.op}{significant}"
            if key not in distinct:
                distinct[key] = DistinctOp(use, node.op, attributes)
        return list(distinct.values())
