"""Where a benchmark has CLOCK as its timer, the time in the user's own layers and optimizer is left out."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from harness.bench.clocks import DerivedTimer, PausableTimer
from harness.compat.keras import load_keras

from ..loaders import serialized, session_loader
from ..timing import bytes_in, sizes
from . import line, two_cpus

v1 = tf.compat.v1
CLOCK = PausableTimer()
less_the_users_code = pytest.mark.benchmark(timer=CLOCK)


def layered(estimator, layers):
    """Each layer is the identity, so the logit is the first feature."""

    def train_op(loss):
        with CLOCK.paused():
            return v1.train.GradientDescentOptimizer(0.0).minimize(loss, v1.train.get_or_create_global_step())

    def model_fn(features, labels, mode):
        with CLOCK.paused():
            x = features["x"]
            for index in range(layers):
                x = x @ v1.get_variable(f"kernel{index}", initializer=tf.eye(4)) + v1.get_variable(
                    f"bias{index}", initializer=tf.zeros(4)
                )
        return estimator.BinaryClassHead().create_estimator_spec(features, mode, x[:, :1], labels, train_op_fn=train_op)

    return model_fn


def batch():
    return {"x": tf.ones([2, 4])}, tf.ones([2, 1])


def parsing(estimator):
    return estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.FixedLenFeature([4], tf.float32)})


def served_logit(folder):
    with session_loader(folder) as call:
        return call("predict", examples=[serialized(x=[3.0, 0.0, 0.0, 0.0])])["logits"]


@pytest.mark.host
@less_the_users_code
@sizes(5)
@pytest.mark.parametrize("mode", ["train", "eval", "infer"])
def test_building_a_graph(benchmark, estimator, mode, size):
    def build():
        with tf.Graph().as_default() as graph:
            return graph, layered(estimator, size)(*batch(), mode)

    graph, spec = benchmark(build)
    benchmark.extra_info["counts"] = {"ops": len(graph.get_operations())}
    assert spec.predictions["probabilities"].shape == [2, 2]


@pytest.mark.host
@less_the_users_code
@sizes(5)
@pytest.mark.parametrize("modes", ["one", "all"])
def test_export(benchmark, estimator, modes, size, tmp_path):
    model = estimator.Estimator(layered(estimator, size), tmp_path).train(batch, steps=1)
    supervised = estimator.experimental.build_raw_supervised_input_receiver_fn(*batch())
    receivers = {"infer": parsing(estimator), **({"train": supervised, "eval": supervised} if modes == "all" else {})}
    # A new base each time, as upstream sleeps until the next second for a new timestamp.
    bases = (str(tmp_path / str(number)) for number in itertools.count())
    folder = benchmark(lambda: model.experimental_export_all_saved_models(next(bases), receivers))
    benchmark.extra_info["counts"] = {"bytes": bytes_in(folder)}
    assert served_logit(folder) == 3


@pytest.mark.host
@sizes(5)
def test_loading_an_export_and_its_first_call(benchmark, estimator, size, tmp_path):
    model = estimator.Estimator(layered(estimator, size), tmp_path).train(batch, steps=1)
    assert benchmark(served_logit, model.export_saved_model(str(tmp_path), parsing(estimator))) == 3


class StepClock(DerivedTimer):
    """Stands still but between the first checkpoint and the last, and counts the time of one step."""

    total = 0.0

    def __call__(self):
        return self.total


STEP_CLOCK = StepClock()


def time_steps(benchmark, estimator, folder, size, **settings):
    """The ops run in the calling thread. Handing such small ones to a pool would be most of the noise."""
    session = settings.setdefault("session_config", v1.ConfigProto(allow_soft_placement=True))
    session.inter_op_parallelism_threads = -1
    model = line.model(estimator, folder, **settings)

    class Stopwatch(v1.train.CheckpointSaverListener):
        start = None

        def before_save(self, session, global_step_value):
            STEP_CLOCK.note_running(False)
            if self.start:
                STEP_CLOCK.total += (STEP_CLOCK.now() - self.start) / size

        def after_save(self, session, global_step_value):
            STEP_CLOCK.note_running(self.start is None)
            self.start = STEP_CLOCK.now()

    def train():
        STEP_CLOCK.note_running(False)
        model.train(line.batches(), steps=size, saving_listeners=[Stopwatch()])

    benchmark.pedantic(train, rounds=4)
    assert model.get_variable_value("w") == pytest.approx(2)


@pytest.mark.benchmark(timer=STEP_CLOCK)
@sizes(1000)
def test_one_training_step(benchmark, estimator, size, tmp_path):
    time_steps(benchmark, estimator, tmp_path, size)


@pytest.mark.host
@pytest.mark.benchmark(timer=STEP_CLOCK)
@sizes(500)
def test_one_step_mirrored_on_two_cpus(benchmark, estimator, size, tmp_path):
    time_steps(benchmark, estimator, tmp_path, size, **two_cpus.settings())


def keras_model(layers):
    keras = load_keras(2)
    x = y = keras.Input((4,), name="x")
    for index in range(layers):
        y = keras.layers.Dense(4, kernel_initializer="identity", name=f"layer{index}")(y)
    model = keras.Model(x, y)
    model.compile(keras.optimizers.legacy.SGD(), "mse")
    return model


@pytest.mark.host
@sizes(3)
@pytest.mark.parametrize("then", ["predict", "export"])
def test_keras_conversion(benchmark, estimator, keras_conversion, then, size, tmp_path):
    folders, features = (str(tmp_path / str(number)) for number in itertools.count()), {"x": tf.ones([1, 4])}

    def convert(model):
        converted = keras_conversion.model_to_estimator(model, model_dir=next(folders))
        if then == "export":
            return converted.export_saved_model(
                next(folders), estimator.export.build_raw_serving_input_receiver_fn(features)
            )
        return next(iter(list(converted.predict(lambda: tf.data.Dataset.from_tensors({"x": [[1.0] * 4]})))))

    outputs = benchmark.pedantic(convert, setup=lambda: ((keras_model(size),), {}), rounds=4)
    if then == "export":
        with session_loader(outputs) as call:
            outputs = call(x=np.ones((1, 4)))
    assert np.allclose(outputs[f"layer{size - 1}"], 1)
