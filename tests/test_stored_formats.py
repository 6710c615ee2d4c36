"""Files that earlier releases wrote must open whole. Add samples to tests/stored; never change one."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.compare.tolerance import Override
from harness.conformance import expectations, recordings
from harness.matrix.extras import Extra
from harness.models.config import Acceptance, ModelSettings, ModelTable, read_config
from harness.models.inputs.files import Form, RawRequest, read_requests
from harness.report import folder
from harness.results import store

STORED = Path(__file__).with_name("stored") / "1"


@pytest.mark.parametrize("command", ["conformance", "bench", "inspect", "check", "diff", "grid"])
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
