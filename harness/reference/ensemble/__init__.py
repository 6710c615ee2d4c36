"""`adanet`: a search for an ensemble, round by round. docs/ensemble.md lists what is supported."""

from harness.reference.ensemble import distributed, ensemble, examples, replay, subnetwork
from harness.reference.ensemble._architecture import Architecture
from harness.reference.ensemble._auto_ensemble import AutoEnsembleEstimator
from harness.reference.ensemble._candidate_pool import AutoEnsembleSubestimator
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder
from harness.reference.ensemble._estimator import Estimator
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._reports import ReportMaterializer
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble._tpu import AutoEnsembleTPUEstimator, TPUEstimator
from harness.reference.ensemble.ensemble import (
    AllStrategy,
    Candidate,
    ComplexityRegularized,
    ComplexityRegularizedEnsembler,
    Ensemble,
    Ensembler,
    GrowStrategy,
    MeanEnsemble,
    MeanEnsembler,
    MixtureWeightType,
    SoloStrategy,
    Strategy,
    WeightedSubnetwork,
)
from harness.reference.ensemble.subnetwork import Builder, Generator, SimpleGenerator, Subnetwork, TrainOpSpec

__version__ = "0.9.0"
"""The release of adanet that this stands in for."""

__all__ = [
    "AllStrategy",
    "Architecture",
    "AutoEnsembleEstimator",
    "AutoEnsembleSubestimator",
    "AutoEnsembleTPUEstimator",
    "Builder",
    "Candidate",
    "ComplexityRegularized",
    "ComplexityRegularizedEnsembler",
    "Ensemble",
    "EnsembleBuilder",
    "Ensembler",
    "Estimator",
    "Evaluator",
    "Generator",
    "GrowStrategy",
    "MeanEnsemble",
    "MeanEnsembler",
    "MixtureWeightType",
    "ReportMaterializer",
    "SimpleGenerator",
    "SoloStrategy",
    "Strategy",
    "Subnetwork",
    "SubnetworkManager",
    "Summary",
    "TPUEstimator",
    "TrainOpSpec",
    "WeightedSubnetwork",
    "distributed",
    "ensemble",
    "examples",
    "replay",
    "subnetwork",
]
