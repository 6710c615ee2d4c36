"""Making the modules that the table describes, and putting them where `import` finds them."""

import functools
import importlib
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import NoReturn

import tensorflow as tf

from harness.compat import namespaces
from harness.reference import ensemble, estimator, keras_conversion
from harness.reference._summaries import stand_in_for_tensorboard
from harness.reference._unsupported import unsupported
from harness.reference.aliases import glue, table
from harness.reference.aliases.finder import OnlyOurs, unknown_name
from harness.reference.aliases.glue import data_iterator_ops
from harness.reference.estimator import v1
from harness.reference.keras_conversion import v1 as keras_conversion_v1

_TAKEN_OVER = ("tensorflow_estimator", "tensorflow.python.estimator", "adanet")
_APIS = {"v1": v1, "v2": estimator}


@functools.cache
def publish_all() -> None:
    """Make every public and private path of upstream's mean ours, even where upstream is installed."""
    finder = OnlyOurs(_TAKEN_OVER)
    for name in list(filter(finder.covers, sys.modules)):
        del sys.modules[name]
    sys.meta_path.insert(0, finder)

    for path, row in table.ESTIMATOR.items():
        names = _names_of(row, estimator, glue_file=path.replace(".", "_"))
        for root in table.ESTIMATOR_ROOTS:
            vars(_module(f"{root}.{path}")).update(names)
        if path in table.ALSO_IN_TENSORFLOW:
            _attach(f"tensorflow.python.{path}", _module(f"{table.ESTIMATOR_ROOTS[0]}.{path}"))
    for path, api in table.APIS.items():
        _attach(path, _APIS[api])
    namespaces.publish_estimator(v1, estimator)
    namespaces.publish_keras_estimator(keras_conversion_v1, keras_conversion)
    _publish_outside_estimator()
    stand_in_for_tensorboard()

    _alias_package(ensemble, "adanet")
    for path, row in table.ADANET.items():
        vars(_module(f"adanet.{path}")).update(_names_of(row, ensemble, glue_file=f"adanet_{path.replace('.', '_')}"))


def _publish_outside_estimator() -> None:
    """Bring back the names that left TensorFlow with Estimator, and stood outside its namespaces."""
    hook = _exported(data_iterator_ops)
    namespaces.publish_members("data.experimental", v1=hook, v2=hook)
    vars(importlib.import_module("tensorflow.python.data.experimental.ops.iterator_ops")).update(hook)

    remedy = "Use tf.feature_column.embedding_column and an optimizer, on a CPU or a GPU."
    refusals = {
        name: unsupported(f"tf.compat.v1.tpu.experimental.{name}", remedy)
        for name in table.TPU_EMBEDDING_OPTIMIZERS
        if not hasattr(tf.compat.v1.tpu.experimental, name)
    }
    namespaces.publish_members("tpu.experimental", v1=refusals, v2={})


def _names_of(row: table.Row, api: ModuleType, glue_file: str) -> dict[str, object]:
    names = dict(_look_up(api, path) for path in row.names)
    names.update(_look_up(v1, path) for path in (*row.v1, *row.versioned))
    for name, value in (_look_up(api, path) for path in row.versioned):
        suffix = "_v2"
        if isinstance(value, type):
            suffix = "V2"
        names[name + suffix] = value
    for file in (glue_file, *row.glue):
        if importlib.util.find_spec(f"{glue.__name__}.{file}"):
            names.update(_exported(importlib.import_module(f"{glue.__name__}.{file}")))
    return names


def _look_up(api: ModuleType, path: str) -> tuple[str, object]:
    parts = path.split(".")
    return parts[-1], functools.reduce(getattr, parts, api)


def _exported(module: ModuleType) -> dict[str, object]:
    return {name: getattr(module, name) for name in module.__all__}


def _alias_package(ours: ModuleType, name: str) -> None:
    """Give a public package of ours another name. It is copied, so that private modules can be hung on the copy."""
    module = _module(name)
    for attribute, value in _exported(ours).items():
        if isinstance(value, ModuleType):
            _alias_package(value, f"{name}.{attribute}")
        else:
            setattr(module, attribute, value)
    if hasattr(ours, "__version__"):
        vars(module)["__version__"] = ours.__version__


def _module(name: str) -> ModuleType:
    """Return the module of that name, making it and those above it if they are not loaded."""
    if name not in sys.modules:
        # As a package, so that `from module import unknown` reaches the finder, which names us.
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader=None, is_package=True))
        vars(module)["__getattr__"] = functools.partial(_no_such_attribute, name)
        _attach(name, module)
    return sys.modules[name]


def _attach(name: str, module: ModuleType) -> None:
    parent, _, last = name.rpartition(".")
    if parent:
        setattr(_module(parent), last, module)
    namespaces.publish(module, name)


def _no_such_attribute(module: str, name: str) -> NoReturn:
    raise AttributeError(unknown_name(f"{module}.{name}"))
