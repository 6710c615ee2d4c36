"""Each op gives what it gave on TF 2.15: on its own kernel, compiled by XLA, and converted to LiteRT and ONNX."""

import functools

import pytest
import tensorflow as tf

from harness.compare.arrays import differing_elements
from harness.compare.tolerance import Profile, tolerance_for
from harness.models.loaders import LoaderError

from . import paths, recorded
from .trials import is_registered, lacks_kernel, trials_of


def part_of(trial, is_refused):
    """Return the part of its op that a trial belongs to. Each part is a case, since each changes for its own causes."""
    if is_refused:
        return "refusals"
    if trial.call.layout and trial.dtype.is_complex:
        return "complex"
    return ""


def cases(path):
    parameters = []
    for op in recorded.ops(path):
        recordings = recorded.read(path, op)
        trials = [trial for trial in trials_of(op) if trial.name in recordings]
        for part in sorted({part_of(trial, recordings[trial.name].is_refused) for trial in trials}):
            parameters.append(pytest.param(op, part, id=f"{op}-{part}".rstrip("-"), marks=pytest.mark.about(op)))
    return parameters


@functools.lru_cache(maxsize=4)
def run_batch(path, ops):
    """Return, for each op, its recorded trials, each with its outcome and its recording."""
    recordings = {op: recorded_trials(path, op) for op in ops}
    outcomes = paths.run(path, [trial for op in ops for trial in recordings[op]])
    return {op: [(trial, outcomes[trial], old) for trial, old in recordings[op].items()] for op in ops}


def recorded_trials(path, op):
    """Return each trial of an op with its recording, but those that came after this release."""
    recordings = recorded.read(path, op)
    found = {}
    for trial in trials_of(op):
        recording = recordings.get(trial.name)
        if recording is None:
            continue
        if recording.release <= recorded.RELEASE or (recording.release == recorded.BASELINE and is_registered(trial)):
            found[trial] = recording
    return found


def results_of(path, op, part):
    """Return the trials of a case, each with its outcome and its recording."""
    (batch,) = [ops for ops in paths.batches(path, recorded.ops(path)) if op in ops]
    try:
        results = run_batch(path, batch)[op]
    except LoaderError as error:
        pytest.skip(str(error))
    return [
        (trial, outcome, recording)
        for trial, outcome, recording in results
        if part_of(trial, recording.is_refused) == part and not is_supported_only_later(path, outcome, recording)
    ]


def is_supported_only_later(path, outcome, recording):
    if recording.release <= recorded.RELEASE or not isinstance(outcome, Exception):
        return False
    return path != paths.KERNEL or lacks_kernel(outcome) or not isinstance(outcome, tf.errors.OpError)


def by_place(trial, outcome, recording):
    """Yield the name of each place to compare, with the actual and the expected value there.

    For an elementwise op those are the elements that differ, named by their operands, as in `Erf(inf)`.
    """
    if recording.is_refused:
        yield trial.name, "an error" if isinstance(outcome, Exception) else "an answer", "an error"
        return
    if isinstance(outcome, Exception):
        raise RuntimeError(f"{trial.name} raises {type(outcome).__name__}: {outcome}")
    expected = recording.arrays()
    new, old = outcome[0], expected[0]
    if not trial.call.layout or (new.shape, new.dtype) != (old.shape, old.dtype):
        yield trial.name, outcome, expected
        return
    (places,) = differing(new, old).nonzero()
    operands = trial.operands() if places.size else []
    for place in places:
        call = trial.call.spelled(str(vector[place]) for vector in operands)
        yield trial.with_dtype(call), new[place, ...], old[place, ...]


def differing(new, old):
    tolerance = tolerance_for(Profile.CASE, new.dtype.name)
    differs = differing_elements(new, old, tolerance)
    if new.dtype.kind == "c":  # As a whole, a number with one infinite part gets no tolerance for the other.
        differs &= differing_elements(new.real, old.real, tolerance) | differing_elements(new.imag, old.imag, tolerance)
    return differs


@pytest.fixture
def assert_answers_as_recorded(op, part, assert_matches):
    def check(path):
        results = results_of(path, op, part)
        if not results:
            pytest.skip(f"{op} is recorded in this way only for later releases")
        actual, expected = {}, {}
        for result in results:
            for place, new, old in by_place(*result):
                actual[place], expected[place] = new, old
        assert_matches(actual, expected, same_dtype=True)

    return check


@pytest.mark.parametrize(("op", "part"), cases(paths.KERNEL))
def test_kernel(assert_answers_as_recorded):
    assert_answers_as_recorded(paths.KERNEL)


@pytest.mark.full
@pytest.mark.parametrize(("op", "part"), cases(paths.XLA))
def test_xla(assert_answers_as_recorded):
    assert_answers_as_recorded(paths.XLA)


@pytest.mark.full
@pytest.mark.layer("litert")
@pytest.mark.parametrize(("op", "part"), cases(paths.LITERT))
def test_litert(assert_answers_as_recorded):
    if recorded.RELEASE < recorded.BASELINE:
        pytest.skip("LiteRT is swept from the baseline on, since these models crash the interpreter of TF 2.12")
    assert_answers_as_recorded(paths.LITERT)


@pytest.mark.full
@pytest.mark.layer("onnx")
@pytest.mark.parametrize(("op", "part"), cases(paths.ONNX))
def test_onnx(assert_answers_as_recorded):
    assert_answers_as_recorded(paths.ONNX)
