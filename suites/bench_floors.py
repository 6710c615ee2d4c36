"""Work of real sizes, each beside its floor: the user's own code and TensorFlow's kernels, with nothing of ours.

A side with HARNESS_FLOOR=1 times the floor in place of the work.
"""

import itertools
import os

import pytest
import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Function
from harness.compat.keras import load_keras
from harness.compat.saved_traces import traces_of

from .estimator import bench_canned, bench_large
from .finalizers import bench_clients
from .serialization import bench_serialization as saving

v1 = tf.compat.v1
pytestmark = [pytest.mark.full, pytest.mark.host]
IS_FLOOR = "HARNESS_FLOOR" in os.environ


def fitted_keras_model():
    model = saving.fitted_model(load_keras(2), 20)
    return model, tf.function(lambda x: model(tf.reshape(x, [1, 1]))[0, 0], [saving.SCALAR])


def with_its_function(root):
    return root, root.serve


ROOTS = {
    "keras2": fitted_keras_model,
    "functions": lambda: with_its_function(saving.many_functions(300)),
    "variables": lambda: with_its_function(saving.many_variables(1000)),
    "tables": lambda: with_its_function(saving.many_tables(30)),
}


def floor_of_saving(root, serve, prefix):
    """Have each object list its children and each function trace itself, and write the variables."""
    objects, cache = {id(root): root, id(serve): serve}, trackables.new_children_cache()
    waiting = list(objects.values())
    with trackables.saving(tf.saved_model.SaveOptions()):
        for value in waiting:
            if isinstance(value, Function):
                traces_of(value)
            elif trackables.is_trackable(value) and not trackables.is_variable(value):
                children = trackables.children(value, cache)
                children.pop("_initialize", None)  # That of a table needs no trace of its own.
                for child in map(trackables.as_trackable, children.values()):
                    if id(child) not in objects:
                        objects[id(child)] = child
                        waiting.append(child)
    values = [
        tf.raw_ops.ReadVariableOp(resource=value.handle, dtype=value.dtype)
        for value in waiting
        if trackables.is_variable(value)
    ]
    names = [str(number) for number in range(len(values))]
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values)


@pytest.mark.parametrize("name", ROOTS)
def test_floor_of_saving(benchmark, serialization, name, tmp_path):
    root, serve = ROOTS[name]()
    if IS_FLOOR:
        benchmark(floor_of_saving, root, serve, str(tmp_path / "variables/variables"))
    else:
        benchmark(serialization.save, root, str(tmp_path), serve)
    assert tf.train.list_variables(str(tmp_path / "variables/variables"))


def test_floor_of_canned_training(benchmark, estimator, tmp_path):
    def floor(model):
        """Build the model's graph, run its steps, and write a checkpoint before and after them."""
        with tf.Graph().as_default(), v1.Session() as session:
            v1.train.create_global_step()
            features, labels = v1.data.make_one_shot_iterator(bench_canned.batches()).get_next()
            spec = model.model_fn(features, labels, "train", model.config)
            saver, prefix = v1.train.Saver(), f"{model.model_dir}/model.ckpt"
            session.run(v1.global_variables_initializer())
            saver.save(session, prefix, 0, write_meta_graph=False)
            step = session.make_callable(spec.train_op)
            for _ in range(bench_canned.STEPS):
                step()
            saver.save(session, prefix, bench_canned.STEPS, write_meta_graph=False)
        return model

    def whole(model):
        return model.train(bench_canned.batches, steps=bench_canned.STEPS)

    train, folders = floor if IS_FLOOR else whole, (tmp_path / str(number) for number in itertools.count())
    model = benchmark(lambda: train(bench_canned.wide_and_deep(estimator, next(folders))))
    assert model.get_variable_value("global_step") == bench_canned.STEPS


def test_floor_of_exporting_a_resnet(benchmark, estimator, tmp_path):
    model, receiver = bench_large.trained(estimator, "resnet50", tmp_path)

    def floor():
        """Build the network, and copy its weights to a new checkpoint."""
        with tf.Graph().as_default():
            bench_large.resnet50(receiver().features["x"])
            variables = v1.global_variables()
        keys = {"tensor_names": [each.op.name for each in variables], "shape_and_slices": [""] * len(variables)}
        values = tf.raw_ops.RestoreV2(prefix=model.latest_checkpoint(), dtypes=[tf.float32] * len(variables), **keys)
        (tmp_path / "exports/1/variables").mkdir(parents=True)
        tf.raw_ops.SaveV2(prefix=str(tmp_path / "exports/1/variables/variables"), tensors=values, **keys)

    def whole():
        model.export_saved_model(str(tmp_path / "exports"), receiver)

    benchmark.pedantic(floor if IS_FLOOR else whole, setup=lambda: bench_large.remove_exports(tmp_path), rounds=4)
    (index,) = tmp_path.glob("exports/*/variables/variables.index")
    assert len(tf.train.list_variables(str(index.with_suffix("")))) >= 266


def test_floor_of_pooling(benchmark, finalizers, implementation):
    constructors, clients = bench_clients.metrics_and_clients(1000)
    finalize = {name: finalizers.create_keras_metric_finalizer(make) for name, make in constructors.items()}
    columns = {name: list(zip(*(client[name] for client in clients), strict=True)) for name in constructors}

    def floor(clients):
        return {name: finalize[name]([tf.raw_ops.AddN(inputs=each) for each in columns[name]]) for name in columns}

    results = benchmark(floor if IS_FLOOR else bench_clients.pooling(finalizers, implementation, constructors), clients)
    assert {name: float(value) for name, value in results.items()} == pytest.approx(bench_clients.RESULTS)
