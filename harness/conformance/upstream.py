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


def _finalizers(keras: int | None) -> ModuleType:
    """Return TFF's one file, alone: importing the package would start its runtime."""
    root = _folder_of(_TFF) / "python"
    checks = _run_file(root / "common_libs" / "py_typecheck.py")
    stand_ins = {name: SimpleNamespace(py_typecheck=checks) for name in (_TFF, f"{_TFF}.python.common_libs")}
    importlib.import_module("tensorflow")  # Now, as patch.dict forgets what is imported under it.
    with mock.patch.dict(sys.modules, stand_ins):
        module = _run_file(root / "learning" / "metrics" / "keras_finalizer.py")
    if keras is not None:
        vars(module)["tf"] = SimpleNamespace(**{**vars(module.tf), "keras": load_keras(keras)})
    return module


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
