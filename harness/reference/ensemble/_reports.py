"""What a round tells the generator of later rounds about its subnetworks."""

import collections
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from harness.compat.types import Nest
from harness.reference.ensemble._evaluator import run_updates
from harness.reference.estimator._types import Metric, MetricPair
from harness.reference.estimator.metrics.ops import as_pair

Scalar: TypeAlias = bool | int | float | str | bytes
_DTYPES = (tf.bool, tf.int32, tf.float32, tf.float64, tf.string)
_DTYPE_NAMES = ", ".join(dtype.name for dtype in _DTYPES)
_Fields = collections.namedtuple("_Fields", "hparams attributes metrics")


class Report(_Fields):
    """What a Builder's `build_subnetwork_report` returns.

    Args:
        hparams: Python numbers, booleans and strings, by name.
        attributes: Scalar tensors, by name.
        metrics: Metrics by name. One whose value is no scalar is left out, with a line in the log.

    Raises:
        ValueError: A value is none of these, or its dtype is not bool, int32, float32, float64 or string.
    """

    def __new__(
        cls, hparams: dict[str, Scalar], attributes: dict[str, tf.Tensor], metrics: Mapping[str, Metric]
    ) -> "Report":
        for name, value in hparams.items():
            if not isinstance(value, bool | int | float | str):
                raise ValueError(f"The hparam {name!r} is {value!r}. Give a number, a boolean or a string.")
        for name, tensor in attributes.items():
            if not isinstance(tensor, tf.Tensor) or tensor.shape.rank != 0 or tensor.dtype.base_dtype not in _DTYPES:
                raise ValueError(f"The attribute {name!r} is {tensor!r}. Give a scalar tensor of {_DTYPE_NAMES}.")
        scalar_metrics = {}
        for name, metric in metrics.items():
            value, update = _checked_pair(name, metric)
            if value.shape.rank == 0:
                scalar_metrics[name] = (value, update)
            else:
                tf.get_logger().warning("The metric %r is no scalar, so the report leaves it out.", name)
        return super().__new__(cls, hparams, attributes, scalar_metrics)


class MaterializedReport(NamedTuple):
    """A Report's values at the end of its round. `name` is the builder's, or `previous_ensemble`."""

    iteration_number: int
    name: str
    hparams: dict[str, Scalar]
    attributes: dict[str, Scalar]
    metrics: dict[str, Scalar]
    included_in_final_ensemble: bool = False


@dataclass(frozen=True)
class ReportMaterializer:
    """Computes the subnetworks' reports at the end of each round.

    Args:
        input_fn: A function that gives the features and labels to compute the metrics on.
        steps: How many batches to read. The default is all of them.
    """

    input_fn: Callable[..., Nest]
    steps: int | None = None

    def materialize_subnetwork_reports(
        self,
        sess: tf.compat.v1.Session,
        iteration_number: int,
        subnetwork_reports: Mapping[str, Report],
        included_subnetwork_names: Collection[str],
    ) -> list[MaterializedReport]:
        """Return the reports with their values.

        Args:
            sess: A session in which the variables are set.
            iteration_number: The round.
            subnetwork_reports: The reports, by their builders' names.
            included_subnetwork_names: The builders that the round's winner takes.
        """
        updates = [update for report in subnetwork_reports.values() for _, update in report.metrics.values()]
        run_updates(sess, updates, self.steps)
        tensors = {
            name: (report.attributes, {key: value for key, (value, _) in report.metrics.items()})
            for name, report in subnetwork_reports.items()
        }
        values = tf.nest.map_structure(_as_python, sess.run(tensors))
        materialized = []
        for name, report in subnetwork_reports.items():
            attributes, metrics = values[name]
            is_included = name in included_subnetwork_names
            materialized.append(
                MaterializedReport(iteration_number, name, report.hparams, attributes, metrics, is_included)
            )
        return materialized


def _as_python(value: np.generic | bytes) -> Scalar:
    if isinstance(value, bytes):
        return value
    return value.item()


def _checked_pair(name: str, metric: Metric) -> MetricPair:
    if hasattr(metric, "update_state"):
        metric = as_pair(name, metric)
    if not isinstance(metric, tuple) or len(metric) < 2:
        raise ValueError(f"The metric {name!r} is {metric!r}. Give a (value, update) pair, or a Keras metric.")
    value, update = metric[:2]
    if not isinstance(value, tf.Tensor | tf.Variable) or value.dtype.base_dtype not in _DTYPES:
        raise ValueError(f"The value of the metric {name!r} is {value!r}. Give a tensor of {_DTYPE_NAMES}.")
    if not isinstance(update, tf.Tensor | tf.Variable | tf.Operation):
        raise ValueError(f"The update of the metric {name!r} is {update!r}. Give a tensor or an op.")
    return value, update
