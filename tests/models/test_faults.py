"""An error of our own costs the item in hand, and runs that share nothing prove nothing."""

import numpy as np
import pytest

from harness.matrix.targets import Target
from harness.models import check, check_fleet, diff, fleet, inspect
from harness.models.check_signature import check_run
from harness.models.fleet import read_fleet
from harness.models.inputs.choose import Origin
from harness.models.loaders import LoaderName
from harness.models.runs import plan, runner
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.read import read_model
from harness.workers.environment import Environment
from harness.workers.jobs import Scheduler


@pytest.fixture
def settings(python_of):
    return RunSettings([Target("2.22", (), lambda job: Environment(python_of("2.22")))], Scheduler(), timeout=300)


@pytest.fixture
def fail_once(monkeypatch):
    def patch(module, name):
        real = getattr(module, name)

        def fail(*arguments, **options):
            monkeypatch.setattr(module, name, real)
            raise ZeroDivisionError(name)

        monkeypatch.setattr(module, name, fail)

    return patch


def lost(run):
    """The name of the function whose error cost each result that was lost."""
    return [result.detail.split()[-1] for result in run.results if result.status == "environment_failed"]


@pytest.mark.parametrize(("module", "name"), [(fleet, "read_any_model"), (inspect, "describe_model")])
def test_inspect_goes_on_to_the_next_model(user, fail_once, module, name):
    fail_once(module, name)
    run = inspect.inspect_models(read_fleet([str(user.folder / "more/noise"), str(user.folder / "more/moved")]), ())
    assert (lost(run), run.exit_code) == ([name], 3)
    assert {result.status for result in run.results if result.id == "moved"} == {"ok"}


def test_check_loses_one_item_for_each_fault(user, fail_once, settings):
    for module, name in (
        (check_fleet, "fit_requests"),
        (plan, "choose_requests"),
        (runner.Exercise, "put_requests"),
        (check, "check_run"),
    ):
        fail_once(module, name)
    paths = ["more/constant", "more/picky", "more/noise", "more/moved"]
    run = check_fleet.check_fleet(read_fleet([str(user.folder / path) for path in paths]), [], settings).run
    assert lost(run) == ["fit_requests", *["choose_requests"] * 3, "check_run"]
    assert [result.status for result in run.results[-5:]] == ["ok"] * 5


def test_diff_does_not_blame_a_model_for_a_fault_of_ours(user, fail_once, settings):
    fail_once(diff.interface, "compare_signature")
    fail_once(runner.Exercise, "put_requests")
    old, new = (read_model(str(user.folder / folder / "noise")) for folder in ("more", "shifted"))
    run = diff.diff_models(old, new, [], settings)
    assert lost(run) == ["compare_signature", "put_requests"]
    assert (run.results[-1].id, run.results[-1].status) == ("values of serving_default[cpp]", "same")


def test_runs_with_no_request_in_common_are_inconclusive(user):
    model = read_model(str(user.folder / "more/noise"))
    request = {"x": np.ones((1, 2), np.float32)}
    asked = SignaturePlan(model, "serving_default", [[request], [request]], Origin.GENERATED)
    runs = [
        SignatureRun(asked, Backend("2.22", loader), answers={RequestId(group, 0): {"output_0": request["x"]}})
        for group, loader in enumerate([LoaderName.PYTHON, LoaderName.SESSION])
    ]
    judgement = check_run(runs[1], runs)
    assert (judgement.status, [finding.kind for finding in judgement.findings]) == (
        "inconclusive",
        ["no_shared_request"],
    )
