"""`adanet.ensemble`: strategies and ensemblers."""

from harness.reference.ensemble._complexity_regularized import (
    ComplexityRegularized,
    ComplexityRegularizedEnsembler,
    MixtureWeightType,
    WeightedSubnetwork,
)
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._mean import MeanEnsemble, MeanEnsembler
from harness.reference.ensemble._strategies import AllStrategy, Candidate, GrowStrategy, SoloStrategy, Strategy
from harness.reference.ensemble.subnetwork import TrainOpSpec

__all__ = [
    "AllStrategy",
    "Candidate",
    "ComplexityRegularized",
    "ComplexityRegularizedEnsembler",
    "Ensemble",
    "Ensembler",
    "GrowStrategy",
    "MeanEnsemble",
    "MeanEnsembler",
    "MixtureWeightType",
    "SoloStrategy",
    "Strategy",
    "TrainOpSpec",
    "WeightedSubnetwork",
]
