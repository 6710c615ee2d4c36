"""Whole programs, drawn from seeds, give all that they gave on upstream. To try more, widen a range and record."""

import pytest

from .canned import CannedProgram
from .conversions import ConversionProgram
from .drawing import Draw
from .heads import HeadProgram
from .searches import SearchProgram
from .training import TrainingProgram


@pytest.fixture
def assert_as_on_upstream(request, implementation, assert_as_recorded):
    """Draw a program of a kind, run it, and compare. Its text leads the path to any value that differs."""
    if implementation == "upstream" and not request.config.getoption("record"):
        pytest.skip("upstream takes twice as long, so it runs these programs only to record them")

    def check(kind, seed, *arguments):
        program = kind.drawn(Draw(seed), seed)
        # Rounding errors add up over the steps of training.
        assert_as_recorded({str(program): program.run(*arguments)}, rtol=1e-4, atol=1e-5)

    return check


@pytest.mark.parametrize("seed", range(223, 247))
def test_a_head_gives_upstreams_losses_metrics_predictions_and_signatures(estimator, seed, assert_as_on_upstream):
    assert_as_on_upstream(HeadProgram, seed, estimator)


@pytest.mark.parametrize("seed", range(97, 111))
def test_a_canned_estimator_learns_upstreams_variables(estimator, seed, tmp_path, assert_as_on_upstream):
    assert_as_on_upstream(CannedProgram, seed, estimator, tmp_path)


@pytest.mark.parametrize("seed", range(281, 296))
def test_an_estimator_calls_upstreams_hooks_and_leaves_its_files(estimator, seed, tmp_path, assert_as_on_upstream):
    assert_as_on_upstream(TrainingProgram, seed, estimator, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(366, 368))
def test_a_converted_model_gives_upstreams_metrics_and_export(
    keras_conversion, estimator, keras, seed, tmp_path, assert_as_on_upstream
):
    assert_as_on_upstream(ConversionProgram, seed, keras_conversion, estimator, keras, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(238, 241))
def test_a_search_finds_adanets_ensemble(ensemble, estimator, seed, tmp_path, assert_as_on_upstream):
    assert_as_on_upstream(SearchProgram, seed, ensemble, estimator, tmp_path)
