"""A model's `train_step` in two halves, between which the gradients of several replicas can be combined."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import converted, not_converted
from harness.compat.types import KerasModel, KerasVariable, Nest, Optimizer, TensorLike
from harness.reference._unsupported import refuse
from harness.reference.keras_conversion import _steps
from harness.reference.keras_conversion._traced_model import TracedModel

SPLIT_REMEDY = "Train it with no strategy, or write it as a model_fn."


class _Application(NamedTuple):
    """One call that the step made to an optimizer."""

    optimizer: Optimizer
    variables: list[KerasVariable]


class SplitStep:
    """Two steps to trace on a traced model. `gradients` comes first, and tells `apply` what to do.

    Attributes:
        reduction: How the gradients of the replicas make those of their batches together.
    """

    def __init__(self) -> None:
        self._applications: list[_Application] = []
        self.reduction = tf.distribute.ReduceOp.MEAN

    @not_converted
    def gradients(self, traced: TracedModel, batch: _steps.Batch) -> tuple[tf.Tensor, list[list[TensorLike]]]:
        """Run the step without its optimizers, and return the loss and the gradients of each call to one."""
        applications, gradients = [], []

        @not_converted
        def hold_back(optimizer: Optimizer, pairs: Iterable[Nest], *_: object, **__: object) -> None:
            pairs = [(gradient, variable) for gradient, variable in pairs if gradient is not None]
            applications.append(_Application(optimizer, [variable for _, variable in pairs]))
            gradients.append([gradient for gradient, _ in pairs])

        with contextlib.ExitStack() as stack:
            for optimizer in keras_models.optimizers_of(traced.model):
                stack.enter_context(_applying_with(optimizer, functools.partial(hold_back, optimizer)))
            loss = converted(_steps.train)(traced, batch)
        if not applications:
            refuse("On several replicas, a train_step that does not call the compiled optimizer", SPLIT_REMEDY)
        self._applications = applications
        self.reduction = _reduction_of(traced.model)
        return loss, gradients

    def apply(self, traced: TracedModel, gradients: list[list[TensorLike]]) -> tf.Tensor:
        """Make the calls that `gradients` held back, and return an empty tensor to fetch."""
        for index, (optimizer, variables) in enumerate(self._applications):
            optimizer.apply_gradients(list(zip(gradients[index], variables)))  # noqa: B905  AutoGraph's has no strict.
        return tf.constant([])


@contextlib.contextmanager
def _applying_with(optimizer: Optimizer, apply_pairs: Callable[[Iterable[Nest]], None]) -> Iterator[None]:
    """Have an optimizer of the traced model call `apply_pairs` instead of its work, by either of its names."""

    @not_converted
    def apply(grads: Iterable[TensorLike], trainable_variables: Iterable[KerasVariable]) -> None:
        apply_pairs(zip(grads, trainable_variables, strict=True))

    attributes = optimizer.__dict__
    attributes.update(apply_gradients=apply_pairs, apply=apply)
    try:
        yield
    finally:
        del attributes["apply_gradients"], attributes["apply"]


def _reduction_of(model: KerasModel) -> tf.distribute.ReduceOp:
    """Return SUM if the loss is a sum over the examples, and MEAN if it is their mean, or does not depend on them."""
    losses = [loss for loss in tf.nest.flatten(model.loss) if loss is not None]
    are_sums = [getattr(loss, "reduction", None) == "sum" for loss in losses]
    if not any(are_sums):
        return tf.distribute.ReduceOp.MEAN
    if not all(are_sums) or model.losses:
        refuse(
            "On several replicas, a loss with reduction='sum' beside a mean or a regularizer",
            "Leave the reduction at its default, and scale it with loss_weights.",
        )
    return tf.distribute.ReduceOp.SUM
