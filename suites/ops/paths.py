"""The ways in which an op is run: on TensorFlow's own kernel, compiled by XLA, and converted to LiteRT or ONNX."""

import re
import tempfile

import tensorflow as tf

from harness.models.loaders import LoaderError, LoaderName, load_with
from harness.results.status import Status

from .calls import Layout
from .table.models import ALSO_ON_INTEGERS, OPS_BY_PATH
from .trials import is_registered, run_on_kernel, trials_of

KERNEL, XLA, LITERT, ONNX = PATHS = ("kernel", "xla", "litert", "onnx")
_OPS_IN_A_CONVERTED_MODEL = 16


def candidates(path, op):
    """Return the trials of an op that are worth recording on a path, on this runtime."""
    trials = [trial for trial in trials_of(op) if is_registered(trial)]
    if path == KERNEL:
        return trials
    return [trial for trial in trials if op in OPS_BY_PATH[path] and _fits_in_a_model(trial, path)]


def _fits_in_a_model(trial, path):
    """Compiling and converting are slow, so they get one layout, no empty tensors, and the commonest dtypes."""
    call = trial.call
    dtypes = [tf.complex64] if "FFT" in call.op else [tf.float32]
    if call.op in ALSO_ON_INTEGERS:
        dtypes.append(tf.int32)
    if path == XLA and call.layout:
        dtypes.append(tf.float64)
    if trial.dtype not in dtypes or call.layout in (Layout.SHORT, Layout.SCALAR) or not call.fed():
        return False
    return all(array.size for array in trial.feeds()) and not isinstance(run_on_kernel(trial), Exception)


def batches(path, ops):
    """Return the ops in groups that run as one model. A conversion has a high fixed cost, and XLA a low one."""
    size = _OPS_IN_A_CONVERTED_MODEL if path in (LITERT, ONNX) else 1
    return [tuple(ops[start : start + size]) for start in range(0, len(ops), size)]


def run(path, trials):
    """Return, for each trial, its arrays or its error."""
    if path == KERNEL:
        return {trial: run_on_kernel(trial) for trial in trials}
    return _run_together(path, trials)


def _run_together(path, trials):
    """Run trials as one model. If that fails, run them in parts, so that an error costs only the trial that has it."""
    if not trials:
        return {}
    try:
        outputs = _compile_and_call(trials) if path == XLA else _convert_and_call(LoaderName(path), trials)
        return {trial: trial.answer(arrays) for trial, arrays in zip(trials, outputs, strict=True)}
    except Exception as error:
        if isinstance(error, LoaderError) and error.status is Status.UNSUPPORTED:
            raise
        if len(trials) == 1:
            return {trials[0]: error}
        first, second = _split(trials, str(error))
    return _run_together(path, first) | _run_together(path, second)


def _split(trials, message):
    """Return the trials whose nodes or ops an error names and the others, or else two halves."""
    by_place = [trials[int(place)] for place in set(re.findall(r"trial(\d+)_", message))]
    words = set(re.findall(r"\w+", message))
    by_op = [trial for trial in trials if trial.call.op in words]
    for suspects in (by_place, by_op):
        if 0 < len(suspects) < len(trials):
            return suspects, [trial for trial in trials if trial not in suspects]
    return trials[: len(trials) // 2], trials[len(trials) // 2 :]


def _outputs(trials, tensors):
    outputs = []
    for place, trial in enumerate(trials):
        with tf.name_scope(f"trial{place}_"):
            outputs.append(trial.outputs(tensors[place]))
    return outputs


def _compile_and_call(trials):
    function = tf.function(lambda tensors: _outputs(trials, tensors), jit_compile=True, autograph=False)
    return function([[tf.constant(array) for array in trial.feeds()] for trial in trials])


def _convert_and_call(loader, trials):
    feeds = [trial.feeds() for trial in trials]
    request = {f"x{place}": array for place, array in enumerate(tf.nest.flatten(feeds))}
    outputs = []

    def model(*tensors):
        outputs[:] = _outputs(trials, tf.nest.pack_sequence_as(feeds, tensors))
        return {f"y{place}": tensor for place, tensor in enumerate(tf.nest.flatten(outputs))}

    specs = [tf.TensorSpec(array.shape, tf.as_dtype(array.dtype), name) for name, array in request.items()]
    signature = tf.function(model, autograph=False).get_concrete_function(*specs)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(tf.Module(), folder, signature)
        answer = load_with(loader, folder, ["serve"]).call("serving_default", request)
    return tf.nest.pack_sequence_as(outputs, [answer[f"y{place}"] for place in range(len(answer))])
