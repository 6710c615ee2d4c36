"""Every optimizer and learning rate schedule."""

import numpy as np
import tensorflow as tf

from .batches import AMOUNTS, LOGITS
from .computation import row, rows

STEPS = 3


def new_weights(keras, **arguments):
    """Return a matrix and a vector, as the variables of a layer."""
    layer = keras.layers.Dense(3, **arguments)
    layer.build((None, 4))
    layer.set_weights([LOGITS, LOGITS[0]])
    return layer.trainable_weights


def gradients_at(step):
    return [tf.constant(np.cos(AMOUNTS * (step + 1))), tf.constant(np.sin(AMOUNTS[step]) / 4**step)]


def moves(optimizer, weights, gradients_at=gradients_at):
    """Return the weights after a few steps."""
    for step in range(STEPS):
        optimizer.apply_gradients(zip(gradients_at(step), weights, strict=True))
    return [weight.numpy() for weight in weights]


def dense(keras, make):
    return moves(make(), new_weights(keras))


def with_each(*settings):
    """Return a situation that tries each of `settings`, at a rate that makes small differences show."""

    def each_setting(keras, make):
        return [moves(make(learning_rate=0.125, **setting), new_weights(keras)) for setting in settings]

    return each_setting


def small_gradients(keras, make):
    """Here it matters where epsilon is added."""
    return moves(
        make(learning_rate=0.125), new_weights(keras), lambda step: [each / 1e4 for each in gradients_at(step)]
    )


def scheduled(keras, make):
    return moves(make(learning_rate=keras.optimizers.schedules.ExponentialDecay(0.5, 2, 0.25)), new_weights(keras))


def constrained(keras, make):
    return moves(make(learning_rate=0.125), new_weights(keras, kernel_constraint=keras.constraints.MaxNorm(1.5)))


def bias_without_decay(keras, make):
    optimizer = make(learning_rate=0.125, weight_decay=0.25)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return moves(optimizer, new_weights(keras))


def moving_average(keras, make):
    optimizer, weights = make(learning_rate=0.125, use_ema=True, ema_momentum=0.75), new_weights(keras)
    moves(optimizer, weights)
    optimizer.finalize_variable_values(weights)
    return [weight.numpy() for weight in weights]


def _sparse(keras, make, rows_at):
    def slices_at(step):
        return [tf.IndexedSlices(gradients_at(step)[0][:2], tf.constant(rows_at(step)), tf.constant([4, 3]))]

    return moves(make(learning_rate=0.125), new_weights(keras)[:1], slices_at)


def sparse(keras, make):
    """As from an Embedding: each step has gradients for other rows."""
    return _sparse(keras, make, lambda step: [step % 3, 3])


def repeated_rows(keras, make):
    """As from an Embedding that looks one id up twice."""
    return _sparse(keras, make, lambda step: [1, 1])


def minimize(keras, make):
    variable = tf.Variable(LOGITS[0])
    make().minimize(lambda: tf.reduce_sum(variable**2), [variable])
    return variable


def constrained_tf_variables(keras, make):
    return moves(make(), [tf.Variable(start, constraint=tf.nn.relu) for start in (LOGITS, LOGITS[0])])


def state(keras, make):
    """What `set_weights` takes, in its order."""
    optimizer = make()
    moves(optimizer, new_weights(keras))
    variables = optimizer.variables() if callable(optimizer.variables) else optimizer.variables
    return [variable.numpy() for variable in variables]


def lr_attribute(keras, make):
    return float(make().lr.numpy())


def lr_assigned(keras, make):
    optimizer = make()
    optimizer.lr = 0.5
    return moves(optimizer, new_weights(keras))


def over_time(keras, make):
    schedule = make()
    return np.float32([schedule(step) for step in (0, 1, 3, 4, 5, 8, 13, 40)])


def scaled_loss(keras, make):
    optimizer, weights = (
        make(keras.optimizers.SGD(0.125), initial_scale=4.0, dynamic_growth_steps=2),
        new_weights(keras),
    )
    return moves(optimizer, weights)


def unscaled_by_hand(keras, make):
    """The loop of Keras 2's guide to mixed precision."""
    optimizer, weights = make(keras.optimizers.SGD(0.125), initial_scale=4.0), new_weights(keras)
    return moves(optimizer, weights, lambda step: optimizer.get_unscaled_gradients(gradients_at(step)))


def one_for_each_weight(keras, make):
    optimizer_map = keras.optimizers.OptimizerMap(keras.optimizers.SGD(0.125), {".*bias": keras.optimizers.Adam(0.5)})
    return moves(make(optimizer_map), new_weights(keras))


# The settings of each optimizer's own that change its arithmetic.
SETTINGS = {
    "Adadelta": [{"rho": 0.5, "epsilon": 0.01}],
    "Adafactor": [{"beta_2_decay": -0.5, "clip_threshold": 0.5}, {"relative_step": False, "epsilon_2": 2.0}],
    "Adagrad": [{"initial_accumulator_value": 0.0, "epsilon": 0.01}],
    "Adam": [{"beta_1": 0.5, "beta_2": 0.75, "epsilon": 0.01}, {"amsgrad": True, "beta_2": 0.5}],
    "AdamW": [{"beta_1": 0.5, "beta_2": 0.75, "epsilon": 0.01}, {"amsgrad": True, "beta_2": 0.5}],
    "Adamax": [{"beta_1": 0.5, "beta_2": 0.75, "epsilon": 0.01}],
    "Ftrl": [
        {"learning_rate_power": -0.25, "initial_accumulator_value": 0.5, "beta": 0.5},
        {"l1_regularization_strength": 0.5, "l2_regularization_strength": 0.25},
        {"l2_shrinkage_regularization_strength": 0.25},
    ],
    "Lion": [{"beta_1": 0.5, "beta_2": 0.75}],
    "Nadam": [{"beta_1": 0.5, "beta_2": 0.75, "epsilon": 0.01}],
    "RMSprop": [{"rho": 0.5, "epsilon": 0.01}, {"momentum": 0.5}, {"centered": True}],
    "SGD": [{"momentum": 0.5}, {"momentum": 0.5, "nesterov": True}],
}
CLIPPED = with_each({"clipnorm": 0.5}, {"clipvalue": 0.25}, {"global_clipnorm": 0.5})
DECAYED = with_each({"weight_decay": 0.25})
LEGACY = ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")
SCHEDULES = {
    "CosineDecay": {"default": {"decay_steps": 8}, "alpha": {"decay_steps": 8, "alpha": 0.25}},
    "CosineDecayRestarts": {
        "default": {"first_decay_steps": 6},
        "multipliers": {"first_decay_steps": 6, "t_mul": 1.0, "m_mul": 0.5, "alpha": 0.25},
    },
    "ExponentialDecay": {
        "default": {"decay_steps": 4, "decay_rate": 0.5},
        "staircase": {"decay_steps": 4, "decay_rate": 0.5, "staircase": True},
    },
    "InverseTimeDecay": {
        "default": {"decay_steps": 4, "decay_rate": 0.5},
        "staircase": {"decay_steps": 4, "decay_rate": 0.5, "staircase": True},
    },
    "PolynomialDecay": {"default": {"decay_steps": 8}, "cycle": {"decay_steps": 4, "power": 2.0, "cycle": True}},
}


def _optimizers():
    for name, settings in SETTINGS.items():
        path = f"optimizers.{name}"
        yield row(path, "default", [dense, small_gradients, scheduled])
        yield row(path, "settings", [with_each(*settings)])
        yield row(path, "weight_decay", [bias_without_decay])
        yield row(path, "sparse", [sparse])
        yield row(path, "repeated_rows", [repeated_rows])
    # These lie in the base class, so one optimizer stands for the others.
    path = "optimizers.Adam"
    yield from rows(
        path, [constrained, constrained_tf_variables, moving_average, minimize, state, lr_attribute, lr_assigned]
    )
    yield row(path, "ema_overwrite_frequency", [with_each({"use_ema": True, "ema_overwrite_frequency": 2})])
    yield row(path, "clipping", [CLIPPED])
    yield row(path, "lr", [dense], lr=0.5)
    yield row(path, "jit_compile", [dense], jit_compile=False)
    yield row(path, "clipnorm_and_clipvalue", [dense], clipnorm=0.5, clipvalue=0.125)
    for setting in ("clipnorm", "clipvalue", "global_clipnorm", "weight_decay"):
        yield row("optimizers.SGD", f"sparse_{setting}", [sparse], **{setting: 0.5})
    yield row("optimizers.SGD", "state", [state])
    yield row("optimizers.SGD", "sparse_momentum", [sparse], momentum=0.5)
    yield row("optimizers.RMSprop", "sparse_momentum", [sparse], momentum=0.5, centered=True)
    yield row("optimizers.Adam", "sparse_amsgrad", [sparse], amsgrad=True, beta_2=0.5)
    for name in LEGACY:
        yield row(f"optimizers.legacy.{name}", "default", [dense, sparse, with_each({"decay": 0.5}, *SETTINGS[name])])
    yield row("optimizers.experimental.AdamW", "default", [dense])
    yield row("mixed_precision.LossScaleOptimizer", "apply_gradients", [scaled_loss])
    yield row("mixed_precision.LossScaleOptimizer", "unscaled_by_hand", [unscaled_by_hand])


def _schedules():
    for name, variants in SCHEDULES.items():
        for variant, arguments in variants.items():
            yield row(f"optimizers.schedules.{name}", variant, [over_time], initial_learning_rate=0.5, **arguments)
    warmup = {"initial_learning_rate": 0.125, "decay_steps": 8, "alpha": 0.25, "warmup_target": 0.5, "warmup_steps": 4}
    yield row("optimizers.schedules.CosineDecay", "warmup", [over_time], **warmup)
    pieces = {"boundaries": [3, 8], "values": [1.0, 0.5, 0.125]}
    yield row("optimizers.schedules.PiecewiseConstantDecay", "default", [over_time], **pieces)


ROWS = [*_optimizers(), *_schedules()]
KERAS_3_ROWS = [
    *(
        row(f"optimizers.{name}", "default", [dense, CLIPPED, DECAYED])
        for name in ("Lamb", "Muon", "ScheduleFreeAdamW")
    ),
    row("optimizers.LossScaleOptimizer", "default", [scaled_loss]),
    row("optimizers.MultiOptimizer", "default", [one_for_each_weight]),
]
