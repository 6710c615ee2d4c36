"""The interfaces of an ensemble and of what builds one."""

import abc
from collections.abc import Sequence
from typing import Any

from harness.reference.ensemble.subnetwork import Subnetwork


class Ensemble:
    """It has `logits` and `subnetworks`, and may have `predictions` to add to the head's."""

    @property
    def predictions(self) -> Any:
        return None


class Ensembler:
    @property
    def name(self) -> str:
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def build_ensemble(
        self,
        subnetworks: Sequence[Subnetwork],
        previous_ensemble_subnetworks: Sequence[Subnetwork] | None,
        features: Any,
        labels: Any,
        logits_dimension: int,
        training: bool,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any,
        previous_iteration_checkpoint: Any = None,
    ) -> Any:
        raise NotImplementedError

    @abc.abstractmethod
    def build_train_op(
        self,
        ensemble: Any,
        loss: Any,
        var_list: list[Any],
        labels: Any,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any,
    ) -> Any:
        """An op, or a TrainOpSpec."""
        raise NotImplementedError


def by_head(value: Any) -> dict[Any, Any]:
    """A dict by head as it is, in order; the value of a single head under None."""
    return dict(sorted(value.items())) if isinstance(value, dict) else {None: value}


def as_given(values: dict[Any, Any]) -> Any:
    """The reverse of `by_head`."""
    return values.get(None, values)


def head_suffix(head: Any) -> str:
    return "" if head is None else "_" + ("_".join(map(str, head)) if isinstance(head, tuple) else head)
