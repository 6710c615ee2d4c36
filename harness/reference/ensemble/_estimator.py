"""The search: rounds that train candidates, keep the best, and grow it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from harness.reference import estimator
from harness.reference._unsupported import refuse
from harness.reference.ensemble import _choosing
from harness.reference.ensemble._architecture import Architecture, read_architecture
from harness.reference.ensemble._complexity import ComplexityRegularizedEnsembler
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._model_fn import ModelFn
from harness.reference.ensemble._rounds import Proposal, Rounds, Search
from harness.reference.ensemble._saved import Saved
from harness.reference.ensemble._strategies import GrowStrategy
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._checks import check_limits, require_positive

_Function = Callable[..., Any]
_OF_THE_ENSEMBLER = (
    "mixture_weight_type mixture_weight_initializer warm_start_mixture_weights adanet_lambda adanet_beta use_bias"
)
_LEFT_OUT = ("experimental_placement_strategy", "enable_v2_checkpoint", "use_tpu")


class Estimator(estimator.Estimator):
    """adanet's Estimator, on one machine, where the four arguments about workers have nothing to wait for."""

    def __init__(
        self,
        head: Any,
        subnetwork_generator: Any,
        max_iteration_steps: int | None,
        ensemblers: Sequence[Any] | None = None,
        ensemble_strategies: Sequence[Any] | None = None,
        evaluator: Evaluator | None = None,
        report_materializer: Any = None,
        metric_fn: _Function | None = None,
        force_grow: bool = False,
        replicate_ensemble_in_training: bool = False,
        adanet_loss_decay: float = 0.9,
        delay_secs_per_worker: float = 5,
        max_worker_delay_secs: float = 60,
        worker_wait_secs: float = 5,
        worker_wait_timeout_secs: float = 7200,
        model_dir: Any = None,
        report_dir: Any = None,
        config: estimator.RunConfig | None = None,
        debug: bool = False,
        enable_ensemble_summaries: bool = True,
        enable_subnetwork_summaries: bool = True,
        global_step_combiner_fn: _Function = tf.math.reduce_mean,
        max_iterations: int | None = None,
        export_subnetwork_logits: bool = False,
        export_subnetwork_last_layer: bool = True,
        replay_config: Any = None,
        **kwargs: Any,
    ) -> None:
        if subnetwork_generator is None:
            raise ValueError("subnetwork_generator is None. Give a Generator, such as SimpleGenerator(builders).")
        require_positive(max_iteration_steps=max_iteration_steps, max_iterations=max_iterations)
        left_out = {name: kwargs.pop(name, None) for name in _LEFT_OUT}
        left_out |= {"report_materializer": report_materializer, "report_dir": report_dir}
        left_out["global_step_combiner_fn"] = global_step_combiner_fn is not tf.math.reduce_mean
        for name in filter(left_out.get, left_out):
            refuse(f"adanet.Estimator's {name}", "Leave it out.")
        settings = {name: kwargs.pop(name) for name in _OF_THE_ENSEMBLER.split() if name in kwargs}
        if settings and ensemblers:
            raise ValueError(f"{list(settings)} are for the default ensembler. Pass them to your own.")
        super().__init__(self._latest_spec, model_dir, config, **kwargs)
        self._search = Search(
            subnetwork_generator,
            ensemble_strategies or [GrowStrategy()],
            ensemblers or [ComplexityRegularizedEnsembler(**settings)],
            SubnetworkManager(head, metric_fn),
            EnsembleBuilder(head, metric_fn, False, export_subnetwork_logits, export_subnetwork_last_layer),
            self.config,
            ["ensemble"] * enable_ensemble_summaries + ["subnetwork"] * enable_subnetwork_summaries,
            replicate_ensemble_in_training,
        )
        self._round_steps, self._round_count = max_iteration_steps or math.inf, max_iterations or math.inf
        self._evaluator, self._replay, self._force_grow = evaluator, replay_config, force_grow
        self._decay, self._debug = adanet_loss_decay, debug

    def train(
        self,
        input_fn: _Function,
        hooks: Any = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Any = None,
    ) -> "Estimator":
        """Each round calls `input_fn` afresh. Training stops early if the input ends, or at `max_iterations`."""
        check_limits(steps, max_steps)
        hooks, saving_listeners = list(hooks or ()), list(saving_listeners or ())
        saved = Saved(self.latest_checkpoint())
        last = max_steps or saved.global_step + (steps or math.inf)
        while saved.global_step < last:
            start = read_architecture(self.model_dir, saved.round - 1).global_step or 0 if saved.round else 0
            grows = saved.global_step >= start + self._round_steps
            if grows and saved.round + 1 >= self._round_count:
                break
            end: Any = min(last, (saved.global_step if grows else start) + self._round_steps)
            self._running(self._model_fn_at(saved, grows)).train(
                input_fn, hooks, None, None if end == math.inf else end, saving_listeners
            )
            saved = Saved(self.latest_checkpoint())
            if saved.global_step < end:
                break
        return self

    def evaluate(
        self,
        input_fn: _Function,
        steps: int | None = None,
        hooks: Any = None,
        checkpoint_path: Any = None,
        name: str | None = None,
    ) -> dict[Any, Any]:
        """The best ensemble's metrics, with `iteration` and each `best_ensemble_index_N`."""
        model_fn = self._model_fn_at(Saved(self._checkpoint(checkpoint_path)))
        model_fn.eval_folder = f"eval_{name}" if name else "eval"
        return self._running(model_fn).evaluate(input_fn, steps, hooks, model_fn.saved.path, name)

    def predict(
        self,
        input_fn: _Function,
        predict_keys: Any = None,
        hooks: Any = None,
        checkpoint_path: Any = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        saved = Saved(self._checkpoint(checkpoint_path))
        return self._running(self._model_fn_at(saved)).predict(
            input_fn, predict_keys, hooks, saved.path, yield_single_examples
        )

    def export_saved_model(  # type: ignore[override]
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: _Function,
        hooks: Any = None,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Any = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        receivers = {experimental_mode: serving_input_receiver_fn}
        return self.experimental_export_all_saved_models(
            export_dir_base, receivers, hooks, assets_extra, as_text, checkpoint_path
        )

    export_savedmodel = export_saved_model  # type: ignore[assignment]

    def experimental_export_all_saved_models(  # type: ignore[override]
        self,
        export_dir_base: Any,
        input_receiver_fn_map: Mapping[str, _Function],
        hooks: Any = None,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Any = None,
    ) -> bytes:
        """adanet has `hooks` here for the sake of TPUs, and runs none of them."""
        saved = Saved(self._checkpoint(checkpoint_path))
        running = self._running(self._model_fn_at(saved))
        return running.experimental_export_all_saved_models(
            export_dir_base, input_receiver_fn_map, assets_extra, as_text, saved.path
        )

    def describe_ensemble(self, input_fn: _Function, checkpoint_path: Any = None) -> dict[str, Any]:
        """The ensemble that `predict` uses, as data fit for JSON. `input_fn` only shows the builders their features."""
        model_fn = self._model_fn_at(Saved(self._checkpoint(checkpoint_path) or self._trained_checkpoint()))
        program = self._new_program()
        with program.new_graph():
            model_fn(program.call_input_fn(input_fn, ModeKeys.PREDICT).features, None, ModeKeys.PREDICT)
        assert model_fn.best is not None
        ensemble, architecture = model_fn.best.ensemble, model_fn.best.architecture

        def plain(variables: Any) -> Any:
            return tf.nest.map_structure(
                lambda each: None if each is None else model_fn.saved.value(each.op.name).tolist(), variables
            )

        weights = [each.weight for each in getattr(ensemble, "weighted_subnetworks", ())]
        weights = weights or [None] * len(architecture.subnetworks)
        return {
            "candidate": architecture.ensemble_candidate_name,
            "ensembler": architecture.ensembler_name,
            "members": [
                {"round": number, "builder": name, "weight": plain(weight)}
                for (number, name), weight in zip(architecture.subnetworks, weights, strict=True)
            ],
            "bias": plain(getattr(ensemble, "bias", None)),
            "replay_indices": _replay_indices(self.model_dir, architecture, model_fn.saved.round),
        }

    def _latest_spec(self, features: Any, labels: Any, mode: str) -> estimator.EstimatorSpec:
        if mode == ModeKeys.TRAIN:
            raise ValueError("A search is more than one graph, so its model_fn cannot train. Call its own train().")
        return self._model_fn_at(Saved(self.latest_checkpoint()))(features, labels, mode)

    def _model_fn_at(self, saved: Saved, grows: bool = False) -> ModelFn:
        def choose(rounds: Rounds, proposals: list[Proposal]) -> int:
            replayed = self._replay and self._replay.get_best_ensemble_index(saved.round)
            if replayed is not None:
                return replayed
            if self._evaluator and saved.path and (rounds.previous or proposals[1:]):
                return _choosing.by_evaluator(
                    self._evaluator, self._search, self._new_program(), saved, self._force_grow
                )
            # As in adanet, without an Evaluator force_grow binds only the choices that a later round builds on.
            return _choosing.by_average_loss(saved, rounds, proposals, self._force_grow and grows)

        return ModelFn(self._search, saved, choose, self._decay, self._debug, grows)

    def _running(self, model_fn: ModelFn) -> estimator.Estimator:
        """A plain Estimator on the same folder."""
        return self._with_model_fn(model_fn)


def _replay_indices(model_dir: str, last: Architecture, last_round: int) -> list[int]:
    """One for every round. An architecture has none for a round that the previous ensemble won."""
    chosen = [*(read_architecture(model_dir, number) for number in range(last_round)), last]
    return [each.replay_indices[-1] if each.subnetworks[-1][0] == number else 0 for number, each in enumerate(chosen)]
