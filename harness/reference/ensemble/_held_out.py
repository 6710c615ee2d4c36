"""A checkpoint's round on other data than its training's, in a graph of its own."""

import contextlib
from collections.abc import Callable, Iterator

import tensorflow as tf

from harness.compat.graphs import unfinalize
from harness.compat.types import Nest
from harness.reference.ensemble._checkpoint import RoundSaver, SearchCheckpoint, saved_variables
from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._estimator_specs import scaffold_for
from harness.reference.ensemble._reports import MaterializedReport, Report, ReportMaterializer
from harness.reference.ensemble._rounds import Proposal, Rounds, Search
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._types import MetricPair
from harness.reference.estimator.metrics.ops import mean_of
from harness.reference.estimator.training.session import open_session


class HeldOutRound:
    """The round of a checkpoint, built for evaluation in the current graph.

    Attributes:
        subnetworks: The round's new subnetworks.
        ensembles: Those that can win it, the previous one first.
    """

    def __init__(
        self, search: Search, program: Program, checkpoint: SearchCheckpoint, input_fn: Callable[..., Nest]
    ) -> None:
        self._config = program.config
        self._checkpoint = checkpoint
        self._inputs = program.call_input_fn(input_fn, ModeKeys.EVAL)
        self.rounds = Rounds(search, self._inputs.features, self._inputs.labels, ModeKeys.EVAL, checkpoint.round)
        self.subnetworks, new_ensembles = self.rounds.build(*self.rounds.propose())
        self.ensembles = self.rounds.contenders(new_ensembles)

    @contextlib.contextmanager
    def session(self) -> Iterator[tf.compat.v1.Session]:
        """Open a session in which every variable is set, and to whose graph a user's code may still add ops."""
        saver = RoundSaver(self._checkpoint, saved_variables(), self._config, is_training=False)
        scaffold = scaffold_for(self.rounds, self.subnetworks, saver)
        hooks = self._inputs.hooks
        session = open_session(self._config, scaffold, hooks, self._checkpoint.path)
        with session.monitored:
            unfinalize(session.raw.graph)
            # An Evaluator resets the local variables, which would undo the members' local_init_ops.
            session.raw.graph.clear_collection(tf.compat.v1.GraphKeys.LOCAL_VARIABLES)
            yield session.raw


def metrics_of(ensemble: EnsembleSpec) -> dict[str, MetricPair]:
    """Return an ensemble's metrics, with `adanet_loss`."""
    return {"adanet_loss": mean_of(ensemble.adanet_loss), **ensemble.eval_metrics}


def materialize_reports(
    materializer: ReportMaterializer,
    search: Search,
    program: Program,
    checkpoint: SearchCheckpoint,
    winner: Proposal | None,
) -> list[MaterializedReport]:
    """Return a report on each subnetwork of the checkpoint's round, and on the previous ensemble if there is one."""
    included = []
    if winner:
        included = [builder.name for builder in winner.candidate.subnetwork_builders]
    with program.new_graph():
        held_out = HeldOutRound(search, program, checkpoint, materializer.input_fn)
        reports = _reports_on(held_out)
        with held_out.session() as session:
            return materializer.materialize_subnetwork_reports(session, checkpoint.round, reports, included)


def _reports_on(held_out: HeldOutRound) -> dict[str, Report]:
    reports = {}
    if held_out.rounds.previous:
        reports["previous_ensemble"] = Report({}, {}, metrics_of(held_out.rounds.previous))
    for subnetwork in held_out.subnetworks:
        report = subnetwork.builder.build_subnetwork_report() or Report({}, {}, {})
        metrics = {**report.metrics, **subnetwork.eval_metrics}
        # A subnetwork's AdaNet loss is that of the ensemble to which it alone is added.
        for ensemble in held_out.ensembles:
            members = ensemble.architecture.subnetworks
            if [name for number, name in members if number == held_out.rounds.number] == [subnetwork.builder.name]:
                metrics["adanet_loss"] = mean_of(ensemble.adanet_loss)
        reports[subnetwork.builder.name] = Report(report.hparams, report.attributes, metrics)
    return reports
