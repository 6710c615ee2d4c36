"""`adanet`: a search for an ensemble, round by round. docs/ensemble.md lists what is supported."""

from harness.reference._unsupported import unsupported
from harness.reference.ensemble import distributed, ensemble, replay, subnetwork
from harness.reference.ensemble._architecture import Architecture
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder
from harness.reference.ensemble._estimator import Estimator
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager
from harness.reference.ensemble._summaries import Summary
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

_AS_BUILDERS = "Write each model as a Builder."
AutoEnsembleEstimator = unsupported("adanet.AutoEnsembleEstimator", _AS_BUILDERS)
AutoEnsembleSubestimator = unsupported("adanet.AutoEnsembleSubestimator", _AS_BUILDERS)
AutoEnsembleTPUEstimator = unsupported("adanet.AutoEnsembleTPUEstimator", _AS_BUILDERS)
ReportMaterializer = unsupported("adanet.ReportMaterializer", "Pass what the generator needs in Subnetwork.shared.")
TPUEstimator = unsupported("adanet.TPUEstimator", "Use adanet.Estimator.")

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
    "replay",
    "subnetwork",
]
