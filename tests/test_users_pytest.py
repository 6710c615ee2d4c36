"""A user's suites run as they do under plain pytest, and ours take nothing from the project around them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

THREE = "def test_a(): assert {}\ndef test_b(): assert {}\ndef test_c(): assert {}\n"


def detail_of(finished):
    (result,) = finished.results.values()
    return result["detail"]


def test_the_projects_settings_conftests_plugins_and_variables_apply(project):
    project.write(
        "pyproject.toml",
        """
        [tool.pytest.ini_options]
        addopts = "-n 2 -m 'not slow' --strict-markers --deselect cases/check_a.py::test_deselected --doctest-modules"
        python_files = ["check_*.py"]
        markers = ["slow"]
        filterwarnings = ["error"]
        """,
    )
    project.write(
        "conftest.py",
        """
        import hypothesis, pytest, sys
        hypothesis.settings.register_profile("own", max_examples=7)
        hypothesis.settings.load_profile("own")
        CAME_FIRST = "tensorflow" not in sys.modules
        @pytest.fixture
        def came_first(): return CAME_FIRST
        """,
    )
    project.write("gauge.py", "VALUE = 'of the project'")
    project.write(Path(project.variables["PYTHONPATH"], "gauge.py"), "VALUE = 'installed'")
    project.write(
        "cases/check_a.py",
        """
        '''
        >>> 1 + 1
        3
        '''
        import gauge, hypothesis, os, pytest, warnings
        def test_parent_conftest(came_first): assert came_first
        def test_import(): assert gauge.VALUE == "of the project"
        def test_plugins(worker_id, cache): assert worker_id
        def test_variable(): assert os.environ["TF_USE_LEGACY_KERAS"] == "1"
        def test_profile(): assert hypothesis.settings.default.max_examples == 7
        def test_warning(): warnings.warn("old")
        def test_deselected(): assert False
        @pytest.mark.slow
        def test_slow(): assert False
        """,
    )
    project.variables["TF_USE_LEGACY_KERAS"] = "1"
    results = project.conformance().results
    passing = ["parent_conftest", "import", "plugins", "variable", "profile"]
    assert {name: result["status"] for name, result in results.items()} == {
        **{f"check_a.py::test_{name}": "passed" for name in passing},
        "check_a.py::test_warning": "failed",
        "check_a.py::check_a": "failed",
    }
    assert "Expected:\n    3" in results["check_a.py::check_a"]["detail"]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Its table of lines has another format.")
@pytest.mark.parametrize("call", ["stop()", "wrapped()"])
def test_an_error_at_an_instruction_with_no_line_is_an_ordinary_failure(project, call):
    project.write(
        "cases/test_a.py",
        f"""
        def stop(): raise TimeoutError("late")
        stop.__code__ = stop.__code__.replace(co_linetable=bytes([0xF8] * 64))  # Each says "no location".
        def wrapped():
            try: stop()
            except TimeoutError as error: raise ValueError from error
        def test_a(): {call}
        """,
    )
    (result,) = project.conformance().results.values()
    assert (result["status"], "TimeoutError: late" in result["detail"]) == ("failed", True)
    assert "in stop" in result["detail"]


def test_the_bundled_suites_ignore_the_project_around_them(real_project):
    real_project.write("pytest.ini", "[pytest]\naddopts = --no-such-option")
    real_project.write("conftest.py", "raise ImportError")
    real_project.variables["PYTEST_ADDOPTS"] = "--no-such-option"
    case = "estimator/test_arguments.py::test_config_defaults[reference]"
    assert real_project.run("conformance", "--tf", "newest", "--case", case).code == 0


def test_each_kind_of_test_has_the_outcome_that_pytest_gives_it(project):
    project.write(
        "cases/test_kinds.py",
        """
        import pytest, unittest
        @pytest.mark.xfail(reason="Known.")
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): assert True
        @pytest.mark.xfail(strict=True)
        def test_strict_xpass(): assert True
        @pytest.mark.xfail(raises=KeyError)
        def test_another_error(): assert False
        @pytest.mark.parametrize("implementation", [1])
        def test_own_parameter(implementation): assert implementation == 1
        def test_no_fixture(absent): pass
        class TestOwn(unittest.TestCase):
            def test_failing_subtest(self):
                with self.subTest(): self.fail()
            def test_skipped_subtest(self):
                with self.subTest(): self.skipTest("Not this one.")
        class TestFixture:
            @pytest.fixture
            def keras(self): return "own"
            def test_own_fixture(self, keras): assert keras == "own"
        """,
    )
    project.write("cases/deep/test_kinds.py", "def test_namesake(): assert True")
    finished = project.conformance()
    assert finished.statuses == {
        "test_xfail": "expected_failure",
        "test_xpass": "passed",
        "test_strict_xpass": "failed",
        "test_another_error": "failed",
        "test_own_parameter[1]": "passed",
        "test_no_fixture": "failed",
        "test_failing_subtest": "failed",
        "test_skipped_subtest": "passed",
        "test_own_fixture": "passed",
        "test_namesake": "passed",
    }
    assert finished.results["test_kinds.py::test_xfail"]["reason"] == "Known."
    assert "fixture 'absent' not found" in finished.results["test_kinds.py::test_no_fixture"]["detail"]


def test_a_plugin_may_fail_the_session_at_its_end(project):
    project.write(
        "conftest.py",
        "def pytest_sessionfinish(session):\n    print('Too little covered.')\n    session.exitstatus = 1",
    )
    project.write("cases/test_a.py", "def test_a(): assert True")
    finished = project.conformance()
    assert (finished.code, "Too little covered." in finished.results["pytest"]["detail"]) == (1, True)


def test_arguments_reach_pytest_and_a_path_among_them_narrows_the_run(project):
    project.write("cases/test_a.py", "def test_a(): print('the', 'clue')")
    project.write("cases/test_b.py", "def test_b(): assert False")
    finished = project.conformance("--", "-s", "--junitxml=own.xml", "cases/test_a.py")
    assert (finished.statuses, "the clue" in finished.err) == ({"test_a": "passed"}, True)
    assert 'tests="1"' in (project.folder / "own.xml").read_text()
    assert {path.name for path in project.folder.iterdir()} == {"cases", "own.xml", "reports", ".pytest_cache"}


@pytest.mark.parametrize("words", [["--", "--no-such-option"], ["--", "--collect-only"], ["stray"]])
def test_arguments_that_run_no_case_are_bad_input(project, words):
    project.write("cases/test_a.py", "def test_a(): assert True")
    finished = project.conformance(*words)
    assert (finished.code, words[-1] in finished.err) == (2, True)


def test_x_stops_at_a_crash_and_not_at_an_expected_failure(project):
    project.write("cases/test_x.py", THREE.format(False, "__import__('os')._exit(1)", True))
    project.write("cases/expectations.toml", "schema = 1\n[[expectation]]\ncase = '*test_a'\nreason = 'Known.'")
    statuses = project.conformance("--", "-x").statuses
    assert statuses == {"test_a": "expected_failure", "test_b": "crashed", "test_c": "unsupported"}


def test_the_last_failures_run_again_until_they_pass(project):
    project.write("cases/test_x.py", THREE.format(True, False, "__import__('os')._exit(1)"))
    project.conformance()
    project.write("cases/test_x.py", THREE.format(True, True, False))
    assert project.conformance("--", "--lf").statuses == {"test_b": "passed", "test_c": "failed"}
    assert project.conformance("--", "--lf").statuses == {"test_c": "failed"}


@pytest.mark.parametrize(
    ("line", "code", "statuses"),
    [("assert False", 1, ["failed", "unsupported"]), ("breakpoint()", 3, [*["unsupported"] * 2, "environment_failed"])],
)
def test_the_debugger_has_the_terminal_and_quitting_it_is_no_pass(project, line, code, statuses):
    project.write("cases/test_x.py", f"def test_a():\n    width = 41\n    {line}\n    pass\ndef test_b(): assert True")
    command = [project.program, "conformance", "--python", sys.executable, "--suites", "cases", "--timeout", "2"]
    typed = "import time; time.sleep(2.1)\np width + 1\nquit\ny\n"
    ended = subprocess.run(
        [*command, "--json", "--", "--pdb"],
        cwd=project.folder,
        env=project.variables,
        input=typed,
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, "(Pdb) 42" in ended.stderr) == (code, True)
    assert [result["status"] for result in json.loads(ended.stdout)["results"]] == statuses


def test_a_failure_has_its_line_its_causes_what_it_printed_and_its_files(project):
    project.write(
        "cases/test_a.py",
        """
        def test_export(tmp_path):
            (tmp_path / "model.txt").write_text("half")
            print("from", "https://me:secret@example.invalid/")
            try:
                {}["kernel"]
            except KeyError as error:
                raise RuntimeError("No export.") from error
        """,
    )
    assert detail_of(project.conformance()).splitlines() == [
        "RuntimeError: No export.",
        "  at cases/test_a.py:8 in test_export",
        "Caused by: KeyError: 'kernel'",
        "  at cases/test_a.py:6 in test_export",
        'Line 8 of test_a.py: raise RuntimeError("No export.") from error',
        "Captured stdout call:",
        "  from https://****@example.invalid/",
        "Its files are in reports/latest/failed-cases/2.15/test_export0.",
    ]
    kept = project.folder / "reports/latest/failed-cases"
    assert (kept / "2.15/test_export0/model.txt").read_text() == "half"

    project.write("known.toml", "schema = 1\n[[expectation]]\ncase = '*'\nreason = 'Known.'\nmatch = 'example.invalid'")
    assert project.conformance("--expectations", "known.toml").statuses == {"test_export": "failed"}
    project.write("cases/test_a.py", "def test_a(): assert True")
    assert (project.conformance().code, kept.exists()) == (0, False)
    own = project.write(kept / "own.txt", "")
    assert (project.conformance().code, own.exists()) == (2, True)


def test_an_expectation_may_call_the_folder_of_the_cases_suites(project):
    project.write("cases/test_a.py", "def test_a(): raise ValueError(f'bad {__file__}')")
    project.write(
        "known.toml", "schema = 1\n[[expectation]]\ncase = '*'\nreason = 'Known.'\nmatch = 'Error: bad suites'"
    )
    finished = project.conformance("--expectations", "known.toml")
    assert (finished.code, "bad cases/test_a.py" in detail_of(finished)) == (0, True)


def test_a_file_that_no_longer_imports_names_its_line_and_breaks_the_upgrade(project):
    gone = "ModuleNotFoundError: No module named 'gone'"
    breaks = {
        "cases/test_a.py": ("math.gone", "AttributeError: module 'math' has no attribute 'gone'"),
        "cases/test_b.py": ("import gone", gone),
        "cases/test_c.py": ("not gone python", "SyntaxError: invalid syntax"),
        "cases/deep/conftest.py": ("import gone", gone),
    }
    for file in ("test_a.py", "test_b.py", "test_c.py", "deep/test_d.py"):
        project.write(f"cases/{file}", "def test_it(): assert True")
    before = json.loads(project.conformance().out.replace('"2.15"', '"2.14"'))
    before["parts"][0]["code_digest"] = ""
    project.write("before.json", json.dumps(before))

    for broken in (breaks, {"conftest.py": ("import gone", gone)}):
        for file, (line, _) in broken.items():
            project.write(file, f"import math\n{line}")
        details = {tuple(result["detail"].splitlines()[:2]) for result in project.conformance().results.values()}
        assert details == {(error, f"  at {file}:2 in <module>") for file, (_, error) in broken.items()}
        upgrade = project.run("report", "before.json", "reports/latest", "--from", "2.14", "--strict")
        assert upgrade.code == 1
        assert all(f"It no longer imports: {error}" in upgrade.out for _, error in broken.values())


@pytest.mark.parametrize("importer", ["cases/unused.py", "cases/test_b.py", "cases/conftest.py"])
def test_a_tensorflow_that_cannot_be_imported_is_the_environments_fault(project, importer):
    site = Path(project.variables["PYTHONPATH"])
    project.write(site / "tensorflow.py", "raise AttributeError('No such dtype.')")
    project.write(site / "tensorflow-2.15.1.dist-info/METADATA", "Name: tensorflow\nVersion: 2.15.1")
    project.write("cases/test_a.py", "def test_a(): assert True")
    project.write(importer, "import tensorflow")
    finished = project.conformance()
    assert (finished.code, finished.statuses) == (3, {"run": "environment_failed"})
    assert detail_of(finished).startswith("TensorFlow cannot be imported: AttributeError: No such dtype.")


def test_a_recording_on_which_the_two_keras_disagree_is_not_stored(project):
    site = Path(project.variables["PYTHONPATH"])
    project.write(site / "tf_keras.py", "__version__ = '2.15.0'")
    project.write(site / "keras.py", "__version__ = '3.0.0'")
    project.write(
        "cases/test_a.py",
        """
        def test_differs(keras, assert_as_recorded): assert_as_recorded(keras.__version__)
        def test_shared(keras, from_upstream): assert from_upstream(lambda: keras.__version__) == "2.15.0"
        """,
    )
    finished = project.run("record", "--python", sys.executable, "--suites", "cases", "--json")
    assert [name for name, status in finished.statuses.items() if status != "passed"] == ["test_differs[keras3]"]
    recording = project.folder / "cases/recordings/a.json"
    assert (finished.code, list(json.loads(recording.read_text())["cases"])) == (1, ["test_shared"])

    project.write(
        "cases/expectations.toml", "schema = 1\n[[expectation]]\ncase = '*differs'\nkeras = '3'\nreason = 'New.'"
    )
    assert project.run("record", "--python", sys.executable, "--suites", "cases").code == 0
    assert project.conformance().code == 0
