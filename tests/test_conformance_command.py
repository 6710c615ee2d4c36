import json
import os
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

MIXED = """
import os, pytest, time
def test_passes(): assert 1 + 1 == 2
def test_crashes(): os.kill(os.getpid(), 11)
def test_exits(): os._exit(0)
def test_fails(assert_matches): assert_matches({"a": [1.0, 2.0]}, {"a": [1.0, 2.5]})
def test_hangs(): time.sleep(600)
def test_is_unsupported(): pytest.skip("no such thing")
@pytest.mark.xfail
def test_marked_xfail(): assert False
def test_runs_last(): assert True
"""
MANY = """
import pytest
@pytest.mark.parametrize("n", range(7))
def test_number(n): assert n >= 0
"""


def test_faults_cost_one_result_each(project):
    project.write("cases/test_mixed.py", MIXED)
    finished = project.conformance("--timeout", "2")
    assert finished.code == 1
    assert finished.statuses == {
        "test_passes": "passed",
        "test_crashes": "crashed",
        "test_exits": "crashed",
        "test_fails": "failed",
        "test_hangs": "timed_out",
        "test_is_unsupported": "unsupported",
        "test_marked_xfail": "expected_failure",
        "test_runs_last": "passed",
    }
    assert "signal 11" in finished.results["test_mixed.py::test_crashes"]["detail"]
    assert "in test_hangs" in finished.results["test_mixed.py::test_hangs"]["detail"]
    latest = project.folder / "reports" / "latest"
    assert json.loads((latest / "results.json").read_text()) == json.loads(finished.out)
    assert {path.name for path in latest.iterdir()} == {"results.json", "index.html", "junit.xml", "summary.md"}


def test_a_failure_explains_itself_and_its_command_reruns_it_alone(project):
    project.write("cases/test_mixed.py", MIXED)
    (failure,) = project.conformance("-k", "test_fails").results.values()
    for part in ("value['a'][1]", "2.0, expected 2.5", "atol=0.51", "would pass", "cases/test_mixed.py:6"):
        assert part in failure["detail"]
    assert project.run(*shlex.split(failure["rerun"])[1:], "--json").statuses == {"test_fails": "failed"}


@pytest.mark.parametrize("source", ["import nowhere", "raise SystemExit(0)"])
def test_a_module_that_cannot_be_imported_fails_and_the_others_run(project, source):
    project.write("cases/test_broken.py", source)
    project.write("cases/test_fine.py", "def test_fine(): assert True")
    assert project.conformance().statuses == {"test_broken.py": "failed", "test_fine": "passed"}
    assert project.run("expectations", "update", "--file", "known.toml", "--reason", "It is broken.").code == 2


@pytest.mark.parametrize("cases", ["", "import pytest\ndef test_a(): pytest.skip('none')"])
def test_a_run_that_tested_nothing_is_bad_input(project, cases):
    project.write("cases/test_nothing.py", cases)
    finished = project.conformance()
    assert (finished.code, "Nothing was tested" in finished.err) == (2, True)


def test_shards_merge_into_the_whole_and_an_absent_one_shows(project):
    project.write("cases/test_many.py", MANY)
    for shard in (1, 2, 3):
        assert project.conformance("--shard", f"{shard}/3", "--out", f"parts/{shard}").code == 0
    whole = project.run("report", "parts", "--json")
    assert (whole.code, len(whole.results)) == (0, 7)
    partial = project.run("report", "parts/1", "parts/3")
    assert (partial.code, "shard 2/3" in partial.err) == (3, True)
    assert project.run("report", "parts", "--tf", "2.15,2.22").code == 3


def test_a_users_module_is_an_implementation(project):
    project.write("port/__init__.py", "")
    project.write("port/finalizers.py", "def create_keras_metric(metric): return 'made'")
    project.write("harness/__init__.py", "raise SystemExit('this is not ours')")
    project.write(
        "cases/test_port.py",
        """
        def test_offered(finalizers): assert finalizers.create_keras_metric(0) == "made"
        def test_not_offered(finalizers): assert finalizers.sum_then_finalize
        """,
    )
    finished = project.conformance("--impl", "port")
    assert finished.statuses == {"test_offered[port]": "passed", "test_not_offered[port]": "unsupported"}


def test_a_users_module_that_does_not_import_is_bad_input(project):
    project.write("port.py", "import nowhere")
    finished = project.conformance("--impl", "port")
    assert (finished.code, "No module named 'nowhere'" in finished.err) == (2, True)


def test_a_long_error_is_cut_and_keeps_no_piece_of_a_local_path(project):
    project.write(
        "cases/test_long.py",
        """
        def test_long(): raise ValueError(" /someone/private/lib/site-packages/keras/layer.py" * 1000 + " end")
        """,
    )
    (result,) = project.conformance().results.values()
    assert "[...]" in result["detail"]
    assert "private" not in result["detail"]


def test_a_broken_runtime_does_not_stop_another(project):
    project.write("cases/test_many.py", MANY)
    project.write("bare", f'#!/bin/sh\nPYTHONPATH= exec "{sys.executable}" "$@"\n').chmod(0o755)
    finished = project.conformance("--python", "./bare")
    assert finished.code == 3
    assert sorted(finished.statuses.values()) == ["environment_failed"] + ["passed"] * 7


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_command_leaves_no_worker(project, number):
    project.write(
        "cases/test_slow.py",
        """
        import os, pathlib, time
        def test_first(): assert True
        def test_slow():
            time.sleep(0.3)
            pathlib.Path("pid.tmp").write_text(str(os.getpid()))
            os.rename("pid.tmp", "pid")
            time.sleep(600)
        """,
    )
    with project.start("conformance", "--python", sys.executable, "--suites", "cases", "--json") as process:
        wait_until((project.folder / "pid").exists)
        process.send_signal(number)
        out, _ = process.communicate()
    status = Path("/proc", (project.folder / "pid").read_text(), "stat")
    wait_until(lambda: not is_running(status))
    if number != signal.SIGKILL:
        assert process.returncode == 130
        assert [result["status"] for result in json.loads(out)["results"]] == ["passed", "environment_failed"]


def is_running(status):
    try:
        return status.read_text().split()[2] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--tf", "2.11"], "2.11"),
        (["--tf", ""], "empty"),
        (["--shard", "3/2"], "3/2"),
        (["--timeout", "nan"], "nan"),
        (["-k", "a and"], "a and"),
        (["--impl", "no.such"], "no.such"),
        (["--impl", "a b"], "a b"),
        (["--python", "/no/python"], "/no/python"),
        (["--expectations", "absent.toml"], "absent.toml"),
        (["--suites", "absent"], "absent"),
        (["--out", os.devnull], "writable"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_input_is_named_before_anything_is_built(project, words, named):
    finished = project.run("conformance", "--json", *words)
    assert (finished.code, finished.statuses, named in finished.err) == (2, {"run": "bad_input"}, True)
    assert not Path(project.variables["HARNESS_CACHE"]).exists()
    assert not (project.folder / "reports").exists()


def test_against_exits_1_only_for_what_got_worse(project):
    cases = "def test_a(): assert {}\ndef test_b(): assert {}\n"
    project.write("cases/test_x.py", cases.format(True, False) + "def test_c(): assert True")
    project.conformance("--out", "old")
    project.write("cases/test_x.py", cases.format(False, True))
    project.conformance("--out", "new")
    finished = project.run("report", "new", "--against", "old", "--json")
    changes = {
        kind: [change["id"][-1] for change in found] for kind, found in json.loads(finished.out)["changes"].items()
    }
    assert (finished.code, changes) == (1, {"broke": [], "changed": ["a"], "fixed": ["b"], "vanished": ["c"]})
    assert project.run("report", "new", "--against", "new").code == 0


def test_spare_jobs_share_one_runtimes_cases_and_a_crash_costs_one(project):
    project.write(
        "cases/test_lanes.py",
        """
        import os, pathlib, pytest, time
        @pytest.mark.parametrize("n", range(35))
        def test_number(n):
            pathlib.Path(f"{os.getpid()}.pid").touch()
            while len(list(pathlib.Path().glob("*.pid"))) < 3:  # Or the first worker could take every case.
                time.sleep(0.01)
            assert n != 12 or os._exit(1)
        """,
    )
    statuses = project.conformance("--jobs", "3").statuses
    assert list(statuses.items()) == [(f"test_number[{n}]", "crashed" if n == 12 else "passed") for n in range(35)]
    assert len(list(project.folder.glob("*.pid"))) == 4


PORT_CASES = """
def test_of_tensorflow_alone(): assert True
def test_of_the_port(finalizers): assert finalizers.create_keras_metric
"""


@pytest.mark.parametrize("more", [[], ["--impl", "whole_port"], ["-k", "alone"]])
def test_an_implementation_of_which_nothing_was_tested_does_not_pass(project, more):
    project.write("empty_port.py", "")
    project.write("whole_port.py", "def create_keras_metric(): ...")
    project.write("cases/test_port.py", PORT_CASES)
    finished = project.conformance("--impl", "empty_port", *more)
    assert (finished.code, "Nothing of empty_port was tested" in finished.err) == (2, True)
    assert project.run("report").code == 2


def test_a_runtime_without_upstream_does_not_pass_it(project):
    project.write("cases/test_port.py", PORT_CASES)
    finished = project.conformance("--impl", "upstream")
    assert (finished.code, "No implementation was tested" in finished.err) == (2, True)


def test_a_mistyped_case_is_bad_input_and_the_real_one_runs(project):
    project.write("cases/test_many.py", MANY)
    finished = project.conformance("--case", "test_many.py::test_number[1]", "--case", "test_many.py::test_numbr")
    assert (finished.code, finished.statuses) == (2, {"test_number[1]": "passed", "test_numbr": "bad_input"})
    assert "The nearest is test_many.py::test_number." in finished.err


def test_a_case_that_was_named_is_not_left_out_in_silence(project):
    project.write("cases/test_mixed.py", MIXED)
    cases = ["--case", "test_mixed.py::test_passes", "--case", "test_mixed.py::test_fails"]
    assert project.conformance(*cases, "-k", "passes").statuses == {"test_passes": "passed", "test_fails": "bad_input"}


def test_the_rerun_command_gives_the_same_status(project):
    project.write("cases/test_mixed.py", MIXED)
    project.write(
        "my known.toml", "schema = 1\n[[expectation]]\ncase = '*hangs'\nreason = 'Slow.'\nstatus = 'timed_out'"
    )
    (result,) = project.conformance("-k", "hangs", "--expectations", "my known.toml", "--timeout", "1").results.values()
    assert project.run(*shlex.split(result["rerun"])[1:], "--json").statuses == {"test_hangs": "expected_failure"}


def test_a_users_cases_and_conftest_import_the_modules_beside_them(project):
    project.write("widths.py", "WIDTH = 'of the current folder'")
    project.write("cases/widths.py", "WIDTH = 3")
    project.write("cases/conftest.py", "import widths")
    project.write("cases/deep/heights.py", "HEIGHT = 4")
    project.write("cases/deep/conftest.py", "import heights")
    project.write(
        "cases/deep/test_area.py", "import heights, widths\ndef test_area(): assert widths.WIDTH * heights.HEIGHT == 12"
    )
    assert project.conformance().statuses == {"test_area": "passed"}


def test_a_case_that_stops_pytest_costs_only_itself(project):
    project.write("cases/test_x.py", "import pytest\ndef test_a(): pytest.exit('enough')\ndef test_b(): assert True")
    assert project.conformance().statuses == {"test_a": "environment_failed", "test_b": "passed"}


@pytest.mark.parametrize(("words", "status"), [([], "unsupported"), (["--full"], "failed"), (["-k", "slow"], "failed")])
def test_a_slow_case_is_listed_and_runs_only_when_asked_for(project, words, status):
    cases = "import pytest\ndef test_quick(): assert 1\n@pytest.mark.full\ndef test_slow(): assert 0\n"
    project.write("cases/test_a.py", cases)
    assert project.conformance(*words).statuses["test_slow"] == status
