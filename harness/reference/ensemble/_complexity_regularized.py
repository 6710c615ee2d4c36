"""AdaNet's own ensembler (Cortes et al., 2017).

logits = bias + sum(weight * member), and the penalty is sum((lambda * complexity + beta) * |weight|).
"""

import collections
from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import tensorflow as tf

from harness.compat.functions import eagerly
from harness.compat.optimizers import is_keras_optimizer, minimize
from harness.compat.types import Optimizer, PathLike, Tensors
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._heads import HeadKey, by_head, head_suffix, unwrap_single_head
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Subnetwork

_v1 = tf.compat.v1
_Fields = collections.namedtuple("_Fields", "weighted_subnetworks bias logits subnetworks complexity_regularization")
WeightedSubnetwork = collections.namedtuple(
    "WeightedSubnetwork", "name iteration_number weight logits subnetwork", defaults=("", 0, None, None, None)
)
WeightedSubnetwork.__doc__ = "A member of an ensemble, its mixture weight, and its logits after weighting."
_Initializer: TypeAlias = Callable[..., tf.Tensor]


class MixtureWeightType:
    """The shape of a member's weight. A scalar or a vector scales a member's logits. A matrix maps its last layer."""

    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"


class ComplexityRegularized(_Fields, Ensemble):
    """What ComplexityRegularizedEnsembler builds.

    Attributes:
        weighted_subnetworks: Each member with its weight.
        bias: The variable that is added to the sum of the weighted logits.
        logits: That sum, with the bias.
        subnetworks: The members.
        complexity_regularization: The penalty, a scalar.
    """

    def __new__(
        cls,
        weighted_subnetworks: Sequence[WeightedSubnetwork],
        bias: Tensors,
        logits: Tensors,
        subnetworks: Sequence[Subnetwork] | None = None,
        complexity_regularization: tf.Tensor | None = None,
    ) -> "ComplexityRegularized":
        return super().__new__(
            cls, list(weighted_subnetworks), bias, logits, list(subnetworks or ()), complexity_regularization
        )


class ComplexityRegularizedEnsembler(Ensembler):
    """Learns a weight for each member, at a cost that grows with the member's complexity.

    Args:
        optimizer: What trains the weights, or a function that makes it. With none, they stay as they start.
        mixture_weight_type: One of `MixtureWeightType`.
        mixture_weight_initializer: The weights' initializer. The default is equal shares, or zeros for a matrix.
        warm_start_mixture_weights: Whether a kept member starts at the weight that it had in the previous ensemble.
        model_dir: Unused: a warm start reads the previous ensemble's variables in the same graph.
        adanet_lambda: The penalty on a weight's L1 norm, for each unit of its member's complexity.
        adanet_beta: The penalty on a weight's L1 norm, whatever the complexity.
        use_bias: Whether the bias is trained. Otherwise it stays at zero.
        name: The ensembler's name. The default is `complexity_regularized`.

    Raises:
        ValueError: `mixture_weight_type` is unknown.
    """

    def __init__(
        self,
        optimizer: Optimizer | Callable[[], Optimizer] | None = None,
        mixture_weight_type: str = MixtureWeightType.SCALAR,
        mixture_weight_initializer: _Initializer | None = None,
        warm_start_mixture_weights: bool = False,
        model_dir: PathLike | None = None,
        adanet_lambda: float = 0.0,
        adanet_beta: float = 0.0,
        use_bias: bool = False,
        name: str | None = None,
    ) -> None:
        if mixture_weight_type not in (MixtureWeightType.SCALAR, MixtureWeightType.VECTOR, MixtureWeightType.MATRIX):
            raise ValueError(f"mixture_weight_type is {mixture_weight_type!r}. Use scalar, vector or matrix.")
        self._optimizer = optimizer
        self._weight_type = mixture_weight_type
        self._initializer = mixture_weight_initializer
        self._warm_start = warm_start_mixture_weights
        self._use_bias = use_bias
        self._lambda = adanet_lambda
        self._beta = adanet_beta
        self._name = name or "complexity_regularized"

    @property
    def name(self) -> str:
        return self._name

    def build_ensemble(
        self,
        subnetworks: Sequence[Subnetwork],
        previous_ensemble_subnetworks: Sequence[Subnetwork] | None,
        features: Tensors,
        labels: Tensors | None,
        logits_dimension: int,
        training: bool,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
        previous_iteration_checkpoint: tf.train.Checkpoint | None = None,
    ) -> ComplexityRegularized:
        """Return the weighted sum of the kept and new members. Raises ValueError if their logits differ in shape."""
        kept = previous_ensemble_subnetworks or ()
        members = [*kept, *subnetworks]
        _require_same_logits_shape(members)
        previous_weighted: Sequence[WeightedSubnetwork] = ()
        if self._warm_start:
            previous_weighted = getattr(previous_ensemble, "weighted_subnetworks", ())

        previous_weights = {id(member.subnetwork): by_head(member.weight) for member in previous_weighted}
        weighted = []
        for index, member in enumerate(members):
            with _v1.variable_scope(f"weighted_subnetwork_{index}"):
                weighted.append(self._weigh(member, 1 / len(members), previous_weights.get(id(member), {})))

        previous_bias = {}
        # A bias that was learned beside a member is wrong without it.
        if previous_weighted and len(previous_weighted) == len(kept):
            previous_bias = by_head(cast(ComplexityRegularized, previous_ensemble).bias)
        bias = self._bias(members[0], previous_bias)

        logits = {head: tf.add_n([by_head(member.logits)[head] for member in weighted]) + bias[head] for head in bias}
        penalty = tf.add_n([self._penalty(weighted, head, summary) for head in bias])
        return ComplexityRegularized(weighted, unwrap_single_head(bias), unwrap_single_head(logits), members, penalty)

    def build_train_op(
        self,
        ensemble: Ensemble,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
    ) -> tf.Operation:
        """Return an op that trains the weights and the bias for one step, or does nothing if there is no optimizer."""
        optimizer: Optimizer = self._optimizer
        if callable(optimizer):
            optimizer = optimizer()
        if optimizer is None:
            return tf.no_op()
        # `loss` has the penalty already. adanet adds it again, and its users' lambda and beta are tuned to that.
        objective = loss + cast(ComplexityRegularized, ensemble).complexity_regularization
        if not is_keras_optimizer(optimizer):
            return optimizer.minimize(loss=objective, var_list=var_list)
        if optimizer is self._optimizer:
            optimizer = _copy_of(optimizer)
        return minimize(optimizer, objective, var_list)

    def _weigh(self, member: Subnetwork, share: float, previous: dict[HeadKey, tf.Variable]) -> WeightedSubnetwork:
        """Give a member a weight for each head, which starts at its `previous` value if it has one."""
        is_matrix = self._weight_type == MixtureWeightType.MATRIX
        initializer = self._initializer or _v1.constant_initializer(0.0 if is_matrix else share)
        weights, weighted_logits = {}, {}
        for position, (head, logits) in enumerate(by_head(member.logits).items()):
            last_layer = by_head(member.last_layer)[head]
            shapes: dict[str, list[int]] = {
                MixtureWeightType.SCALAR: [],
                MixtureWeightType.VECTOR: [logits.shape[-1]],
                MixtureWeightType.MATRIX: [last_layer.shape[-1], logits.shape[-1]],
            }
            with _v1.variable_scope(_numbered("logits", position)):
                weights[head] = _variable("mixture_weight", shapes[self._weight_type], initializer, previous.get(head))
                if is_matrix:
                    weighted_logits[head] = tf.matmul(last_layer, weights[head])
                else:
                    weighted_logits[head] = logits * weights[head]
        return WeightedSubnetwork(
            weight=unwrap_single_head(weights), logits=unwrap_single_head(weighted_logits), subnetwork=member
        )

    def _bias(self, member: Subnetwork, previous: dict[HeadKey, tf.Variable]) -> dict[HeadKey, tf.Variable]:
        """Return a bias for each head, as wide as the member's logits."""
        bias = {}
        for position, (head, logits) in enumerate(by_head(member.logits).items()):
            width = 1 if logits.shape.rank == 1 else logits.shape[-1]
            name = _numbered("bias", position)
            bias[head] = _variable(name, [width], _v1.zeros_initializer(), previous.get(head), trainable=self._use_bias)
        return bias

    def _penalty(self, weighted: list[WeightedSubnetwork], head: HeadKey, summary: Summary) -> tf.Tensor:
        """Return the complexity penalty for one head, and add summaries of it and of the weights."""
        norms = tf.stack([tf.reduce_sum(tf.abs(by_head(member.weight)[head])) for member in weighted])
        penalty = tf.constant(0.0)
        if self._lambda or self._beta:
            complexities = tf.stack([tf.cast(member.subnetwork.complexity, tf.float32) for member in weighted])
            penalty = tf.reduce_sum((self._lambda * complexities + self._beta) * norms)
        tag = "adanet/adanet_weighted_ensemble"
        with summary.current_scope():
            summary.scalar(f"complexity_regularization/{tag}{head_suffix(head)}", penalty)
            summary.histogram(f"mixture_weights/{tag}{head_suffix(head)}", norms)
            for kind, values in (("norms", norms), ("fractions", norms / tf.reduce_sum(norms))):
                for index, value in enumerate(tf.unstack(values)):
                    summary.scalar(f"mixture_weight_{kind}/{tag}/subnetwork{head_suffix(head)}_{index}", value)
        return penalty


def _copy_of(optimizer: Optimizer) -> Optimizer:
    """Return a new Keras optimizer with the same settings, since one serves one set of variables in one graph."""
    with eagerly():
        config = optimizer.get_config()
    return type(optimizer).from_config(config)


def _numbered(name: str, position: int) -> str:
    if position == 0:
        return name
    return f"{name}_{position}"


def _variable(
    name: str, shape: list[int], initializer: _Initializer, previous: tf.Variable | None, trainable: bool = True
) -> tf.Variable:
    """Return a new variable, which starts at the value of `previous` if that has the same shape."""
    if previous is not None and previous.shape.is_compatible_with(shape):
        return _v1.get_variable(name, initializer=previous.read_value(), trainable=trainable)
    return _v1.get_variable(name, shape, initializer=initializer, trainable=trainable)


def _require_same_logits_shape(members: list[Subnetwork]) -> None:
    shapes = []
    for member in members:
        by_its_head = {head: logits.shape[1:].as_list() for head, logits in by_head(member.logits).items()}
        shapes.append(unwrap_single_head(by_its_head))
    if any(shape != shapes[0] for shape in shapes):
        raise ValueError(f"The members' logits differ in shape: {shapes}. Give each `logits_dimension` units.")
