"""The searches that are written for a TPU, and run here with `use_tpu=False`."""

from collections.abc import Sequence
from typing import Any

from harness.compat.types import Tensors
from harness.reference import estimator
from harness.reference.ensemble._candidate_pool import CandidatePool, PoolGenerator, SpecFn
from harness.reference.ensemble._ensembler import Ensembler
from harness.reference.ensemble._estimator import Estimator
from harness.reference.ensemble._strategies import Strategy
from harness.reference.ensemble.subnetwork import Generator
from harness.reference.estimator import tpu
from harness.reference.estimator._spec import ModelFn
from harness.reference.estimator._types import Params
from harness.reference.estimator.tpu._estimator import refuse_tpu


class TPUEstimator(Estimator):
    """A search whose `input_fn` takes `params`, and finds its mode's batch size in `params["batch_size"]`.

    Args:
        config: A `tpu.RunConfig`.
        use_tpu: Must be False.
        train_batch_size: The batch size of training.
        eval_batch_size: That of evaluation. By default, training's.
        predict_batch_size: That of prediction. By default, evaluation's.
        export_to_tpu: Whether an export is to have a graph for a TPU. It has none, so this brings a warning.
        eval_on_tpu, embedding_config_spec, add_predict_batch_config: Of no effect without a TPU.
        **kwargs: These, and the other arguments, are those of the search's Estimator.

    Raises:
        ValueError: `config` is of another class.
        NotImplementedError: `use_tpu` is set.
    """

    def __init__(
        self,
        head: estimator.Head,
        subnetwork_generator: Generator,
        max_iteration_steps: int | None,
        ensemblers: Sequence[Ensembler] | None = None,
        ensemble_strategies: Sequence[Strategy] | None = None,
        *,
        config: tpu.RunConfig | None = None,
        use_tpu: bool = True,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        embedding_config_spec: object = None,
        add_predict_batch_config: bool = True,
        **kwargs: Any,
    ) -> None:
        if use_tpu:
            refuse_tpu()
        config = config or tpu.RunConfig()
        if not isinstance(config, tpu.RunConfig):
            raise ValueError(f"config is {config!r}. Give a tf.compat.v1.estimator.tpu.RunConfig.")
        super().__init__(
            head, subnetwork_generator, max_iteration_steps, ensemblers, ensemble_strategies, config=config, **kwargs
        )
        self._export_to_tpu = export_to_tpu
        self._train_batch_size = train_batch_size or 0
        self._eval_batch_size = eval_batch_size or self._train_batch_size
        self._predict_batch_size = predict_batch_size or self._eval_batch_size

    def _with_model_fn(self, model_fn: ModelFn) -> estimator.Estimator:
        def taking_params(features: Tensors, labels: Tensors, mode: str, params: Params) -> estimator.EstimatorSpec:
            return model_fn(features, labels, mode)

        assert isinstance(self.config, tpu.RunConfig)
        one_graph = tpu.TPUEstimator(
            taking_params,
            config=self.config,
            use_tpu=False,
            train_batch_size=self._train_batch_size,
            eval_batch_size=self._eval_batch_size,
            predict_batch_size=self._predict_batch_size,
            export_to_tpu=self._export_to_tpu,
            warm_start_from=self._warm_start_settings,
        )
        one_graph._survives_nan_weights = self._survives_nan_weights
        one_graph._warnings_given = self._warnings_given
        return one_graph


class AutoEnsembleTPUEstimator(TPUEstimator):
    """An AutoEnsembleEstimator that takes the arguments of the search's TPUEstimator too. `use_tpu` must be False."""

    def __init__(
        self,
        head: estimator.Head,
        candidate_pool: CandidatePool,
        max_iteration_steps: int | None,
        ensemblers: Sequence[Ensembler] | None = None,
        ensemble_strategies: Sequence[Strategy] | None = None,
        logits_fn: SpecFn | None = None,
        last_layer_fn: SpecFn | None = None,
        **kwargs: Any,
    ) -> None:
        generator = PoolGenerator(candidate_pool, logits_fn, last_layer_fn)
        super().__init__(head, generator, max_iteration_steps, ensemblers, ensemble_strategies, **kwargs)
