"""The check that keeps weights which have diverged out of checkpoints."""

import tensorflow as tf

from harness.compat.strategies import own_copy_of

_v1 = tf.compat.v1


class DivergedWeightsError(tf.compat.v1.train.NanLossDuringTrainingError):
    """Weights became NaN or infinite. The loss shows that only a step later, so callers catch it as a NaN loss."""

    def __str__(self) -> str:
        return str(self.args[0])


class FiniteWeightsGuard(tf.compat.v1.train.CheckpointSaverListener):
    """Raises before a save if a weight is no longer finite. One that starts so, such as a mask, is left alone."""

    def begin(self) -> None:
        statistics = [variable for variable in _v1.global_variables() if "moving_" in variable.name]
        self._checks: dict[str, tf.Tensor] = {}
        self._exempt: set[str] | None = None
        for variable in [*_v1.trainable_variables(), *statistics]:
            if variable.dtype.is_floating:
                copy = own_copy_of(variable)
                with tf.device(copy.device):
                    self._checks[variable.name] = tf.reduce_all(tf.math.is_finite(copy))

    def before_save(self, session: tf.compat.v1.Session, global_step_value: int) -> None:
        not_finite = {name for name, is_finite in session.run(self._checks).items() if not is_finite}
        if self._exempt is None:  # The first save comes before the first step.
            self._exempt = not_finite
        if diverged := sorted(not_finite - self._exempt):
            raise DivergedWeightsError(
                f"{diverged[0]} has NaN or infinite values at step {global_step_value}, so that step is not saved. "
                "Lower the learning rate, or check the input."
            )
