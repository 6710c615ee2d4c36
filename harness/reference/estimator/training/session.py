"""A monitored session that costs nothing for each step unless a hook asks to see it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.graphs import quick_callable
from harness.reference.estimator._config import RunConfig

_train = tf.compat.v1.train
_KEYS = tf.compat.v1.GraphKeys


class Session(tf.compat.v1.train.SessionRunHook):
    """`raw` runs ops behind the hooks' backs. This is a hook itself, so as to be handed that session.

    In `with session.monitored`, the end of the input leaves the block quietly, and the hooks end unless it raised.
    """

    def __init__(self, hooks: Sequence[Any], creator: Any) -> None:
        self._is_watched = any(map(_watches_steps, hooks))
        self.monitored = _train.MonitoredSession(creator, [self, *hooks])

    def after_create_session(self, session: tf.compat.v1.Session, coord: Any) -> None:
        self.raw = session

    def stepper(self, fetches: Any) -> Callable[[], Any]:
        """A function that runs one step."""
        return functools.partial(self.monitored.run, fetches) if self._is_watched else quick_callable(self.raw, fetches)


def open_session(config: RunConfig, scaffold: Any, hooks: Sequence[Any], **checkpoint: str | None) -> Session:
    """Restore from `checkpoint_dir` or `checkpoint_filename_with_path`, or else initialize."""
    has_own_start = scaffold.saver or scaffold.init_op is not None or scaffold.local_init_op is not None
    custom = (_KEYS.SAVERS, _KEYS.INIT_OP, _KEYS.LOCAL_INIT_OP, _KEYS.READY_OP, _KEYS.READY_FOR_LOCAL_INIT_OP)
    if not has_own_start and not any(map(tf.compat.v1.get_collection, custom)):
        # The defaults set every variable, so the checks for unset ones, which are slow to build, have nothing to find.
        for key in (_KEYS.READY_OP, _KEYS.READY_FOR_LOCAL_INIT_OP):
            tf.compat.v1.add_to_collection(key, tf.constant([], tf.string))
    if not scaffold.saver and not tf.compat.v1.get_collection(_KEYS.SAVERS):
        saver = _train.Saver(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=True,  # Hooks may add variables as they begin.
            save_relative_paths=True,
        )
        tf.compat.v1.add_to_collection(_KEYS.SAVERS, saver)
    return Session(hooks, _train.ChiefSessionCreator(scaffold, config=config.session_config, **checkpoint))


def _watches_steps(hook: Any) -> bool:
    return any(
        getattr(getattr(hook, name), "__func__", None) is not getattr(_train.SessionRunHook, name)
        for name in ("before_run", "after_run")
    )
