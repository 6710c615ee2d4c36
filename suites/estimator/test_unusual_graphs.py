"""Model functions that train or start in a way of their own."""

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..warned import warned
from . import line

v1 = tf.compat.v1


def after_one_step(estimator, folder, build):
    """`build` returns a train_op and a variable. Return the variable's value once the op has run."""
    variables = []

    def model_fn(features, mode):
        train_op, variable = build(features["x"])
        variables.append(variable)
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=train_op)

    with tf.Graph().as_default(), v1.Session() as session:
        model = estimator.Estimator(model_fn, str(folder))
        spec = model.model_fn({"x": tf.constant(line.X)}, None, "train", model.config)
        session.run(v1.global_variables_initializer())
        session.run(spec.train_op)
        return session.run(tf.convert_to_tensor(variables[0]))


def line_loss(x, weight):
    return tf.reduce_mean(tf.square(x * weight - line.Y))


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("as_given", [lambda loss: loss, lambda loss: loss()], ids=["function", "tensor"])
def test_minimize_of_a_newer_keras_2_optimizer_gives_the_step(estimator, as_given, tmp_path, assert_matches):
    def build(x):
        weight = tf.Variable(0.0)
        return load_keras(2).optimizers.SGD(0.1).minimize(as_given(lambda: line_loss(x, weight)), [weight]), weight

    assert_matches(after_one_step(estimator, tmp_path, build), line.weight_after(1))


@pytest.mark.usefixtures("only_the_reference")
def test_apply_of_a_keras_3_optimizer_gives_the_step(estimator, tmp_path, assert_matches):
    keras = load_keras(3) or pytest.skip("this runtime has no Keras 3")

    def build(x):
        weight = keras.Variable(keras.initializers.Zeros(), ())
        return keras.optimizers.SGD(0.1).apply([tf.constant(-10.0)], [weight]), weight.value

    assert_matches(after_one_step(estimator, tmp_path, build), 1.0)


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize(("is_taken", "steps"), [(True, 1), (False, 0)])
def test_a_step_in_a_cond_is_taken_only_with_its_branch(estimator, is_taken, steps, tmp_path, assert_matches):
    def build(x):
        weight, optimizer = tf.Variable(0.0), load_keras(2).optimizers.SGD(0.1)
        optimizer.build([weight])
        gradients = [(tf.constant(-10.0), weight)]
        condition = v1.placeholder_with_default(is_taken, [])
        return tf.cond(condition, lambda: tf.group(optimizer.apply_gradients(gradients)), tf.no_op), weight

    assert_matches(after_one_step(estimator, tmp_path, build), line.weight_after(steps))


def test_a_keras_2_layers_updates_that_the_train_op_takes_run_once(estimator, tmp_path, assert_matches):
    def build(x):
        norm = load_keras(2).layers.BatchNormalization(momentum=0.5)
        return tf.group(norm(x, training=True), norm.updates), norm.moving_mean

    assert_matches(after_one_step(estimator, tmp_path, build), [0.75])


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("use_resource", [False, True], ids=["reference_variable", "resource_variable"])
def test_what_a_layer_writes_is_written_when_its_output_is_read(estimator, keras, use_resource, tmp_path):
    def build(x):
        calls = v1.get_variable("calls", initializer=0, use_resource=use_resource)

        class Counting(keras.layers.Layer):
            def call(self, inputs):
                v1.assign_add(calls, 1)
                return inputs + 1, None

        return tf.identity(Counting()(x)[0]), calls

    assert after_one_step(estimator, tmp_path, build) == 1


@pytest.mark.usefixtures("only_the_reference")
def test_a_layers_writes_happen_in_the_order_of_its_code(estimator, keras, tmp_path):
    def build(x):
        total = v1.get_variable("total", initializer=0.0, use_resource=True)

        class SettingThenAdding(keras.layers.Layer):
            def call(self, inputs):
                slow_one = tf.reduce_mean(tf.linalg.inv(tf.eye(200) + 0 * tf.random.normal([200, 200]))[0]) * 200
                total.assign(tf.round(slow_one))
                total.assign_add(10.0)
                return inputs + 1

        return tf.identity(SettingThenAdding()(x)), total

    assert after_one_step(estimator, tmp_path, build) == 11


@pytest.mark.usefixtures("only_the_reference")
def test_a_metric_that_the_model_fn_resets_counts_every_batch(estimator, keras, tmp_path):
    def summed(predicted):
        metric = keras.metrics.Sum()
        metric.reset_state()
        metric.update_state(predicted + 1)
        return {"sum": metric}

    model = line.model(estimator, tmp_path, {"eval_metric_ops": summed}, checkpoint_save_graph_def=False)
    assert model.evaluate(line.batches(3))["sum"] == 6


def test_an_update_that_needs_a_feed_is_left_to_whoever_feeds_it(estimator, tmp_path):
    def add_update(predicted):
        update = v1.trainable_variables()[0].assign(v1.placeholder(tf.float32, []))
        v1.add_to_collection(v1.GraphKeys.UPDATE_OPS, update)

    model = line.model(estimator, tmp_path, {"scaffold": add_update}, checkpoint_save_graph_def=False)
    assert model.train(line.batches(1)).get_variable_value("w") == line.weight_after(1)


@pytest.mark.usefixtures("only_the_reference")
def test_an_assignment_among_the_update_ops_runs_unless_the_model_has_a_use_for_it(estimator, tmp_path):
    def add_updates(predicted):
        updates = [v1.get_variable(name, initializer=0, trainable=False).assign_add(1) for name in ("left", "taken")]
        v1.get_collection_ref(v1.GraphKeys.UPDATE_OPS).extend(updates)
        tf.add(updates[1], 1, name="for_another_mode")

    model = line.model(estimator, tmp_path, {"scaffold": add_updates}, checkpoint_save_graph_def=False)
    model.train(line.batches(2))
    assert [model.get_variable_value(name) for name in ("left", "taken")] == [2, 0]


def adding_to_the_step(estimator, folder, increment, **settings):
    def model_fn(features, mode):
        with tf.control_dependencies([features]):
            train_op = v1.train.get_global_step().assign_add(increment)
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=train_op)

    return estimator.Estimator(model_fn, folder, estimator.RunConfig(checkpoint_save_graph_def=False, **settings))


@pytest.mark.usefixtures("only_the_reference")
def test_a_step_that_is_written_and_never_advances_is_an_error_if_there_is_a_limit(estimator, tmp_path):
    model = adding_to_the_step(estimator, tmp_path, 0, save_checkpoints_secs=None)
    with warned(1, "did not advance"):
        model.train(lambda: tf.data.Dataset.range(2))
    with pytest.raises(ValueError, match="never reaches"):
        model.train(lambda: tf.constant(0), steps=1)


@pytest.mark.usefixtures("only_the_reference")
def test_a_trained_model_with_no_new_data_stays_as_it_is_with_a_warning(estimator, tmp_path):
    model = adding_to_the_step(estimator, tmp_path, 1).train(lambda: tf.data.Dataset.range(2))
    with warned(1, "no batch"):
        model.train(lambda: tf.data.Dataset.range(0))
    assert model.get_variable_value("global_step") == 2


def test_a_listener_stops_training_that_a_hook_watches(estimator, tmp_path):
    class StopAtTwo(v1.train.CheckpointSaverListener):
        def after_save(self, session, global_step_value):
            return global_step_value >= 2

    model = line.model(estimator, tmp_path, save_checkpoints_steps=1, checkpoint_save_graph_def=False)
    model.train(line.batches(5), [v1.train.StopAtStepHook(9)], saving_listeners=[StopAtTwo()])
    assert model.get_variable_value("global_step") == 2


def test_an_init_op_may_replace_random_values_where_there_is_no_checkpoint(estimator, tmp_path):
    def model_fn(features, mode):
        weight = v1.get_variable("w", [], initializer=v1.random_normal_initializer())
        init_op = tf.group(weight.assign(3.0), v1.train.get_global_step().initializer)
        return estimator.EstimatorSpec(mode, features * weight, scaffold=v1.train.Scaffold(init_op))

    predictions = estimator.Estimator(model_fn, str(tmp_path)).predict(lambda: tf.constant([1.0, 2.0]))
    assert [next(predictions) for _ in range(3)] == [3, 6, 3]  # An input that is no dataset never ends.


def with_more_in_eval(estimator, folder, initializer):
    """Train one step of a model that adds a variable to its loss when it is evaluated, which it is in memory."""

    def model_fn(features, labels, mode):
        spec = line.model_fn_for(estimator)(features, labels, mode)
        if mode == "eval":
            return spec._replace(loss=spec.loss + v1.get_variable("more", [], initializer=initializer))
        return spec

    model = estimator.Estimator(model_fn, str(folder), estimator.RunConfig(save_checkpoints_secs=None))
    model.train(line.batches(1), [estimator.experimental.InMemoryEvaluatorHook(model, line.batches(1))])


@pytest.mark.usefixtures("only_the_reference")
def test_a_variable_that_only_the_evaluation_has_keeps_its_first_value_with_a_warning(estimator, tmp_path):
    with warned(1, "more:0", "initial values"):
        with_more_in_eval(estimator, tmp_path, v1.ones_initializer())
    assert line.scalars_in(tmp_path / "eval", "loss") == {step: line.loss_after(step) + 1 for step in (0, 1)}


@pytest.mark.usefixtures("only_the_reference")
def test_a_random_variable_that_only_the_evaluation_has_is_a_value_error(estimator, tmp_path):
    with pytest.raises(ValueError, match=r"more:0.*random"):
        with_more_in_eval(estimator, tmp_path, v1.random_normal_initializer())


def test_state_that_only_a_checkpoint_holds_cannot_be_evaluated_in_memory(estimator, tmp_path):
    def add_table(predicted):
        tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)

    model = line.model(estimator, tmp_path, {"scaffold": add_table}, save_checkpoints_secs=None)
    with pytest.raises(ValueError):
        model.train(line.batches(1), [estimator.experimental.InMemoryEvaluatorHook(model, line.batches(1))])


def test_an_audio_summary_in_an_unknown_encoding_is_a_value_error(estimator, tmp_path):
    def add_summary(predicted):
        tf.summary.audio("sound", predicted[None], sample_rate=8000, encoding="mp3")

    with pytest.raises(ValueError, match="mp3"):
        line.model(estimator, tmp_path, {"scaffold": add_summary}).train(line.batches(1))


def test_a_keras_metric_in_an_eager_spec_gives_its_value_so_far(estimator, only_the_reference, assert_matches):
    mean = load_keras(2).metrics.Mean()
    mean.update_state([1.0, 2.0])
    spec = estimator.EstimatorSpec("eval", loss=tf.constant(0.0), eval_metric_ops={"mean": mean})
    assert_matches(spec.eval_metric_ops["mean"][0], 1.5)
