"""A round as the EstimatorSpec of each mode."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference.ensemble._component_training import ComponentTrainer, RoundEnder
from harness.reference.ensemble._divergence import Contender, DivergenceWatch
from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._hooks import MetricWriter, SummaryWriter
from harness.reference.ensemble._rounds import ComponentKind, Rounds, Search
from harness.reference.ensemble._scorer import Metrics
from harness.reference.ensemble._subnetwork_manager import SubnetworkSpec
from harness.reference.estimator import EstimatorSpec, ModeKeys
from harness.reference.estimator.export import ExportOutput, PredictOutput

_v1 = tf.compat.v1


def scaffold_for(
    rounds: Rounds, subnetworks: Sequence[SubnetworkSpec], saver: tf.compat.v1.train.Saver
) -> tf.compat.v1.train.Scaffold:
    """Return a scaffold that restores with `saver`, and runs the `local_init_ops` of every member, frozen or new."""
    members = list(subnetworks)
    if rounds.previous:
        members = [*rounds.previous.subnetwork_specs, *subnetworks]
    member_init_ops = [op for member in members for op in member.subnetwork.local_init_ops]
    if rounds.config.is_chief:  # Its saver sets every variable. A worker must wait until that is so.
        for key in (_v1.GraphKeys.READY_OP, _v1.GraphKeys.READY_FOR_LOCAL_INIT_OP):
            _v1.add_to_collection(key, tf.constant([], tf.string))
    local_init_op = None
    if member_init_ops:
        local_init_op = tf.group(member_init_ops, _v1.train.Scaffold.default_local_init_op())
    return _v1.train.Scaffold(saver=saver, local_init_op=local_init_op)


def training_spec(
    search: Search,
    rounds: Rounds,
    subnetworks: Sequence[SubnetworkSpec],
    ensembles: Sequence[EnsembleSpec],
    decay: float,
) -> EstimatorSpec:
    """Return a spec whose one step trains every subnetwork and every ensemble's weights on the same batch."""
    components: list[SubnetworkSpec | EnsembleSpec] = [*subnetworks, *ensembles]
    trainers = [_trainer_for(component, search, rounds) for component in components]
    contenders = [_as_contender(ensemble, subnetworks, rounds) for ensemble in ensembles]
    averages = [_update_average_loss(contender, decay) for contender in contenders]
    for summary, average in zip(rounds.summaries[-len(ensembles) :], averages, strict=True):
        summary.scalar("adanet_loss/adanet/adanet_weighted_ensemble", average)

    with tf.control_dependencies(averages):
        train_op = _step_op(components, trainers, len(subnetworks))

    loss = _loss_of_leader(ensembles, tf.stack(averages))
    if rounds.previous:  # With it to fall back on, a round in which every candidate diverges is no error.
        loss = tf.where(tf.math.is_nan(loss), rounds.scored_previous().loss, loss)
    _summarize_search({"iteration/adanet/iteration": rounds.number, "loss": loss})

    hooks: list[tf.compat.v1.train.SessionRunHook] = [DivergenceWatch(contenders, rounds.previous is not None)]
    for trainer in filter(None, trainers):
        hooks += trainer.with_component_hooks()
    if any(trainers):
        hooks.append(RoundEnder(subnetworks, trainers[: len(subnetworks)], search.steps_per_round))
    if search.config.save_summary_steps and search.config.is_chief:
        hooks.append(SummaryWriter(rounds.summaries, search.config.save_summary_steps))
    return EstimatorSpec(ModeKeys.TRAIN, loss=loss, train_op=train_op, training_hooks=hooks)


def evaluation_spec(
    search: Search,
    rounds: Rounds,
    subnetworks: Sequence[SubnetworkSpec],
    ensembles: Sequence[EnsembleSpec],
    best: EnsembleSpec,
    folder_name: str,
) -> EstimatorSpec:
    """Return a spec with the winner's metrics. Every subnetwork's and ensemble's go to folders of their own."""
    metrics = {name: pair for name, pair in best.eval_metrics.items() if name != "loss"}
    for name, value in _search_progress(rounds, ensembles, best).items():
        metrics[name] = (tf.constant(value), tf.no_op())

    by_folder: dict[str, Metrics] = {}
    for kind, components in ((ComponentKind.SUBNETWORK, subnetworks), (ComponentKind.ENSEMBLE, ensembles)):
        for component in components:
            by_folder[tf.io.gfile.join(search.folder_of(kind, component.name), folder_name)] = component.eval_metrics
    # The evaluation loop runs only the spec's own metrics, so one of them carries all the others' updates.
    update_all = tf.group(
        [update for component_metrics in by_folder.values() for _, update in component_metrics.values()]
    )
    metrics["iteration"] = (metrics["iteration"][0], update_all)
    return EstimatorSpec(
        ModeKeys.EVAL, best.predictions, best.loss, eval_metric_ops=metrics, evaluation_hooks=[MetricWriter(by_folder)]
    )


def prediction_spec(
    best: EnsembleSpec, subnetwork_outputs: dict[str, PredictOutput], has_rivals: bool
) -> EstimatorSpec:
    """Return a spec with the winner's predictions and signatures, and `subnetwork_outputs` in the place of its own."""
    outputs: dict[str, ExportOutput] = {
        name: output for name, output in (best.export_outputs or {}).items() if not name.startswith("subnetwork_")
    }
    outputs.update(subnetwork_outputs)
    if has_rivals and isinstance(best.predictions, dict):
        # adanet then adds the predictions to each such signature, and its clients may ask for them there.
        for name, output in outputs.items():
            if isinstance(output, PredictOutput):
                outputs[name] = PredictOutput({**output.outputs, **best.predictions})
    return EstimatorSpec(ModeKeys.PREDICT, best.predictions, export_outputs=outputs)


def _summarize_search(scalars: dict[str, TensorLike]) -> None:
    """Make these, with the input's summaries, what goes to the model's own folder.

    Their tags are given outright. One that came from an op's name would gain a number, as the heads use `loss` too.
    """
    own = [tf.raw_ops.ScalarSummary(tags=tag, values=value) for tag, value in scalars.items()]
    merged = _v1.summary.merge([*_v1.get_collection(_v1.GraphKeys.SUMMARIES), *own])
    _v1.add_to_collection(_v1.GraphKeys.SUMMARY_OP, merged)


def _trainer_for(component: SubnetworkSpec | EnsembleSpec, search: Search, rounds: Rounds) -> ComponentTrainer | None:
    """Return the hook that trains the component, or None if it has no hooks that could stop it."""
    if component.train_op and (component.train_op.chief_hooks or component.train_op.hooks):
        return ComponentTrainer(component, search.config, rounds.number)
    return None


def _step_op(
    components: Sequence[SubnetworkSpec | EnsembleSpec],
    trainers: Sequence[ComponentTrainer | None],
    subnetwork_count: int,
) -> tf.Operation:
    """Return an op that trains the components that have no trainer, and then counts the step. Subnetworks come first.

    As in adanet, the global step follows the mean of the subnetworks' steps, rounded down.
    """
    before_counting = []
    increments = []
    for component, trainer in zip(components, trainers, strict=True):
        assert component.train_op is not None
        if trainer:
            before_counting.append(component.step_tensor)
            increments.append(trainer.increment)
        else:
            before_counting.append(component.train_op.train_op)
            increments.append(1)
    with tf.control_dependencies(before_counting):
        steps = [
            component.step.assign_add(increment) for component, increment in zip(components, increments, strict=True)
        ]
        global_increment = 1
        if any(trainers):
            steps_after = tf.stack(steps[:subnetwork_count])
            steps_before = steps_after - increments[:subnetwork_count]
            global_increment = tf.reduce_mean(steps_after) - tf.reduce_mean(steps_before)
        return tf.group([step.op for step in steps], _v1.train.get_global_step().assign_add(global_increment).op)


def _search_progress(rounds: Rounds, ensembles: Sequence[EnsembleSpec], best: EnsembleSpec) -> dict[str, int]:
    """Return the round's number and the winner's replay indices, padded with -1 to those of the longest rival."""
    width = max(len(ensemble.architecture.replay_indices) for ensemble in ensembles)
    indices = best.architecture.replay_indices
    padded = [*indices, *[-1] * (width - len(indices))]
    return {"iteration": rounds.number} | {f"best_ensemble_index_{n}": index for n, index in enumerate(padded)}


def _loss_of_leader(ensembles: Sequence[EnsembleSpec], averages: tf.Tensor) -> tf.Tensor:
    """Return the loss of the ensemble whose moving average is lowest. A NaN counts as the highest."""
    leader = tf.argmin(tf.where(tf.math.is_nan(averages), averages.dtype.max, averages))
    return tf.gather([ensemble.loss for ensemble in ensembles], leader)


def _as_contender(ensemble: EnsembleSpec, subnetworks: Sequence[SubnetworkSpec], rounds: Rounds) -> Contender:
    new_names = {subnetwork.name for subnetwork in subnetworks}
    variables = list(ensemble.variables)
    for member in ensemble.subnetwork_specs:
        if member.name in new_names:
            variables += member.variables
    weights = [variable for variable in variables if getattr(variable, "trainable", False)]
    return Contender(ensemble.name, ensemble.adanet_loss, rounds.average_loss(ensemble.name), weights)


def _update_average_loss(contender: Contender, decay: float) -> tf.Tensor:
    """Return the moving average of an ensemble's AdaNet loss after this step, corrected for having started at zero."""
    average = contender.average_loss
    outer_scope = average.op.name.rpartition("/")[0]
    with _v1.variable_scope(f"{outer_scope}/{average.op.name}", auxiliary_name_scope=False):
        biased = _v1.get_variable("biased", initializer=0.0, trainable=False)
        count = _v1.get_variable("local_step", initializer=0.0, trainable=False)
    updated = biased.assign_sub((biased - contender.loss) * (1 - decay))
    correction = 1 - decay ** tf.identity(count.assign_add(1.0))
    return tf.identity(average.assign(updated / correction))
