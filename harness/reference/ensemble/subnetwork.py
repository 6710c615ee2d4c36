"""`adanet.subnetwork`: the members of an ensemble, and what proposes them."""

import abc
import collections
from collections.abc import Sequence
from typing import Any

from harness.reference._unsupported import unsupported

__all__ = ["Builder", "Generator", "MaterializedReport", "Report", "SimpleGenerator", "Subnetwork", "TrainOpSpec"]

_WITHOUT_REPORTS = "Pass what the generator needs in Subnetwork.shared."
Report = unsupported("adanet.subnetwork.Report", _WITHOUT_REPORTS)
MaterializedReport = unsupported("adanet.subnetwork.MaterializedReport", _WITHOUT_REPORTS)
_Fields = collections.namedtuple("_Fields", "last_layer logits complexity persisted_tensors shared local_init_ops")
_TrainFields = collections.namedtuple("_TrainFields", "train_op chief_hooks hooks")


class Subnetwork(_Fields):
    """Under a multi-head, `last_layer` and `logits` are dicts by head. `shared` is for later rounds' builders."""

    def __new__(
        cls,
        last_layer: Any,
        logits: Any,
        complexity: Any,
        persisted_tensors: Any = None,
        shared: Any = None,
        local_init_ops: Any = None,
    ) -> "Subnetwork":
        for name, value in (("last_layer", last_layer), ("logits", logits), ("complexity", complexity)):
            if value is None:
                raise ValueError(f"A Subnetwork has no `{name}`. Give it one.")
        if isinstance(logits, dict) != isinstance(last_layer, dict):
            raise ValueError("Only one of `logits` and `last_layer` is a dict. Give both by head, or neither.")
        if not isinstance(persisted_tensors, dict | None):
            raise ValueError("`persisted_tensors` is not a dict. Put other values in `shared`.")
        return super().__new__(
            cls, last_layer, logits, complexity, persisted_tensors, shared, tuple(local_init_ops or ())
        )


class TrainOpSpec(_TrainFields):
    def __new__(cls, train_op: Any, chief_hooks: Any = None, hooks: Any = None) -> "TrainOpSpec":
        return super().__new__(cls, train_op, tuple(chief_hooks or ()), tuple(hooks or ()))


class Builder:
    """Builds one subnetwork, the same each time: a chosen one is built again in every later graph."""

    @property
    def name(self) -> str:
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def build_subnetwork(
        self,
        features: Any,
        labels: Any,
        logits_dimension: int,
        training: bool,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any = None,
    ) -> Subnetwork:
        """It may leave out `labels`, and may ask for `config`."""
        raise NotImplementedError

    @abc.abstractmethod
    def build_subnetwork_train_op(
        self,
        subnetwork: Subnetwork,
        loss: Any,
        var_list: list[Any],
        labels: Any,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any,
    ) -> Any:
        """An op, or a TrainOpSpec."""
        raise NotImplementedError


class Generator:
    @abc.abstractmethod
    def generate_candidates(
        self,
        previous_ensemble: Any,
        iteration_number: int,
        previous_ensemble_reports: list[Any],
        all_reports: list[Any],
        config: Any,
    ) -> Sequence[Builder]:
        """The builders of a round, the same each time that it is asked. It may leave out `config`."""
        raise NotImplementedError


class SimpleGenerator(Generator):
    """Proposes the same builders in every round."""

    def __init__(self, subnetwork_builders: Sequence[Builder]) -> None:
        self._builders = subnetwork_builders

    def generate_candidates(
        self,
        previous_ensemble: Any,
        iteration_number: int,
        previous_ensemble_reports: list[Any],
        all_reports: list[Any],
        config: Any = None,
    ) -> Sequence[Builder]:
        return self._builders
