"""Evaluating and predicting with no checkpoint, which is refused if the answers would come from random weights."""

import hashlib

import tensorflow as tf

from harness.compat.strategies import own_copy_of
from harness.compat.types import Nest
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator._program import Program
from harness.reference.estimator._types import Hook, Scaffold


def start_untrained(program: Program, scaffold: Scaffold, outputs: Nest) -> tuple[Scaffold, list[Hook]]:
    """Prepare the current graph to start with no checkpoint. Return its scaffold, and hooks to put after all others."""
    tf.get_logger().info("Could not find trained model in %s, so it is initialized.", program.config.model_dir)
    program.warm_start()
    if program.starts_trained:
        return scaffold, []
    if drawn := randomly_drawn(scaffold, outputs):
        guard = _RandomWeightsGuard(drawn, scaffold, program.config.model_dir)
        return Scaffold(init_fn=guard.init_fn, copy_from_scaffold=scaffold), [guard]
    if tf.compat.v1.trainable_variables() and not program.warm_start_settings:
        program.warn_once(
            f"{program.config.model_dir} has no checkpoint, so the variables have their initial values. "
            "If that is not meant, train first, or check model_dir."
        )
    return scaffold, []


def randomly_drawn(scaffold: Scaffold, outputs: Nest) -> list[tf.Variable]:
    """Return the variables that `outputs` need, and that the scaffold's init_op gives random values."""
    needed = ops_needed_for(tf.nest.flatten(outputs, expand_composites=True))
    variables = [own_copy_of(variable) for variable in tf.compat.v1.global_variables()]
    variables = [variable for variable in variables if variable.op in needed]
    if isinstance(scaffold.init_op, tf.Operation | tf.Tensor):
        init_ops = ops_needed_for([scaffold.init_op])
        variables = [variable for variable in variables if variable.initializer in init_ops]
    return [variable for variable in variables if any(map(_draws, ops_needed_for([variable.initializer])))]


def _draws(op: tf.Operation) -> bool:
    return "Random" in op.type or "TruncatedNormal" in op.type


class _RandomWeightsGuard(tf.compat.v1.train.SessionRunHook):
    """Raises if a variable still has the value that was drawn for it, after the scaffold and the hooks have run.

    An `init_fn` or a hook can load weights in any way, so only the values tell whether it has.
    """

    def __init__(self, variables: list[tf.Variable], scaffold: Scaffold, model_dir: str) -> None:
        self._variables = {variable.op.name: variable for variable in variables}
        self._users_init_fn = scaffold.init_fn
        self._model_dir = model_dir

    def init_fn(self, _: Scaffold, session: tf.compat.v1.Session) -> None:
        self._drawn = self._digests(session)
        if self._users_init_fn:
            self._users_init_fn(session)

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        for name, digest in self._digests(session).items():
            if digest == self._drawn[name]:
                raise ValueError(
                    f"{self._model_dir} has no checkpoint, so {name} would have random values. "
                    "Train first, or check model_dir."
                )

    def _digests(self, session: tf.compat.v1.Session) -> dict[str, bytes]:
        values = session.run(self._variables)
        return {name: hashlib.sha256(value.tobytes()).digest() for name, value in values.items() if value.size}
