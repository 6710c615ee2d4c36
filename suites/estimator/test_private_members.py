"""Libraries read, write and override an Estimator's private members. None of that may be ignored in silence."""

import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1


class Built(Exception):
    """Carries what a model_fn saw, and spares the case a session."""


def reporting(features, labels, params, config):
    raise Built({"params": params, "seed": config.tf_random_seed, "device": tf.constant(0).device})


def seen_by(model):
    with pytest.raises(Built) as built:
        model.train(line.batches(1))
    return built.value.args[0]


def test_the_private_attributes_hold_what_was_given(estimator, tmp_path):
    config = estimator.RunConfig(tf_random_seed=7, session_config=v1.ConfigProto(inter_op_parallelism_threads=3))
    model = estimator.Estimator(reporting, str(tmp_path), config, {"units": 8}, warm_start_from="older")
    assert (model._model_fn, model._params, model._model_dir) == (reporting, {"units": 8}, str(tmp_path))
    assert (model._config.tf_random_seed, model._session_config.inter_op_parallelism_threads) == (7, 3)
    assert model._warm_start_settings.ckpt_to_initialize_from == "older"


def test_writes_reach_the_model_fn(estimator, tmp_path):
    model = line.model(estimator, tmp_path)
    model._model_fn = reporting
    model._params = {"units": 16}
    model._config = estimator.RunConfig(tf_random_seed=5)
    model._device_fn = lambda op: "/device:CPU:1"
    assert seen_by(model) == {"params": {"units": 16}, "seed": 5, "device": "/device:CPU:1"}
    assert model.model_dir == str(tmp_path)


def test_writes_move_the_checkpoints_and_start_warm(estimator, tmp_path):
    model = line.model(estimator, tmp_path / "old").train(line.batches(1))
    model._model_dir = str(tmp_path / "new")
    model._warm_start_settings = estimator.WarmStartSettings(str(tmp_path / "old"))
    model._config._keep_checkpoint_max = 1
    assert model.train(line.batches(1)).get_variable_value("w") == line.weight_after(2)
    assert (line.saved_steps(tmp_path / "new"), model.eval_dir()) == ([1], str(tmp_path / "new" / "eval"))


def test_a_write_to_session_config_reaches_the_session(estimator, tmp_path):
    class CountDevices(estimator.SessionRunHook):
        def after_create_session(self, session, coord):
            raise Built([device.device_type for device in session.list_devices()].count("CPU"))

    model = line.model(estimator, tmp_path)
    model._session_config = v1.ConfigProto(device_count={"CPU": 2})
    model._session_config.device_count["CPU"] += 1
    with pytest.raises(Built, match="3"):
        next(model.predict(line.batches(1), hooks=[CountDevices()]))


def test_a_subclass_may_set_the_attributes_before_it_is_constructed(estimator, tmp_path):
    class Early(estimator.Estimator):
        def __init__(self):
            self._config = None
            self._model_dir = str(tmp_path)
            super().__init__(reporting, self._model_dir, self._config)

    assert Early().config.model_dir == str(tmp_path)


def test_the_public_config_is_a_copy(estimator, tmp_path):
    model = estimator.Estimator(reporting, str(tmp_path), estimator.RunConfig(tf_random_seed=1))
    model.config._tf_random_seed = 2
    assert seen_by(model)["seed"] == 1


def test_a_private_field_of_run_config_is_the_setting(estimator):
    config = estimator.RunConfig()
    config._keep_checkpoint_max, config._task_id = 17, 2
    copied = config.replace(tf_random_seed=1)
    assert (copied.keep_checkpoint_max, copied.task_id, copied._tf_random_seed) == (17, 2, 1)


@pytest.mark.parametrize("name", ["_call_model_fn", "_train_model", "_evaluate_run"])
def test_a_subclass_that_overrides_a_private_step_is_refused(estimator, tmp_path, name):
    # The v1 class, because upstream's adanet switches the check off in the other one, for the whole process.
    subclass = type("Wrapping", (estimator.v1.Estimator,), {name: lambda *arguments: None})
    with pytest.raises(ValueError, match=name):
        subclass(reporting, str(tmp_path))


def test_a_subclass_may_make_the_global_step_and_take_over_the_export(estimator, tmp_path):
    class Resuming(estimator.Estimator):
        def _create_and_assert_global_step(self, graph):
            collections = [v1.GraphKeys.GLOBAL_VARIABLES, v1.GraphKeys.GLOBAL_STEP]
            return v1.get_variable("global_step", initializer=tf.constant(40, tf.int64), collections=collections)

        def _export_all_saved_models(self, export_dir_base, input_receiver_fn_map, **options):
            return export_dir_base, list(input_receiver_fn_map), options["strip_default_attrs"]

    model = Resuming(line.model_fn_for(estimator), str(tmp_path))
    assert model.evaluate(line.batches(1))["global_step"] == 40
    assert model.export_saved_model("exports", print) == ("exports", ["infer"], True)


@pytest.mark.usefixtures("only_the_reference")
def test_a_patch_that_would_have_no_effect_is_refused(estimator, tmp_path):
    model = line.model(estimator, tmp_path)
    model._call_input_fn = object()
    with pytest.raises(ValueError, match="_call_input_fn"):
        model.train(line.batches(1))
