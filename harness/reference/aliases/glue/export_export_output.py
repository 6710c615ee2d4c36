"""The private base class in upstream's `export.export_output` module."""

from harness.reference.estimator.export.outputs.supervised import SupervisedOutput as _SupervisedOutput

__all__ = ["_SupervisedOutput"]
