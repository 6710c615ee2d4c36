"""Files that earlier releases wrote must open whole. Add samples to tests/stored; never change one."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.bisect.journal import Journal
from harness.compare.pins import Pin
from harness.compare.tolerance import Override
from harness.conformance import expectations, recordings
from harness.matrix.extras import Extra
from harness.models.config import Acceptance, ModelSettings, ModelTable, read_config
from harness.models.inputs.files import Form, RawRequest, read_requests
from harness.report import folder
from harness.results import store
from harness.results.model import Result, Run
from harness.results.subject import (
    AbsentPiece,
    Aspect,
    Benchmark,
    Case,
    CaseFile,
    GridCell,
    GridModel,
    Model,
    ModelAspect,
    Score,
    Signature,
    UntestedModel,
    WholeRun,
)

STORED = Path(__file__).with_name("stored") / "1"


@pytest.mark.parametrize("command", ["conformance", "bench", "inspect", "check", "diff", "grid", "explain", "repair"])
def test_results_open_whole_and_make_a_report(command, tmp_path):
    path = STORED / "results" / f"{command}.json"
    folder.write(store.load(path), tmp_path)
    stored, written = (json.loads(each.read_bytes()) for each in (path, tmp_path / store.FILE_NAME))
    written.pop("verdicts", None)
    for result in written["results"]:
        del result["subject"]
    assert {**written, "schema": 1} == stored
    assert store.load(tmp_path / store.FILE_NAME) == store.load(path)
    assert f"tfharness {command}" in (tmp_path / folder.PAGE).read_text()


RANKER = Model("ranker", "models/ranker")
SUBJECTS = [
    ("check", WholeRun()),
    ("check", AbsentPiece(1, 2)),
    ("check", UntestedModel("ranker", "models/ranker")),
    ("check", Signature(RANKER, "a::b[c]", "cpp")),
    ("inspect", RANKER),
    ("diff", ModelAspect(RANKER, Aspect.VALUES, "serve", "cpp")),
    ("diff", ModelAspect(RANKER, Aspect.CONTENTS)),
    ("conformance", CaseFile("a/test_b.py")),
    ("conformance", Case("a/test_b.py", "test_c", "shape[0]-x", "my.module", "3")),
    ("conformance", Case("a/test_b.py", "test_c", "", "reference", irregular_id="a/test_b.py::test_c[reference-]")),
    ("bench", Benchmark("test_c[5]", "bench_b.py", " (on server)")),
    ("grid", GridModel("lookup", "2.15")),
    ("grid", GridCell("lookup", "2.15")),
    ("grid", Score("false alarms of inspect")),
]


def load_one(tmp_path, command, **stored):
    document = {"schema": 1, "command": command, "results": [{"runtime": "2.22", "status": "failed", **stored}]}
    (tmp_path / "one.json").write_text(json.dumps(document))
    return store.load(tmp_path / "one.json").results[0]


def test_results_with_a_subject_of_every_kind():
    run = store.load(STORED / "subjects.json")
    assert [result.subject for result in run.results] == [subject for _, subject in SUBJECTS]


@pytest.mark.parametrize(("command", "subject"), SUBJECTS)
def test_a_result_without_a_subject_gets_it_from_its_id(command, subject, tmp_path):
    (stored,) = json.loads(store.dumps(Run("", [Result(subject, "2.22", "failed")])))["results"]
    del stored["subject"]
    assert load_one(tmp_path, command, **stored).subject == subject


@pytest.mark.parametrize(
    ("detail", "kinds"),
    [
        ("AssertionError: 1 is not 2\n  at suites/test_a.py:3 in test_b", ["wrong_result"]),
        ("Failed: DID NOT RAISE <class 'ValueError'>\n  at suites/test_a.py:3 in test_b", ["wrong_result"]),
        ("AssertionError: untracked\n  at suites/test_a.py:3 in test_b\n  at tensorflow/save.py:9 in save", []),
        ("KeyError: 'a'\n  at suites/test_a.py:3 in test_b", []),
    ],
)
def test_a_failure_without_a_subject_gets_its_kind_from_its_detail(detail, kinds, tmp_path):
    result = load_one(tmp_path, "conformance", id="test_a.py::test_b", case="test_a.py::test_b", detail=detail)
    assert [finding.kind for finding in result.findings] == kinds


def test_pinned_expectations_still_match_their_values():
    (entry,) = expectations.load(STORED / "pinned_expectations.toml")
    assert (entry.names("a/test_b.py::test_else"), entry.proof, entry.example) == (
        True,
        "a/test_b.py::test_remedy",
        "f(1)",
    )
    texts = [entry.values["a/test_b.py::test_c[d]"], *entry.values["a/test_b.py::test_e"]]
    values = [np.float32([2, 4]), 3, np.linspace(-2, 3, 500, dtype=np.float32)]
    assert all(Pin.of([value], Override()).matches(text) for value, text in zip(values, texts, strict=True))


def test_expectations():
    assert expectations.load(STORED / "expectations.toml") == [
        expectations.Expectation(
            "a/test_b.py::test_*",
            "Every key.",
            ">=2.16, !=2.18",
            "3",
            "my.module",
            "gpu",
            "crashed",
            "signal 11",
            "Wait.",
        ),
        expectations.Expectation("a/test_b.py::test_c[d]", "Only those required."),
    ]


def test_a_config_of_models():
    text, ranker = read_config(STORED / "config/fleet.toml").entries
    assert text == ModelTable("text/*", ModelSettings(None, (Extra.parse("tensorflow-text"),), ("tensorflow_text",)))
    assert ranker.settings == ModelSettings(
        inputs=STORED / "config/ranker.jsonl",
        tolerances={"scores": Override(rtol=1e-3, atol=1e-4), "counts": Override(atol=1)},
        accepted=(Acceptance("No client reads it.", "serving_default", "debug", "cpp", ">=2.16"),),
    )


def test_the_state_of_a_bisect():
    journal = Journal.open(STORED / "bisect_state.json")
    whole, narrowed = journal.take("tf:2.15", []), journal.take("tf:2.19", ["test_a.py::test_b"])
    assert [(run.results[0].status, run.parts[0].runtime) for run in (whole, narrowed)] == [
        ("passed", "2.15"),
        ("failed", "2.19"),
    ]
    assert (journal.earlier, journal.take("tf:2.15", [])) == ([], None)


def test_the_results_of_a_bisect(tmp_path):
    run = store.load(STORED / "results" / "bisect.json")
    folder.write(run, tmp_path)
    assert [result.first_bad for result in store.load(tmp_path / store.FILE_NAME).results] == ["tf:2.22+keras==3.12.0"]


def test_a_recording():
    (case,) = recordings.read(STORED / "recording.json").values()
    array, *rest = map(recordings.decode, case["values"])
    np.testing.assert_array_equal(array, np.float32([[1.5], [np.inf]]), strict=True)
    assert rest == [b"text", b"\xff", {1: None}, {"key": [True, "a"]}]


def test_saved_inputs():
    assert read_requests(STORED / "inputs.jsonl") == [
        RawRequest(Form.COLUMNS, {"x": [[1.5, 2.0]], "text": ["a", b"\xff"]}, "serving_default")
    ]


def test_model_folders_predict_the_same_and_train_on(python_of, tmp_path):
    command = [python_of("newest"), "-B", STORED / "folders" / "use.py", tmp_path]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(STORED.parents[2])}, capture_output=True, text=True
    )
    assert done.stdout.split() == ["estimator", "keras_2", "keras_3", "ensemble"], done.stderr
