"""Workers that take each step together, under a MultiWorkerMirroredStrategy.

An op that sums over the replicas waits until every worker runs it. So whatever one of them decides, all must.
"""

import functools
import math
import threading
import time
from collections.abc import Sequence
from typing import Final

import tensorflow as tf

from harness.compat.functions import not_converted
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator._program import Program
from harness.reference.estimator._types import Listener, Scaffold
from harness.reference.estimator.distribution.peers import silent_tasks
from harness.reference.estimator.training.checkpoints import CheckpointHook

_train = tf.compat.v1.train
_STEPS_BETWEEN_CLOCK_POLLS: Final = 10
_SECS_FOR_ALL_TO_END: Final = 60
_SECS_BETWEEN_PROBES: Final = 0.5  # So that a worker is missed before it can have started again.
_SILENCES_OF_A_LOST_WORKER: Final = 3


class Poll:
    """Tells each worker a number from every other. Make it in the strategy's scope, before the graph is final."""

    def __init__(self) -> None:
        strategy = tf.distribute.get_strategy()
        self._own_number = tf.compat.v1.placeholder(tf.int64, [], "own_number")

        @not_converted
        def in_own_place() -> tf.Tensor:
            place = tf.distribute.get_replica_context().replica_id_in_sync_group
            return self._own_number * tf.one_hot(place, strategy.num_replicas_in_sync, dtype=tf.int64)

        self._numbers = strategy.reduce("SUM", strategy.extended.call_for_each_replica(in_own_place), axis=None)

    def numbers(self, session: tf.compat.v1.Session, own_number: int, timeout_secs: int = 0) -> list[int]:
        """Return the number of each replica, once all the workers have given theirs."""
        options = tf.compat.v1.RunOptions(timeout_in_ms=1000 * timeout_secs)
        return session.run(self._numbers, {self._own_number: own_number}, options).tolist()

    def any(self, session: tf.compat.v1.Session, own_answer: bool) -> bool:
        """Return whether any worker's answer is yes."""
        return any(self.numbers(session, int(own_answer)))


class LockstepSessionCreator(tf.compat.v1.train.SessionCreator):
    """Has every worker restore the same checkpoint, or take the chief's initial values."""

    def __init__(
        self, program: Program, scaffold: Scaffold, master: str, session_config: tf.compat.v1.ConfigProto
    ) -> None:
        self._program = program
        self._master = master
        self._session_config = session_config
        self._poll = Poll()
        self._has_begun = False
        self._creator = _train.ChiefSessionCreator(scaffold, master, session_config, program.config.model_dir)
        self._scaffold = scaffold

    def create_session(self) -> tf.compat.v1.Session:
        """Return the one session.

        Raises:
            ValueError: The workers do not see the same checkpoint.
            ConnectionError: A worker was lost. TensorFlow takes none back into a group that has begun.
        """
        if self._has_begun:  # A worker that tried again alone would wait for the others without end.
            raise _lost_worker_error(silent_tasks(self._program.config))
        self._has_begun = True
        self._scaffold.finalize()
        self._require_the_same_checkpoint()
        return self._creator.create_session()

    def _require_the_same_checkpoint(self) -> None:
        own_step = -1
        if self._program.latest_checkpoint():
            own_step = self._program.saved_step()
        with tf.compat.v1.Session(self._master, config=self._session_config) as session:
            steps = self._poll.numbers(session, own_step)
        if len(set(steps)) > 1:
            raise ValueError(
                f"The replicas' last checkpoints are of the steps {steps}, where -1 means none. "
                "Give every worker the same model_dir, on storage that they share."
            )


class LostWorkerWatch(tf.compat.v1.train.SessionRunHook):
    """Inside `with`, ends a step that waits for a worker that is gone, and raises ConnectionError.

    TensorFlow would wait without end, even after that worker has been started again.
    """

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._step_began_at = math.inf
        self._lost: list[str] = []
        self._has_ended = threading.Event()

    def __enter__(self) -> "LostWorkerWatch":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._has_ended.set()
        if error and self._lost:
            raise _lost_worker_error(self._lost) from None

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        out_of_sight = set(silent_tasks(self._config))  # All are up by now, though a proxy may be the only way to them.
        threading.Thread(target=self._watch, args=(session, out_of_sight), name="LostWorkerWatch", daemon=True).start()

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> None:
        self._step_began_at = time.monotonic()

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._step_began_at = math.inf

    def _watch(self, session: tf.compat.v1.Session, out_of_sight: set[str]) -> None:
        silences = 0
        while silences < _SILENCES_OF_A_LOST_WORKER:
            if self._has_ended.wait(_SECS_BETWEEN_PROBES):
                return
            silent = []
            if time.monotonic() - self._step_began_at > _SECS_BETWEEN_PROBES:
                silent = [task for task in silent_tasks(self._config) if task not in out_of_sight]
            silences = silences + 1 if silent else 0
        self._lost = silent
        session.close()


def _lost_worker_error(names: Sequence[str]) -> ConnectionError:
    return ConnectionError(
        f"Training has lost {', '.join(names) or 'a worker'}. "
        "Start all the workers again, and they go on from the last checkpoint."
    )


class LockstepCheckpointHook(CheckpointHook):
    """Runs on every worker. The chief writes, and the others give their part of any variable that reads as a sum."""

    def __init__(self, config: RunConfig, scaffold: Scaffold, listeners: Sequence[Listener]) -> None:
        super().__init__(config, scaffold, listeners if config.is_chief else [])

    def begin(self) -> None:
        super().begin()
        self._poll = Poll()

    def end(self, session: tf.compat.v1.Session) -> None:
        try:
            self._poll.numbers(session, 0, _SECS_FOR_ALL_TO_END)
        except tf.errors.DeadlineExceededError:
            raise ValueError(
                "This worker has stopped, and the others have not. See that each has some input, and that no hook "
                "stops one alone: use make_early_stopping_hook."
            ) from None
        super().end(session)

    def _is_due(self, session: tf.compat.v1.Session, step: int) -> bool:
        if self._config.save_checkpoints_steps:
            return super()._is_due(session, step)
        if step % _STEPS_BETWEEN_CLOCK_POLLS:
            return False
        return self._poll.any(session, super()._is_due(session, step))

    def _save(self, session: tf.compat.v1.Session, step: int, write: bool = True) -> bool:
        # This also keeps the others from going on, or ending, before the checkpoint is there.
        return self._poll.any(session, super()._save(session, step, write))

    def _write_graph(self, graph: tf.Graph) -> None:
        if self._config.is_chief:
            super()._write_graph(graph)

    def _write(self, session: tf.compat.v1.Session, step: int) -> None:
        if self._config.is_chief:
            super()._write(session, step)
        else:
            session.run(self._sums_in_a_checkpoint)

    @functools.cached_property
    def _sums_in_a_checkpoint(self) -> list[tf.Operation]:
        save = self._global_step.graph.get_tensor_by_name(self._scaffold.saver.saver_def.save_tensor_name)
        return [op for op in ops_needed_for([save]) if op.type.startswith("Collective")]
