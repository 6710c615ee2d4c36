"""Optimizers of Keras and of `tf.compat.v1.train`: their copies, their state, and their steps in a v1 graph."""

import contextlib
import copy
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.keras import backend_variable, keras_major, keras_of
from harness.compat.types import KerasVariable, Nest, Optimizer, TensorLike

GradientPairs: TypeAlias = Sequence[tuple[TensorLike, KerasVariable]]

_unused_copies: weakref.WeakKeyDictionary[Optimizer, Optimizer] = weakref.WeakKeyDictionary()

_SUMMING_METHODS = ("aggregate_gradients", "_all_reduce_sum_gradients")
_CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
_NEWER_SETTINGS = ("weight_decay", "use_ema", "adaptive_epsilon")
# For each optimizer of Keras 3, the attribute that lists a slot, and the name of that slot in the legacy optimizer.
_LEGACY_SLOTS = {
    "Adadelta": {"_accumulated_grads": "accum_grad", "_accumulated_delta_vars": "accum_var"},
    "Adagrad": {"_accumulators": "accumulator"},
    "Adam": {"_momentums": "m", "_velocities": "v", "_velocity_hats": "vhat"},
    "Adamax": {"_m": "m", "_u": "v"},
    "Ftrl": {"_accumulators": "accumulator", "_linears": "linear"},
    "Nadam": {"_momentums": "m", "_velocities": "v"},
    "RMSprop": {"_velocities": "rms", "_momentums": "momentum", "_average_gradients": "mg"},
    "SGD": {"momentums": "momentum"},
}
_LEGACY_SCALARS = {"_learning_rate": "learning_rate", "_u_product": "momentum_cache"}


def is_keras_optimizer(value: object) -> bool:
    """Return whether `value` is an optimizer of either Keras."""
    return keras_major(value) is not None and hasattr(value, "apply_gradients")


def apply_gradients(
    optimizer: Optimizer, gradients: Sequence[TensorLike | None], variables: Sequence[KerasVariable]
) -> tf.Operation:
    """Return an op that applies the gradients once.

    Only the legacy optimizers give such an op. The others act as if they ran eagerly, so they run in a `tf.function`.

    Raises:
        ValueError: Every gradient is None.
    """
    pairs = [
        (gradient, variable) for gradient, variable in zip(gradients, variables, strict=True) if gradient is not None
    ]
    if not pairs:
        raise ValueError("The loss depends on none of the trainable variables. Pass the variables that it uses.")
    if is_legacy(optimizer):
        return optimizer.apply_gradients(pairs)
    return step_op(optimizer, optimizer.apply_gradients, pairs)


def step_op(optimizer: Optimizer, apply: Callable[[GradientPairs], object], pairs: GradientPairs) -> tf.Operation:
    """Return an op that does what `apply(pairs)` does eagerly. The optimizer is not a legacy one."""
    if tf.distribute.has_strategy():
        return _apply_on_each_replica(optimizer, apply, pairs)
    optimizer.build([variable for _, variable in pairs])
    return _in_a_function(lambda: apply(pairs))


def _in_a_function(work: Callable[[], object]) -> tf.Operation:
    @tf.function(autograph=False)
    def step() -> tf.Tensor:
        work()
        return tf.constant(True)

    return step().op


def _apply_on_each_replica(
    optimizer: Optimizer, apply: Callable[[GradientPairs], object], pairs: GradientPairs
) -> tf.Operation:
    """Apply the sum of the replicas' gradients, with the first replica's optimizer.

    Replicas cannot wait for each other in functions of their own, so one function holds them all. The sum is taken
    before it: in a v1 graph a function runs its collective ops one after the other, and each waits for the next.
    """
    variables = [variable for _, variable in pairs]

    @not_converted
    def apply_sums(sums: Sequence[TensorLike]) -> None:
        apply(list(zip(sums, variables, strict=True)))

    def apply_all(strategy: tf.distribute.Strategy, gradients: Sequence[Nest]) -> tf.Operation:
        optimizer.build(variables)
        destinations = map(backend_variable, variables)
        sums = strategy.extended.batch_reduce_to("SUM", list(zip(gradients, destinations, strict=True)))
        with _taking_gradients_as_summed(optimizer):
            return _in_a_function(lambda: strategy.extended.call_for_each_replica(apply_sums, args=(sums,)))

    return tf.distribute.get_replica_context().merge_call(apply_all, args=([gradient for gradient, _ in pairs],))


@contextlib.contextmanager
def _taking_gradients_as_summed(optimizer: Optimizer) -> Iterator[None]:
    """Have an optimizer, and the one in it, leave out the step in which either Keras sums over the replicas."""
    both = [optimizer.__dict__, getattr(optimizer, "inner_optimizer", optimizer).__dict__]
    for attributes in both:
        attributes.update(dict.fromkeys(_SUMMING_METHODS, list))
    try:
        yield
    finally:
        for attributes, name in itertools.product(both, _SUMMING_METHODS):
            attributes.pop(name, None)


def minimize(optimizer: Optimizer, loss: tf.Tensor, variables: Sequence[KerasVariable]) -> tf.Operation:
    """Return an op that takes one step to lower `loss`."""
    if is_legacy(optimizer):
        return optimizer.get_updates(loss, list(variables))[0]
    gradients = tf.gradients(loss, [backend_variable(variable) for variable in variables])
    return apply_gradients(optimizer, gradients, variables)


def minimize_in_one_step(
    optimizer: Optimizer, loss: tf.Tensor, groups: Sequence[Sequence[tf.Variable]]
) -> tf.Operation:
    """Return an op by which a legacy optimizer trains several groups of variables, and counts one step.

    Each group's slots have the names that a `minimize` of its own gives them: `Adam/...`, then `Adam_1/...`. Those
    are the names in upstream's checkpoints.
    """
    inner: Optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    for variables in groups:
        with tf.name_scope(inner._name), tf.init_scope():
            inner._create_all_weights(list(variables))
    return minimize(optimizer, loss, list(itertools.chain(*groups)))


def for_current_graph(optimizer: Optimizer) -> Optimizer:
    """Return the optimizer if the current graph can have its variables, and otherwise a new one with its settings."""
    if is_legacy(optimizer):  # It creates its variables when it is first used, and its settings become variables too.
        if optimizer in _unused_copies:
            return copy.deepcopy(_unused_copies[optimizer])
        _unused_copies[optimizer] = copy.deepcopy(optimizer)
        return optimizer
    if not hasattr(backend_variable(optimizer.iterations).handle, "numpy"):  # It was made for this graph.
        return optimizer
    with tf.__internal__.eager_context.eager_mode():
        config = optimizer.get_config()
    return type(optimizer).from_config(config)


def is_legacy(optimizer: Optimizer) -> bool:
    """Return whether a Keras optimizer is one of `keras.optimizers.legacy`, which were made for v1 graphs."""
    return hasattr(optimizer, "get_updates")


def as_legacy(optimizer: Optimizer) -> Optimizer:
    """Return the legacy counterpart of a newer optimizer of Keras 2.

    Raises:
        ValueError: It is from Keras 3, or a graph is being built, in which its settings cannot be read.
    """
    if keras_major(optimizer) != 2 or not tf.executing_eagerly():
        name = type(optimizer).__name__
        raise ValueError(f"This {name} is not a legacy optimizer. Use tf.keras.optimizers.legacy.{name}, of tf-keras.")
    return keras_of(optimizer).__internal__.optimizers.convert_to_legacy_optimizer(optimizer)


def fresh_copy(optimizer: Optimizer) -> Optimizer:
    """Return an optimizer with the same settings and no state, to compile a model with."""
    if v1_optimizer := v1_optimizer_in(optimizer):
        return _fresh_v1_copy(v1_optimizer)
    return type(optimizer).from_config(_settings(optimizer))


def fresh_legacy_copy(optimizer: Optimizer) -> Optimizer:
    """Return a `fresh_copy`, which is of the legacy kind if its Keras has one of that name."""
    if keras_major(optimizer) != 2 or is_legacy(optimizer):
        return fresh_copy(optimizer)
    keras = keras_of(optimizer)
    if hasattr(optimizer, "inner_optimizer"):
        inner = fresh_legacy_copy(optimizer.inner_optimizer)
        scaling = (optimizer.dynamic, optimizer.initial_scale, optimizer.dynamic_growth_steps)
        return keras.mixed_precision.LossScaleOptimizer(inner, *scaling)
    if type(optimizer).__name__ not in _LEGACY_SLOTS:
        return fresh_copy(optimizer)
    legacy_class = getattr(keras.optimizers.legacy, type(optimizer).__name__)
    accepted = {*inspect.signature(legacy_class.__init__).parameters, *_CLIPPING}
    return legacy_class(**{name: value for name, value in _settings(optimizer).items() if name in accepted})


def settings_that_legacy_lacks(optimizer: Optimizer) -> list[str]:
    """Return the settings in use that `fresh_legacy_copy` drops."""
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    if keras_major(inner) != 2 or type(inner).__name__ not in _LEGACY_SLOTS:
        return []
    return [name for name in _NEWER_SETTINGS if getattr(inner, name, None)]


def _settings(optimizer: Optimizer) -> dict[str, Any]:
    config = optimizer.get_config()
    attributes = vars(optimizer)
    legacy_learning_rate = attributes.get("_hyper", {}).get("learning_rate")
    learning_rate = attributes.get("_learning_rate", legacy_learning_rate)
    if callable(learning_rate):  # A schedule has no state, and its class need not be registered.
        config["learning_rate"] = learning_rate
    return config


def _fresh_v1_copy(optimizer: Optimizer) -> Optimizer:
    """Return a copy with no slots. These optimizers have no config, and some wrap another."""
    fresh = object.__new__(type(optimizer))
    for name, value in vars(optimizer).items():
        if isinstance(value, tf.compat.v1.train.Optimizer):
            vars(fresh)[name] = _fresh_v1_copy(value)
        elif not name.startswith("_self_"):  # Those are what a checkpoint tracks.
            vars(fresh)[name] = value
    vars(fresh).update(_slots={}, _non_slot_dict={}, _deferred_slot_restorations={})
    for name, value in vars(fresh).copy().items():
        if isinstance(value, tf.compat.v1.train.Optimizer):
            fresh._track_trackable(value, name)
    return fresh


def v1_optimizer_in(optimizer: Optimizer) -> Optimizer | None:
    """Return the optimizer of `tf.compat.v1.train` that Keras 2 has wrapped in this one, if any."""
    inner = getattr(optimizer, "optimizer", None)
    if isinstance(inner, tf.compat.v1.train.Optimizer):
        return inner
    return None


def v1_variables(optimizer: Optimizer) -> list[tf.Variable]:
    """Return a v1 optimizer's variables. Its own method gives only those made under the current default graph."""
    variables = [slot for slots in optimizer._slots.values() for slot in slots.values()]
    variables.extend(optimizer._non_slot_dict.values())
    for value in vars(optimizer).values():
        if isinstance(value, tf.compat.v1.train.Optimizer):
            variables.extend(v1_variables(value))
    return variables


def slots_for(optimizer: Optimizer, variable: tf.Variable) -> dict[str, tf.Variable]:
    """Return a legacy or v1 optimizer's slots for one variable, by name, in the order in which they were made."""
    names = optimizer.get_slot_names()
    if isinstance(optimizer, tf.compat.v1.train.Optimizer):
        names = list(optimizer._slots)
    slots = {}
    for name in names:
        with contextlib.suppress(KeyError):  # For a variable that is not trained, one kind raises, and one gives None.
            slots[name] = optimizer.get_slot(variable, name)
    return {name: slot for name, slot in slots.items() if slot is not None}


def scope_name(optimizer: Optimizer) -> str:
    """Return the name that the optimizer's variables start with, which is that of the optimizer in it, if any."""
    if v1_optimizer := v1_optimizer_in(optimizer):
        return v1_optimizer.get_name()
    if keras_major(optimizer) == 2:
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    return getattr(optimizer, "name", None) or getattr(optimizer, "_name", type(optimizer).__name__)


def legacy_state(optimizer: Optimizer) -> Iterator[tuple[tf.Variable, str, tf.Variable | None]]:
    """Yield the variables of an optimizer of Keras 3 that its legacy counterpart has too.

    Each comes with its name there, and with the model's variable if it is a slot.
    """
    if keras_major(optimizer) != 3:
        return
    for attribute, name in _LEGACY_SCALARS.items():
        if hasattr(vars(optimizer).get(attribute), "assign"):
            yield backend_variable(vars(optimizer)[attribute]), name, None
    for attribute, name in _LEGACY_SLOTS.get(type(optimizer).__name__, {}).items():
        for original, slot in zip(optimizer._trainable_variables, vars(optimizer).get(attribute, ()), strict=False):
            if slot is not None:
                yield backend_variable(slot), name, backend_variable(original)


def variables_built_for(optimizer: Optimizer) -> list[KerasVariable]:
    """Return the model's variables with which an optimizer of Keras 3 was built."""
    return list(optimizer._trainable_variables)
