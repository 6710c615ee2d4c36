"""AdaNet's own ensembler (Cortes et al., 2017).

logits = bias + sum(weight * member), and the penalty is sum((lambda * complexity + beta) * |weight|).
"""

import collections
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.compat.functions import eagerly
from harness.compat.optimizers import is_keras_optimizer, minimize
from harness.reference.ensemble._ensembler import Ensemble, Ensembler, as_given, by_head, head_suffix
from harness.reference.ensemble.subnetwork import Subnetwork

_v1 = tf.compat.v1
_Fields = collections.namedtuple("_Fields", "weighted_subnetworks bias logits subnetworks complexity_regularization")
WeightedSubnetwork = collections.namedtuple(
    "WeightedSubnetwork", "name iteration_number weight logits subnetwork", defaults=("", 0, None, None, None)
)


class MixtureWeightType:
    """A scalar or a vector scales a member's logits. A matrix maps its last layer to logits."""

    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"


class ComplexityRegularized(_Fields, Ensemble):
    def __new__(
        cls,
        weighted_subnetworks: Any,
        bias: Any,
        logits: Any,
        subnetworks: Any = None,
        complexity_regularization: Any = None,
    ) -> "ComplexityRegularized":
        return super().__new__(
            cls, list(weighted_subnetworks), bias, logits, list(subnetworks or ()), complexity_regularization
        )


class ComplexityRegularizedEnsembler(Ensembler):
    """With no optimizer the weights stay as they start: equal shares, or zeros for a matrix.

    A warm start reads the previous ensemble's variables in the same graph, so it has no need of `model_dir`.
    """

    def __init__(
        self,
        optimizer: Any = None,
        mixture_weight_type: str = MixtureWeightType.SCALAR,
        mixture_weight_initializer: Any = None,
        warm_start_mixture_weights: bool = False,
        model_dir: Any = None,
        adanet_lambda: float = 0.0,
        adanet_beta: float = 0.0,
        use_bias: bool = False,
        name: str | None = None,
    ) -> None:
        if mixture_weight_type not in (MixtureWeightType.SCALAR, MixtureWeightType.VECTOR, MixtureWeightType.MATRIX):
            raise ValueError(f"mixture_weight_type is {mixture_weight_type!r}. Use scalar, vector or matrix.")
        self._optimizer, self._type, self._initializer = optimizer, mixture_weight_type, mixture_weight_initializer
        self._warm_start, self._use_bias = warm_start_mixture_weights, use_bias
        self._lambda, self._beta = adanet_lambda, adanet_beta
        self._name = name or "complexity_regularized"

    @property
    def name(self) -> str:
        return self._name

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
    ) -> ComplexityRegularized:
        members = [*(previous_ensemble_subnetworks or ()), *subnetworks]
        _check_alike(members)
        earlier = getattr(previous_ensemble, "weighted_subnetworks", ()) if self._warm_start else ()
        priors = {id(each.subnetwork): by_head(each.weight) for each in earlier}
        weighted = []
        for index, member in enumerate(members):
            with _v1.variable_scope(f"weighted_subnetwork_{index}"):
                weighted.append(self._weighted(member, 1 / len(members), priors.get(id(member), {})))
        # A bias that was learned beside a member is wrong without it.
        keeps_bias = earlier and len(earlier) == len(previous_ensemble_subnetworks or ())
        bias = self._bias(members[0], by_head(previous_ensemble.bias) if keeps_bias else {})
        logits = {head: tf.add_n([by_head(each.logits)[head] for each in weighted]) + bias[head] for head in bias}
        penalty = tf.add_n([self._penalty(weighted, head, summary) for head in bias])
        return ComplexityRegularized(weighted, as_given(bias), as_given(logits), members, penalty)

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
        optimizer = self._optimizer() if callable(self._optimizer) else self._optimizer
        if optimizer is None:
            return tf.no_op()
        # `loss` has the penalty already. adanet adds it again, and its users' lambda and beta are tuned to that.
        objective = loss + ensemble.complexity_regularization
        if is_keras_optimizer(optimizer):
            return minimize(optimizer if callable(self._optimizer) else _copy_of(optimizer), objective, var_list)
        return optimizer.minimize(loss=objective, var_list=var_list)

    def _weighted(self, member: Subnetwork, share: float, priors: dict[Any, Any]) -> WeightedSubnetwork:
        weights, products = {}, {}
        is_matrix = self._type == MixtureWeightType.MATRIX
        initializer = self._initializer or _v1.constant_initializer(0.0 if is_matrix else share)
        for position, (head, logits) in enumerate(by_head(member.logits).items()):
            last_layer = by_head(member.last_layer)[head]
            shape = {"scalar": [], "vector": [logits.shape[-1]], "matrix": [last_layer.shape[-1], logits.shape[-1]]}
            with _v1.variable_scope(_numbered("logits", position)):
                weight = weights[head] = _variable("mixture_weight", shape[self._type], initializer, priors.get(head))
                products[head] = tf.matmul(last_layer, weight) if is_matrix else logits * weight
        return WeightedSubnetwork(weight=as_given(weights), logits=as_given(products), subnetwork=member)

    def _bias(self, member: Subnetwork, priors: dict[Any, Any]) -> dict[Any, tf.Variable]:
        widths = {
            head: 1 if logits.shape.rank == 1 else logits.shape[-1] for head, logits in by_head(member.logits).items()
        }
        return {
            head: _variable(
                _numbered("bias", position), [width], _v1.zeros_initializer(), priors.get(head), self._use_bias
            )
            for position, (head, width) in enumerate(widths.items())
        }

    def _penalty(self, weighted: list[WeightedSubnetwork], head: Any, summary: Any) -> tf.Tensor:
        norms = tf.stack([tf.reduce_sum(tf.abs(by_head(each.weight)[head])) for each in weighted])
        penalty = tf.constant(0.0)
        if self._lambda or self._beta:
            complexities = tf.stack([tf.cast(each.subnetwork.complexity, tf.float32) for each in weighted])
            penalty = tf.reduce_sum((self._lambda * complexities + self._beta) * norms)
        place = "adanet/adanet_weighted_ensemble"
        with summary.current_scope():
            summary.scalar(f"complexity_regularization/{place}{head_suffix(head)}", penalty)
            summary.histogram(f"mixture_weights/{place}{head_suffix(head)}", norms)
            for kind, values in (("norms", norms), ("fractions", norms / tf.reduce_sum(norms))):
                for index, value in enumerate(tf.unstack(values)):
                    summary.scalar(f"mixture_weight_{kind}/{place}/subnetwork{head_suffix(head)}_{index}", value)
        return penalty


def _copy_of(optimizer: Any) -> Any:
    """A Keras optimizer serves one set of variables in one graph."""
    with eagerly():
        config = optimizer.get_config()
    return type(optimizer).from_config(config)


def _numbered(name: str, position: int) -> str:
    return f"{name}_{position}" if position else name


def _variable(name: str, shape: list[int], initializer: Any, prior: Any, trainable: bool = True) -> tf.Variable:
    if prior is not None and prior.shape.is_compatible_with(shape):
        return _v1.get_variable(name, initializer=prior.read_value(), trainable=trainable)
    return _v1.get_variable(name, shape, initializer=initializer, trainable=trainable)


def _check_alike(members: list[Subnetwork]) -> None:
    shapes = [{head: logits.shape[1:].as_list() for head, logits in by_head(each.logits).items()} for each in members]
    if any(shape != shapes[0] for shape in shapes):
        found = [as_given(shape) for shape in shapes]
        raise ValueError(f"The members' logits differ in shape: {found}. Give each `logits_dimension` units.")
