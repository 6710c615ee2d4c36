"""`adanet.examples`."""

from harness.reference.ensemble.examples import simple_dnn

__all__ = ["simple_dnn"]
