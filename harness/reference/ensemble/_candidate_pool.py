"""Estimators as the builders of a search."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, Tensors
from harness.reference import estimator as estimator_v2
from harness.reference._arguments import call_with
from harness.reference._unsupported import refuse
from harness.reference.ensemble._candidate_warm_start import warm_start_candidate
from harness.reference.ensemble._checkpoint import SearchCheckpoint
from harness.reference.ensemble._ensembler import Ensemble
from harness.reference.ensemble._reports import MaterializedReport
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Builder, Generator, Subnetwork, TrainOpSpec
from harness.reference.estimator import Estimator, EstimatorSpec, ModeKeys, RunConfig
from harness.reference.estimator._warm_start import as_warm_start_settings

_v1 = tf.compat.v1


class AutoEnsembleSubestimator(NamedTuple):
    """A candidate of an AutoEnsembleEstimator, with how to train it.

    Attributes:
        estimator: The Estimator whose `model_fn` builds it. Its `warm_start_from` is read, and its `model_dir` is not.
        train_input_fn: A function of no arguments that gives features and labels for this candidate alone, as in
            bagging. When they end, the candidate stops and the others go on. The `model_fn` is then called twice in a
            graph, so it has to make its variables with `tf.compat.v1.get_variable`.
        prediction_only: Whether to call its `model_fn` in predict mode alone, as for a model that loads its weights.
    """

    estimator: Estimator
    train_input_fn: Callable[[], Nest] | None = None
    prediction_only: bool = False


PoolCandidate: TypeAlias = Estimator | AutoEnsembleSubestimator | Callable[[RunConfig | None], AutoEnsembleSubestimator]
_Candidates: TypeAlias = Sequence[PoolCandidate] | Mapping[str, PoolCandidate]
CandidatePool: TypeAlias = _Candidates | Callable[..., _Candidates]
SpecFn: TypeAlias = Callable[..., Tensors]
"""A function of `estimator_spec` that picks tensors from it."""


class PoolGenerator(Generator):
    """Proposes a builder for each candidate of the pool. In a list, one is named by its class and its index."""

    def __init__(self, candidate_pool: CandidatePool, logits_fn: SpecFn | None, last_layer_fn: SpecFn | None) -> None:
        self._pool = candidate_pool
        self._logits_fn = logits_fn or _default_logits
        self._last_layer_fn = last_layer_fn

    def generate_candidates(
        self,
        previous_ensemble: Ensemble | None,
        iteration_number: int,
        previous_ensemble_reports: list[MaterializedReport],
        all_reports: list[MaterializedReport],
        config: RunConfig,
    ) -> list[Builder]:
        pool = self._pool
        if callable(pool):
            pool = call_with(pool, config=config, iteration_number=iteration_number)
        if isinstance(pool, Mapping):
            by_name = {name: pool[name] for name in sorted(pool)}
        else:
            by_name = {f"{_class_name(candidate)}{index}": candidate for index, candidate in enumerate(pool)}
        return [
            _EstimatorBuilder(name, candidate, self._logits_fn, self._last_layer_fn, config)
            for name, candidate in by_name.items()
        ]


class _Model(NamedTuple):
    """One call of a candidate's `model_fn`."""

    spec: EstimatorSpec
    logits: Tensors
    last_layer: Tensors


class _EstimatorBuilder(Builder):
    """Builds a subnetwork with a candidate's `model_fn`, and trains it with the op that this returns."""

    def __init__(
        self, name: str, candidate: PoolCandidate, logits_fn: SpecFn, last_layer_fn: SpecFn | None, config: RunConfig
    ) -> None:
        if not isinstance(candidate, Estimator | AutoEnsembleSubestimator) and not callable(candidate):
            raise ValueError(
                f"The candidate {name!r} is a {type(candidate).__name__}. "
                "Give an Estimator or an AutoEnsembleSubestimator."
            )
        self._name = name
        self._candidate = candidate
        self._logits_fn = logits_fn
        self._last_layer_fn = last_layer_fn
        self._search_config = config

    @property
    def name(self) -> str:
        return self._name

    def build_subnetwork(
        self,
        features: Tensors,
        labels: Tensors | None,
        logits_dimension: int,
        training: bool,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None = None,
        config: RunConfig | None = None,
    ) -> Subnetwork:
        subestimator = self._subestimator(config)
        mode = ModeKeys.PREDICT
        if training and not subestimator.prediction_only:
            mode = ModeKeys.TRAIN
        build = _v1.make_template("model_fn", self._build_model)  # A second call shares the first one's variables.

        own_model = None
        if mode == ModeKeys.TRAIN and subestimator.train_input_fn:
            own_model = build(subestimator.estimator, *_next_batch(subestimator.train_input_fn), mode, summary)
        model = build(subestimator.estimator, features, labels, mode, summary)

        if own_model:
            train_op = _training_apart(own_model.spec)
        elif model.spec.train_op is not None:
            train_op = TrainOpSpec(model.spec.train_op, model.spec.training_chief_hooks, model.spec.training_hooks)
        else:
            train_op = TrainOpSpec(tf.no_op())
        init_ops = [built.spec.scaffold.local_init_op for built in (own_model, model) if built]
        return Subnetwork(
            model.last_layer,
            model.logits,
            complexity=tf.constant(0.0),
            shared={"train_op": train_op},
            local_init_ops=[op for op in init_ops if op is not None],
        )

    def build_subnetwork_train_op(
        self,
        subnetwork: Subnetwork,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
    ) -> TrainOpSpec:
        return subnetwork.shared["train_op"]

    def _subestimator(self, own_config: RunConfig | None) -> AutoEnsembleSubestimator:
        candidate = self._candidate
        if callable(candidate):
            candidate = candidate(own_config)
        if isinstance(candidate, Estimator):
            candidate = AutoEnsembleSubestimator(candidate)
        return candidate

    def _build_model(
        self, estimator: Estimator, features: Tensors, labels: Tensors | None, mode: str, summary: Summary
    ) -> _Model:
        with summary._user_scope():
            variable_count = len(_v1.global_variables())
            spec = estimator.model_fn(features=features, labels=labels, mode=mode, config=self._search_config)
            self._set_first_values(estimator, spec, _v1.global_variables()[variable_count:])
            logits = self._logits_fn(estimator_spec=spec)
            if self._last_layer_fn:
                return _Model(spec, logits, self._last_layer_fn(estimator_spec=spec))
            return _Model(spec, logits, logits)

    def _set_first_values(self, estimator: Estimator, spec: EstimatorSpec, variables: list[tf.Variable]) -> None:
        """Apply the candidate's warm start to its new variables, unless the search's checkpoint has the candidate."""
        settings = as_warm_start_settings(estimator._warm_start_settings)
        if not variables or not (settings or spec.scaffold.init_fn):
            return
        checkpoint = SearchCheckpoint(tf.train.latest_checkpoint(self._search_config.model_dir))
        scope = f"{_v1.get_variable_scope().name}/"
        if any(name.startswith(scope) for name in checkpoint.names):
            return
        if spec.scaffold.init_fn:
            refuse(f"The Scaffold's init_fn of the candidate {self._name!r}", "Use warm_start_from.")
        assert settings is not None
        warm_start_candidate(settings, variables)


class _TrainBeforeStep(tf.compat.v1.train.SessionRunHook):
    """Runs a train op in a run of its own, so that the end of its input does not end the others' training."""

    def __init__(self, train_op: tf.Operation) -> None:
        self._train_op = train_op

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> None:
        run_context.session.run(self._train_op)


def _class_name(candidate: PoolCandidate) -> str:
    """Return the name that the candidate's class has upstream, where those of `tf.estimator` end in V2."""
    name = type(candidate).__name__
    if type(candidate) is getattr(estimator_v2, name, None):
        return f"{name}V2"
    return name


def _training_apart(spec: EstimatorSpec) -> TrainOpSpec:
    return TrainOpSpec(tf.no_op(), spec.training_chief_hooks, [*spec.training_hooks, _TrainBeforeStep(spec.train_op)])


def _next_batch(input_fn: Callable[[], Nest]) -> tuple[Tensors, Tensors]:
    batch = input_fn()
    if isinstance(batch, tf.data.Dataset):
        batch = _v1.data.make_one_shot_iterator(batch).get_next()
    features, labels = batch
    return features, labels


def _default_logits(estimator_spec: EstimatorSpec) -> Tensors:
    predictions = estimator_spec.predictions
    if isinstance(predictions, dict):
        for key in ("logits", "predictions"):
            if key in predictions:
                return predictions[key]
    return predictions
