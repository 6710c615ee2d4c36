"""The op with which a head trains: an optimizer's step or the user's own, and the updates that go with it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat.optimizers import is_keras_optimizer, minimize
from harness.compat.strategies import note_mean_is_shared
from harness.compat.types import Optimizer
from harness.reference._replicas import replica_count

TrainOpFn: TypeAlias = Callable[[tf.Tensor], tf.Operation]
"""A function from the loss to the train op."""


def create_train_op(
    loss: tf.Tensor,
    optimizer: Optimizer | None,
    variables: Sequence[tf.Variable] | None,
    train_op_fn: TrainOpFn | None,
    update_ops: Sequence[tf.Operation] | None,
    loss_reduction: Callable[[], str],
) -> tf.Operation:
    """Return the train op. The errors, and all but the last argument, are those of `Head.create_estimator_spec`."""
    check_one_way_to_train(optimizer, train_op_fn)
    check_update_ops(update_ops)
    # The scope is in the names of the optimizer's variables, and so in checkpoints.
    with tf.compat.v1.name_scope(""), tf.name_scope("training"):
        if train_op_fn is not None:
            train_op = train_op_fn(loss)
        else:
            check_keras_optimizer(optimizer)
            train_op = minimize(optimizer, replicas_share(loss, loss_reduction), checked_variables(variables))
        if update_ops is None:
            return train_op
        return tf.group(train_op, *update_ops)


def replicas_share(loss: tf.Tensor, loss_reduction: Callable[[], str]) -> tf.Tensor:
    """Return this replica's share of the loss. An optimizer sums the replicas' gradients, so a mean is divided first.

    With one replica the reduction is not asked for, since a user's own head may have none.
    """
    if replica_count() == 1 or loss_reduction() == "sum":
        return loss
    note_mean_is_shared()
    return loss * (1 / replica_count())


def check_one_way_to_train(optimizer: Optimizer | None, train_op_fn: TrainOpFn | None) -> None:
    """Raise ValueError unless exactly one of the two is given."""
    if (optimizer is None) == (train_op_fn is None):
        raise ValueError("A head trains in one way. Give it either `optimizer` or `train_op_fn`.")


def check_update_ops(update_ops: Sequence[tf.Operation] | None = None) -> None:
    """Raise ValueError unless this is a list, a tuple or None."""
    if not isinstance(update_ops, list | tuple | None):
        raise ValueError(f"update_ops is {update_ops!r}. Give a list of ops.")


def check_keras_optimizer(optimizer: Optimizer) -> None:
    """Raise ValueError unless this is an optimizer of either Keras."""
    if not is_keras_optimizer(optimizer):
        raise ValueError(f"{optimizer!r} is not a Keras optimizer. Call its `minimize` in a train_op_fn.")


def checked_variables(trainable_variables: Sequence[tf.Variable] | None = None) -> Sequence[tf.Variable]:
    """Return the variables, or raise ValueError if they are not a list or a tuple."""
    if not isinstance(trainable_variables, list | tuple):
        raise ValueError("An optimizer needs `trainable_variables`. Give the list of those to train.")
    return trainable_variables
