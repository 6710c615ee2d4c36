"""A round as the EstimatorSpec of each mode."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.reference._unsupported import refuse
from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._rounds import Rounds, Search
from harness.reference.ensemble._subnetwork_manager import SubnetworkSpec
from harness.reference.ensemble._summaries import SummaryWriter
from harness.reference.estimator import EstimatorSpec, ModeKeys
from harness.reference.estimator.export import PredictOutput
from harness.reference.estimator.metrics.events import write_metrics

_v1 = tf.compat.v1


def scaffold_for(rounds: Rounds, subnetworks: Sequence[SubnetworkSpec], saver: Any) -> Any:
    members = [*(rounds.previous.subnetwork_specs if rounds.previous else ()), *subnetworks]
    own = [op for member in members for op in member.subnetwork.local_init_ops]
    for key in (_v1.GraphKeys.READY_OP, _v1.GraphKeys.READY_FOR_LOCAL_INIT_OP):  # The saver sets every variable.
        _v1.add_to_collection(key, tf.constant([], tf.string))
    both = tf.group(own, _v1.train.Scaffold.default_local_init_op()) if own else None
    return _v1.train.Scaffold(saver=saver, local_init_op=both)


def for_training(
    search: Search,
    rounds: Rounds,
    subnetworks: Sequence[SubnetworkSpec],
    ensembles: Sequence[EnsembleSpec],
    decay: float,
) -> EstimatorSpec:
    """One step trains every subnetwork and every ensemble's weights on the same batch."""
    owners: list[Any] = [*subnetworks, *ensembles]
    averages = [_track_loss(rounds, each, decay) for each in ensembles]
    for summary, average in zip(rounds.summaries[-len(ensembles) :], averages, strict=True):
        summary.scalar("adanet_loss/adanet/adanet_weighted_ensemble", average)
    with tf.control_dependencies([*averages, *(each.train_op.train_op for each in owners)]):
        steps = [*(each.step for each in owners), _v1.train.get_global_step()]
        train_op = tf.group([step.assign_add(1, read_value=False) for step in steps])
    ranks = tf.stack(averages)
    loss = tf.gather(
        [each.loss for each in ensembles], tf.argmin(tf.where(tf.math.is_nan(ranks), ranks.dtype.max, ranks))
    )
    if rounds.previous:  # With it to fall back on, a round in which every candidate diverges is no error.
        loss = tf.where(tf.math.is_nan(loss), rounds.scored_previous().loss, loss)
    _v1.summary.scalar("iteration/adanet/iteration", rounds.number)
    hooks: list[Any] = [
        _OwnersHook(hook) for each in owners for hook in (*each.train_op.chief_hooks, *each.train_op.hooks)
    ]
    if search.config.save_summary_steps:
        hooks.append(SummaryWriter(rounds.summaries, search.config.save_summary_steps))
    return EstimatorSpec(ModeKeys.TRAIN, loss=loss, train_op=train_op, training_hooks=hooks)


def for_evaluation(
    search: Search,
    rounds: Rounds,
    subnetworks: Sequence[SubnetworkSpec],
    ensembles: Sequence[EnsembleSpec],
    best: EnsembleSpec,
    folder_name: str,
) -> EstimatorSpec:
    """The winner's metrics. Every subnetwork's and ensemble's go to folders of their own."""
    width = max(len(each.architecture.replay_indices) for each in ensembles)
    indices = [*best.architecture.replay_indices, *[-1] * width][:width]
    facts = {"iteration": rounds.number, **{f"best_ensemble_index_{n}": index for n, index in enumerate(indices)}}
    metrics = {name: pair for name, pair in best.eval_metrics.items() if name != "loss"}
    metrics |= {name: (tf.constant(value), tf.no_op()) for name, value in facts.items()}
    owners: list[tuple[str, Any]] = [
        *(("subnetwork", each) for each in subnetworks),
        *(("ensemble", each) for each in ensembles),
    ]
    by_folder = {
        tf.io.gfile.join(search.config.model_dir, kind, each.name, folder_name): each.eval_metrics
        for kind, each in owners
    }
    everything = tf.group([update for own in by_folder.values() for _, update in own.values()])
    metrics["iteration"] = (metrics["iteration"][0], everything)
    return EstimatorSpec(
        ModeKeys.EVAL, best.predictions, best.loss, eval_metric_ops=metrics, evaluation_hooks=[_MetricWriter(by_folder)]
    )


def for_prediction(best: EnsembleSpec, subnetwork_outputs: dict[str, Any], has_rivals: bool) -> EstimatorSpec:
    outputs = {
        name: output for name, output in (best.export_outputs or {}).items() if not name.startswith("subnetwork_")
    }
    outputs |= subnetwork_outputs
    if has_rivals:  # adanet then adds the predictions to each such signature, and its clients may ask for them there.
        outputs |= {
            name: PredictOutput({**output.outputs, **best.predictions})
            for name, output in outputs.items()
            if isinstance(output, PredictOutput) and isinstance(best.predictions, dict)
        }
    return EstimatorSpec(ModeKeys.PREDICT, best.predictions, export_outputs=outputs)


def _track_loss(rounds: Rounds, ensemble: EnsembleSpec, decay: float) -> tf.Tensor:
    """The moving average of its AdaNet loss, corrected for having started at zero."""
    average = rounds.average_loss(ensemble.name)
    with _v1.variable_scope(f"{average.op.name.rpartition('/')[0]}/{average.op.name}", auxiliary_name_scope=False):
        biased, count = (_v1.get_variable(name, initializer=0.0, trainable=False) for name in ("biased", "local_step"))
    updated = biased.assign_sub((biased - ensemble.adanet_loss) * (1 - decay))
    return tf.identity(average.assign(updated / (1 - decay ** tf.identity(count.assign_add(1.0)))))


class _OwnersHook(tf.compat.v1.train.SessionRunHook):
    """In adanet such a hook can stop its owner alone. Here all train together, so that is refused."""

    def __init__(self, hook: Any) -> None:
        self.begin, self.after_create_session, self.end = hook.begin, hook.after_create_session, hook.end
        self._hook = hook

    def before_run(self, run_context: Any) -> Any:
        self._context = _v1.train.SessionRunContext(run_context.original_args, run_context.session)
        return self._hook.before_run(self._context)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self._hook.after_run(self._context, run_values)
        if self._context.stop_requested:
            refuse(
                "A TrainOpSpec's hook that stops one member", "Pass the hook to train(), or lower max_iteration_steps."
            )


class _MetricWriter(tf.compat.v1.train.SessionRunHook):
    def __init__(self, by_folder: dict[str, Any]) -> None:
        self._values = {folder: {name: value for name, (value, _) in own.items()} for folder, own in by_folder.items()}
        self._step = _v1.train.get_global_step()

    def end(self, session: tf.compat.v1.Session) -> None:
        by_folder, step = session.run([self._values, self._step])
        for folder, metrics in by_folder.items():
            write_metrics(folder, metrics, step)
