"""Evaluation during training, on the variables' current values and with no checkpoint."""

from collections.abc import Iterable

import tensorflow as tf

from harness.reference.estimator._checks import checked_hooks, require_positive
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._types import Hook, InputFn, Scaffold
from harness.reference.estimator.distribution.replicas import OneReplica
from harness.reference.estimator.training.evaluation import Evaluation
from harness.reference.estimator.training.untrained import randomly_drawn

_v1 = tf.compat.v1


class InMemoryEvaluatorHook(tf.compat.v1.train.SessionRunHook):
    """Evaluates before training, every `every_n_iter` steps, and after it. The metrics go to `eval_dir(name)`.

    The model must keep all its state in global variables, and its eval Scaffold may have no `saver` or `init_fn`.
    Otherwise training raises ValueError as it starts.

    Args:
        estimator: The Estimator to evaluate, usually the one that trains.
        input_fn, steps, hooks, name: As for `Estimator.evaluate`.
        every_n_iter: The training steps between evaluations.

    Raises:
        ValueError: `every_n_iter` or `steps` is not above 0, or the Estimator is part of a cluster.

    Example:
        estimator.train(train_input_fn, hooks=[InMemoryEvaluatorHook(estimator, eval_input_fn)])
    """

    def __init__(
        self,
        estimator: Estimator,
        input_fn: InputFn,
        steps: int | None = None,
        hooks: Iterable[Hook] | None = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        if every_n_iter is None or every_n_iter <= 0:
            raise ValueError(f"every_n_iter is {every_n_iter}. Give a number above 0.")
        require_positive(steps=steps)
        if estimator.config.num_ps_replicas > 0 or estimator.config.num_worker_replicas > 1:
            raise ValueError("On a cluster no one task holds the variables to evaluate. Use train_and_evaluate.")
        self._estimator = estimator
        self._input_fn = input_fn
        self._steps = steps
        self._hooks = checked_hooks(hooks)
        self._name = name
        self._every_n_iter = every_n_iter

    def begin(self) -> None:
        self._steps_trained = 0
        program = self._estimator._new_program()
        with program.new_graph() as self._graph:
            self._evaluation = Evaluation(program, OneReplica(), self._input_fn, self._hooks)
            drawn = randomly_drawn(self._evaluation.scaffold, self._evaluation.update_all)
            self._random_names = {variable.name for variable in drawn}
            variables = _v1.global_variables()
            self._placeholders = {variable.name: _v1.placeholder(variable.dtype.base_dtype) for variable in variables}
            self._assignments = {
                variable.name: variable.assign(self._placeholders[variable.name], read_value=False)
                for variable in variables
            }
        if self._evaluation.scaffold.saver is not None or self._evaluation.scaffold.init_fn is not None:
            raise ValueError("The eval Scaffold has a saver or an init_fn, which needs a checkpoint. Use evaluate().")

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        if session.graph.get_collection(_v1.GraphKeys.SAVEABLE_OBJECTS):
            raise ValueError(
                "The model has state outside its variables, which only a checkpoint holds. Use evaluate()."
            )
        trained = session.graph.get_collection(_v1.GraphKeys.GLOBAL_VARIABLES)
        self._sources = {variable.name: variable for variable in trained if variable.name in self._assignments}
        if random := sorted(self._random_names - self._sources.keys()):
            raise ValueError(
                f"The eval graph has {random}, which the train graph lacks, so they would be evaluated with random "
                "values. Make the same variables in every mode."
            )
        if untrained := sorted(self._assignments.keys() - self._sources.keys()):
            self._estimator._warn_once(
                f"The eval graph has {untrained}, which the train graph lacks, so they are evaluated with their "
                "initial values. Make the same variables in every mode."
            )
        self._evaluate(session)

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._steps_trained += 1
        if self._steps_trained % self._every_n_iter == 0:
            self._evaluate(run_context.session)

    def end(self, session: tf.compat.v1.Session) -> None:
        self._evaluate(session)

    def _evaluate(self, train_session: tf.compat.v1.Session) -> None:
        values = train_session.run(self._sources)

        def copy_values(_: Scaffold, session: tf.compat.v1.Session) -> None:
            feed = {self._placeholders[name]: value for name, value in values.items()}
            session.run([self._assignments[name] for name in values], feed)

        with self._graph.as_default():
            scaffold = Scaffold(init_fn=copy_values, copy_from_scaffold=self._evaluation.scaffold)
            self._evaluation.run(scaffold, self._steps, None, self._estimator.eval_dir(self._name))
