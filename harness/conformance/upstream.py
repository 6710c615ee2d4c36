"""The real packages, under the names that the reference gives them."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import pytest

from harness.compat.keras import load_keras

_TFF = "tensorflow_federated"


@functools.cache
def load(system: str, keras: int | None) -> ModuleType | SimpleNamespace:
    """Return upstream's `system`. Where the runtime does not hold it, the case is unsupported."""
    return _LOADERS[system](keras)


def _finalizers(keras: int | None) -> SimpleNamespace:
    """Return the names of TFF's three files, each run alone: importing the package would start its runtime."""
    root = _folder_of(_TFF) / "python"
    tf = importlib.import_module("tensorflow")
    keras_package = tf.keras
    if keras is not None:
        keras_package = load_keras(keras)
    # Keras is imported now, as patch.dict forgets what is imported under it.
    only_metrics = SimpleNamespace(metrics=keras_package.metrics)
    helpers = SimpleNamespace(
        py_typecheck=_run_file(root / "common_libs" / "py_typecheck.py"),
        variable_utils=_run_file(root / "core" / "environments" / "tensorflow_frontend" / "variable_utils.py"),
    )
    stand_ins = {
        "tensorflow": SimpleNamespace(**{**vars(tf), "keras": only_metrics}),
        _TFF: helpers,
        f"{_TFF}.python.common_libs": helpers,
        f"{_TFF}.python.core.environments.tensorflow_frontend": helpers,
    }
    with mock.patch.dict(sys.modules, stand_ins):
        finalizer, functional, counters = (
            _run_file(root / "learning" / "metrics" / f"{name}.py")
            for name in ("keras_finalizer", "keras_utils", "counters")
        )
    return _public_names(
        finalizer,
        create_functional_metric_fns=functional.create_functional_metric_fns,
        NumExamplesCounter=counters.NumExamplesCounter,
        NumBatchesCounter=counters.NumBatchesCounter,
    )


def _serialization(_: int | None) -> SimpleNamespace:
    module = importlib.import_module("harness.compat.upstreams").tensorflows_serializer()
    return SimpleNamespace(
        **vars(module),
        serialize_function_spec=module._serialize_function_spec,
        save=importlib.import_module("tensorflow").saved_model.save,
    )


def _estimator(_: int | None) -> SimpleNamespace:
    _folder_of("tensorflow_estimator")
    tf = importlib.import_module("tensorflow")
    public, library = tf.estimator, importlib.import_module("tensorflow_estimator.python.estimator.export.export_lib")
    unlisted = {name: getattr(library, name) for name in ("TrainOutput", "SupervisedInputReceiver")}
    return _public_names(
        public,
        export=_public_names(public.export, **unlisted),
        inputs=tf.compat.v1.estimator.inputs,
        v1=tf.compat.v1.estimator,
        export_outputs_for_mode=library.export_outputs_for_mode,
    )


def _keras_conversion(_: int | None) -> SimpleNamespace:
    _folder_of("tensorflow_estimator")
    tf = importlib.import_module("tensorflow")
    return _public_names(tf.keras.estimator, v1=tf.compat.v1.keras.estimator)


def _ensemble(_: int | None) -> SimpleNamespace:
    _folder_of("adanet")
    importlib.import_module("harness.compat.upstreams").restore_names_for_adanet()
    adanet, builders, summaries, architectures = (
        importlib.import_module(f"adanet{part}")
        for part in ("", ".core.ensemble_builder", ".core.summary", ".core.architecture")
    )
    return _public_names(
        adanet,
        EnsembleBuilder=builders._EnsembleBuilder,
        SubnetworkManager=builders._SubnetworkManager,
        Summary=summaries._ScopedSummary,
        Architecture=architectures._Architecture,
        examples=SimpleNamespace(simple_dnn=importlib.import_module("adanet.examples.simple_dnn")),
        __version__=adanet.__version__,
    )


def _public_names(module: ModuleType, **added: object) -> SimpleNamespace:
    """Return the public names of `module`, together with `added`."""
    public = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    return SimpleNamespace(**(public | added))


def _folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        pytest.skip(f"this runtime has no {package}")
    return Path(spec.origin).parent


def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"upstream_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_LOADERS: dict[str, Callable[[int | None], ModuleType | SimpleNamespace]] = {
    "ensemble": _ensemble,
    "estimator": _estimator,
    "keras_conversion": _keras_conversion,
    "finalizers": _finalizers,
    "serialization": _serialization,
}
