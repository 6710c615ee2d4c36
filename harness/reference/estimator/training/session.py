"""A monitored session that costs nothing for each step unless a hook asks to see it."""

import functools
from collections.abc import Callable, Sequence

import tensorflow as tf

from harness.compat.graphs import quick_callable
from harness.compat.types import Nest
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._types import Hook, Scaffold

_train = tf.compat.v1.train
_KEYS = tf.compat.v1.GraphKeys
_STARTUP_COLLECTIONS = (_KEYS.SAVERS, _KEYS.INIT_OP, _KEYS.LOCAL_INIT_OP, _KEYS.READY_OP, _KEYS.READY_FOR_LOCAL_INIT_OP)


class Session(tf.compat.v1.train.SessionRunHook):
    """A session, with and without its hooks. It is a hook itself, so as to be handed the plain session.

    Attributes:
        monitored: Runs ops through the hooks. In `with session.monitored`, the end of the input leaves the block
            quietly, and the hooks end unless the block raised.
        raw: Runs ops that the hooks do not see.
    """

    def __init__(self, hooks: Sequence[Hook], creator: tf.compat.v1.train.SessionCreator) -> None:
        self._hooks_watch_steps = any(watches_steps(hook) for hook in hooks)
        self.monitored = _train.MonitoredSession(creator, [self, *hooks])

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self.raw = session

    def stepper(self, fetches: Nest) -> Callable[[], Nest]:
        """Return a function that runs one step, and gives the values of `fetches`."""
        if self._hooks_watch_steps:
            return functools.partial(self.monitored.run, fetches)
        return quick_callable(self.raw, fetches)


def open_session(config: RunConfig, scaffold: Scaffold, hooks: Sequence[Hook], checkpoint: str | None) -> Session:
    """Return a session of this process on the current graph, restored from the checkpoint, or else initialized."""
    skip_needless_checks(scaffold)
    add_default_saver(config, scaffold)
    creator = _train.ChiefSessionCreator(
        scaffold, config=config.session_config, checkpoint_filename_with_path=checkpoint
    )
    return Session(hooks, creator)


def skip_needless_checks(scaffold: Scaffold) -> None:
    """Leave out the checks for unset variables, which are slow to build, if this session will set every variable."""
    if _has_default_startup(scaffold):
        for key in (_KEYS.READY_OP, _KEYS.READY_FOR_LOCAL_INIT_OP):
            tf.compat.v1.add_to_collection(key, tf.constant([], tf.string))


def add_default_saver(config: RunConfig, scaffold: Scaffold) -> None:
    """Give the current graph a saver, unless the model has its own."""
    if not scaffold.saver and not tf.compat.v1.get_collection(_KEYS.SAVERS):
        saver = _train.Saver(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=True,  # Hooks may add variables as they begin.
            save_relative_paths=True,
        )
        tf.compat.v1.add_to_collection(_KEYS.SAVERS, saver)


def _has_default_startup(scaffold: Scaffold) -> bool:
    """Return whether the model leaves restoring and initializing to TensorFlow's defaults."""
    if scaffold.saver or scaffold.init_op is not None or scaffold.local_init_op is not None:
        return False
    return not any(tf.compat.v1.get_collection(key) for key in _STARTUP_COLLECTIONS)


def watches_steps(hook: Hook) -> bool:
    """Return whether the hook overrides a method that is called at each step."""
    for name in ("before_run", "after_run"):
        function = getattr(getattr(hook, name), "__func__", None)
        if function is not getattr(Hook, name):
            return True
    return False
