import itertools

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import serialized, session_loader
from ..timing import bytes_in, sizes
from .members import Linear, X, Y, batches, receiver

pytestmark = pytest.mark.host


def members(ensemble, count):
    """None learns, and the first is perfect."""
    return [Linear(ensemble, f"member{index}", 2.0 + index) for index in range(count)]


def served(folder):
    with session_loader(folder) as call:
        return call(inputs=[serialized(x=row) for row in X.tolist()])["outputs"]


@sizes(5, 2, 50)
def test_building_an_ensemble(benchmark, ensemble, estimator, size):
    head, builders = estimator.RegressionHead(), members(ensemble, size)

    def subnetworks():
        with tf.Graph().as_default() as graph:
            shared = {"features": {"x": tf.constant(X)}, "labels": None, "mode": "infer"}
            manager = ensemble.SubnetworkManager(head)
            return (
                graph,
                [manager.build_subnetwork_spec(b.name, b, ensemble.Summary(), **shared) for b in builders],
                shared,
            ), {}

    def build(graph, specs, shared):
        with graph.as_default():
            before = len(graph.get_operations())
            candidate, ensembler = (
                ensemble.ensemble.Candidate("all", builders, None),
                ensemble.ensemble.ComplexityRegularizedEnsembler(),
            )
            shared = {**shared, "mode": "train", "labels": tf.constant(Y)}
            earlier = dict.fromkeys(["my_ensemble_index", "previous_ensemble_spec", "previous_iteration_checkpoint"])
            spec = ensemble.EnsembleBuilder(head).build_ensemble_spec(
                "all", candidate, ensembler, specs, ensemble.Summary(), iteration_number=0, **shared, **earlier
            )
            return spec, len(graph.get_operations()) - before

    spec, ops = benchmark.pedantic(build, setup=subnetworks, rounds=6)
    benchmark.extra_info["counts"] = {"ops": ops}
    assert len(spec.ensemble.weighted_subnetworks) == size


@sizes(2)
def test_exporting_an_ensemble(benchmark, ensemble, estimator, size, tmp_path):
    generator = ensemble.subnetwork.SimpleGenerator(members(ensemble, size))
    model = ensemble.Estimator(estimator.RegressionHead(), generator, 1, model_dir=str(tmp_path))
    model.train(batches(), steps=1)
    bases = (str(tmp_path / str(number)) for number in itertools.count())
    folder = benchmark(lambda: model.export_saved_model(next(bases), receiver(estimator)))
    benchmark.extra_info["counts"] = {"bytes": bytes_in(folder)}
    assert np.allclose(served(folder), Y)


@pytest.mark.full
@sizes(24)
def test_a_whole_search(benchmark, ensemble, estimator, size, tmp_path):
    """Three rounds of three candidates, an evaluation and an export."""
    folders = (str(tmp_path / str(number)) for number in itertools.count())

    def search():
        generator = ensemble.subnetwork.SimpleGenerator(
            [Linear(ensemble, f"rate{n}", 0.0, 0.02 * n) for n in (1, 2, 3)]
        )
        model = ensemble.Estimator(
            estimator.RegressionHead(), generator, size // 3, force_grow=True, model_dir=next(folders)
        )
        model.train(batches(), max_steps=size)
        return model.evaluate(batches(), steps=1), model.export_saved_model(next(folders), receiver(estimator))

    metrics, folder = benchmark(search)
    assert (metrics["iteration"], metrics["loss"] < np.mean(Y**2) / 10) == (2, True)
    assert np.mean((served(folder) - Y) ** 2) == pytest.approx(metrics["loss"], abs=1e-5)
