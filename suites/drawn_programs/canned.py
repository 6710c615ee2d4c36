"""Programs of a canned estimator on drawn feature columns. Its `model_fn` is called directly, which is quick."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harness.compat.keras import load_keras

from .drawing import Call, Name, build, weights_for
from .observed import by_text, served_by, started_session, summaries_now
from .tasks import WORDS, Task, binary, multi_class, regression, single_task

v1 = tf.compat.v1
FAMILIES = ["Linear", "DNN", "DNNLinearCombined", "Linear", "DNN", "DNNLinearCombined", "Baseline"]
FEATURES = {
    "size": np.float32([[0.5], [-1.0], [2.0], [1.0]]),
    "place": np.float32([[1.0, 0.0], [0.5, -0.5], [-1.0, 2.0], [0.0, 0.25]]),
    "colour": [["red", "blue"], ["green", ""], ["blue", "mauve"], ["red", "red"]],
    "colour_share": np.float32([[0.5, 2.0], [1.0, 0.0], [3.0, 0.25], [1.5, 1.0]]),
    "shop": np.int64([[0], [2], [1], [2]]),
}


def halved(values):
    return values / 2


def numeric_column(draw):
    name, shape = draw.one_of(("size", 1), ("place", 2))
    return Call("columns.numeric_column", name, shape, **draw.some_of(normalizer_fn=[halved]))


def categorical_column(draw):
    colour = Call(
        "columns.categorical_column_with_vocabulary_list",
        "colour",
        ["red", "green", "blue"],
        **draw.one_of({}, {"num_oov_buckets": 1}, {"default_value": 1}),
    )
    buckets = Call("columns.bucketized_column", Call("columns.numeric_column", "size"), [0.0, 1.0])
    return draw.one_of(
        colour,
        buckets,
        Call("columns.weighted_categorical_column", colour, "colour_share"),
        Call("columns.categorical_column_with_hash_bucket", "colour", 3),
        Call("columns.categorical_column_with_identity", "shop", 3),
        Call("columns.crossed_column", ["colour", buckets], 4),
    )


def dense_column(draw):
    categories = categorical_column(draw)
    options = draw.some_of(combiner=["sum", "sqrtn"], max_norm=[0.3], trainable=[False])
    return draw.one_of(
        Call("columns.indicator_column", categories), Call("columns.embedding_column", categories, 2, **options)
    )


def optimizer(draw, is_v1, may_be_named=True):
    if may_be_named and draw.chance():
        return draw.one_of("Adagrad", "Adam", "Ftrl", "RMSProp", "SGD")
    if is_v1:
        return draw.one_of(Call("v1.train.MomentumOptimizer", 0.05, 0.5), Call("v1.train.AdagradOptimizer", 0.1))
    return draw.one_of(Call("legacy.SGD", 0.05, momentum=0.5), Call("legacy.Adagrad", 0.1, clipnorm=0.5))


def linear_arguments(draw, is_v1):
    wide = [numeric_column(draw), draw.one_of(categorical_column, categorical_column, dense_column)(draw)]
    options = draw.some_of(optimizer=[optimizer(draw, is_v1)], sparse_combiner=["mean", "sqrtn"])
    return {"feature_columns": wide, **options}


def dnn_arguments(draw, is_v1):
    return {
        "hidden_units": draw.one_of([2], [2, 2]),
        "feature_columns": [dense_column(draw), numeric_column(draw)],
        # Up to 2.13, upstream's DNN of `tf.estimator` cannot make a named optimizer on Python 3.11.
        "optimizer": optimizer(draw, is_v1, may_be_named=is_v1),
        **draw.some_of(activation_fn=[Name("tf.tanh"), Name("tf.nn.elu")]),
    }


def network_arguments(draw, family, is_v1):
    if family == "Baseline":
        return draw.some_of(optimizer=[optimizer(draw, is_v1)])
    if family == "Linear":
        return linear_arguments(draw, is_v1) | draw.some_of(**_partitioner("partitioner", is_v1))
    options = draw.some_of(batch_norm=[True], **_partitioner("input_layer_partitioner", is_v1))
    if family == "DNN":
        return dnn_arguments(draw, is_v1) | options
    parts = {"linear": linear_arguments, "dnn": dnn_arguments}
    for part in draw.one_of(["linear", "dnn"], ["linear", "dnn"], ["linear"], ["dnn"]):
        options |= {f"{part}_{name}": value for name, value in parts[part](draw, is_v1).items()}
    return options


def _partitioner(name, is_v1):
    return {name: [Call("v1.fixed_size_partitioner", 2)]} if is_v1 else {}


def task_arguments(draw, is_v1):
    """The end of the class's name, the arguments that say what it learns, and that task."""
    if not is_v1 and draw.chance(0.25):
        task = single_task(draw, (4,), draw.one_of(regression, binary, multi_class))
        return "Estimator", {"head": task.head}, task
    reductions = ["weighted_mean", "weighted_sum_over_batch_size", "weighted_sum_by_nonzero_weights"]
    options = draw.some_of(weight_column=["weight"], loss_reduction=reductions if is_v1 else ["sum"])
    features = {"weight": draw.array((4, 1), [0, 0.5, 1, 2], np.float32)}
    if draw.chance(0.4):
        options |= draw.some_of(label_dimension=[2])
        width = options.get("label_dimension", 1)
        return "Regressor", options, Task(None, width, draw.floats((4, width)), features)
    options |= draw.some_of(n_classes=[3])
    count = options.get("n_classes", 2)
    options |= draw.some_of(label_vocabulary=[WORDS[:count]])
    labels = draw.array((4, 1), options.get("label_vocabulary") or range(count))
    return "Classifier", options, Task(None, count, labels, features)


@dataclass
class CannedProgram:
    model: Call
    task: Task

    @classmethod
    def drawn(cls, draw, number):
        family, is_v1 = FAMILIES[number % len(FAMILIES)], number % 2 == 1
        kind, arguments, task = task_arguments(draw, is_v1)
        module = "estimator.v1" if is_v1 else "estimator"
        return cls(Call(f"{module}.{family}{kind}", **arguments, **network_arguments(draw, family, is_v1)), task)

    def __str__(self):
        return str(self.model)

    def run(self, estimator, folder):
        with tf.Graph().as_default():
            spec = self._spec(estimator, folder, "train")
            variables = {variable.op.name: variable for variable in v1.global_variables()}
            with started_session() as session:
                _load(session, {each: weights_for(each.op.name, each.shape) for each in _weights()})
                seen = {"loss": session.run(spec.loss), "summaries": summaries_now(session)}
                for _ in range(2):
                    session.run(spec.train_op)
                seen["variables"] = session.run(variables)
        with tf.Graph().as_default():
            spec = self._spec(estimator, folder, "eval")
            with self._restored_session(seen["variables"]) as session:
                session.run([update for _, update in spec.eval_metric_ops.values()])
                seen["metrics"] = session.run({name: value for name, (value, _) in spec.eval_metric_ops.items()})
        with tf.Graph().as_default():
            spec = self._spec(estimator, folder, "infer")
            with self._restored_session(seen["variables"]) as session:
                seen["predictions"] = by_text(session.run(spec.predictions))
                seen["signatures"] = served_by(session, spec.export_outputs)
        return seen

    def _spec(self, estimator, folder, mode):
        v1.train.create_global_step()
        call = Call(self.model.path, model_dir=str(folder), **self.model.keywords)
        model = build(call, estimator=estimator, legacy=load_keras(2).optimizers.legacy)
        features = {name: tf.constant(value) for name, value in (FEATURES | self.task.features).items()}
        return model.model_fn(features, None if mode == "infer" else self.task.label_tensors(), mode, model.config)

    def _restored_session(self, values):
        session = started_session()
        _load(session, {variable: values[variable.op.name] for variable in v1.global_variables()})
        return session


def _weights():
    """The kernels and the columns' weights, trainable or not, without the optimizer's slots."""
    return v1.global_variables(r"(dnn|linear)/.*(kernel|weights)(/part_\d+)?:")


def _load(session, values):
    """Set variables in one run, and with no new op."""
    feeds = {variable.initializer.inputs[1]: value for variable, value in values.items()}
    session.run([variable.initializer for variable in values], feeds)
