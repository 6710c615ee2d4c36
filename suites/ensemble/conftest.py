import pytest

from .members import Linear


@pytest.fixture
def search(ensemble, estimator, tmp_path):
    """Writing out each round's graph is slow, so it is left to the cases that ask for the default, `config=None`."""

    def search(builders, folder=tmp_path, head=None, steps=2, **options):
        options.setdefault("config", estimator.RunConfig(checkpoint_save_graph_def=False))
        generator = ensemble.subnetwork.SimpleGenerator(builders) if isinstance(builders, list) else builders
        return ensemble.Estimator(
            head or estimator.RegressionHead(), generator, steps, model_dir=str(folder), **options
        )

    return search


@pytest.fixture
def fixed(ensemble):
    """Members that never learn, named by their start. A mean of 2 is perfect."""
    return lambda *starts: [Linear(ensemble, f"at{start}", float(start)) for start in starts]
