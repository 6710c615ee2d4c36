"""The table covers each op of the runtime, so that a new op fails here until it has an entry or a reason."""

from harness.compat import op_defs, registries

from . import paths, recorded
from .left_out import BY_NAME, UNDEFINED, reason_to_leave_out
from .table import CALLS
from .table.models import OPS_BY_PATH
from .trials import trials_of


def test_each_op_has_an_entry_or_a_reason():
    unknown = sorted(op.name for op in registries.ops() if op.name not in CALLS and not reason_to_leave_out(op))
    if unknown:
        raise LookupError(f"Add these to suites/ops/table, or give a reason in suites/ops/left_out.py: {unknown}")


def test_no_rule_would_excuse_an_op_that_computes():
    for name in ("Erf", "Conv2D", "StringToNumber", "TensorListStack", "StatelessRandomNormal"):
        assert reason_to_leave_out(op_defs.registered(name)) is None


def test_the_lists_agree_with_the_table():
    assert len(CALLS) >= 400
    assert not set(BY_NAME) & set(CALLS)
    assert {op for ops in UNDEFINED for op in ops.split()} <= set(CALLS)
    assert set().union(*OPS_BY_PATH.values()) <= set(CALLS)


def test_each_call_has_a_recording_and_each_recording_a_call():
    unrecorded, stale = [], []
    for op, calls in CALLS.items():
        call_by_trial = {trial.name: trial.call for trial in trials_of(op)}
        recorded_calls = {call_by_trial.get(name) for name in recorded.read(paths.KERNEL, op)}
        unrecorded += [call for call in calls if call not in recorded_calls]
        stale += [name for path in paths.PATHS for name in recorded.read(path, op) if name not in call_by_trial]
    stale += [op for path in paths.PATHS for op in recorded.ops(path) if op not in CALLS]
    assert (unrecorded, stale) == ([], []), "Run `python -m maintenance.op_recordings`."
