import numpy as np
import pytest

from harness.bench.model.batches import batches_from
from harness.models.savedmodel.specs import TensorSpec
from harness.models.worker.arrays import unpack

SIDES = ["--baseline", "tf:2.15", "--candidate", "tf:2.22"]


def test_a_model_is_timed_loading_answering_first_and_at_each_batch_size(user):
    user.write("two_rows.json", '{"instances": [[42, 42], [42, 42]]}')
    finished = user.run("bench", "--model", "more/picky", "--inputs", "two_rows.json", *SIDES, "--budget=1", "--json")
    assert [name.partition("::test_")[2] for name in finished.results] == [
        "load[picky-python]",
        "first_request[picky-python-serving_default]",
        *(f"latency[picky-python-serving_default-{rows}]" for rows in (2, 1, 8, 64)),
    ]
    assert all(result["measures"]["pairs"] == 4 for result in finished.results.values())


def test_a_model_that_cannot_be_called_is_not_passed(user):
    finished = user.run("bench", "--model", "more/huge", *SIDES, "--json")
    assert (finished.code, list(finished.statuses.values()), "--inputs" in finished.out) == (1, ["missing"], True)


@pytest.mark.parametrize(
    "words",
    [
        ["--model", "more/picky", "--baseline", "impl:upstream", "--candidate", "tf:2.22"],
        ["--model", "more/picky", "bench_work.py", *SIDES],
        ["--model", "nowhere", *SIDES],
        ["--import", "tensorflow_text", *SIDES],
    ],
)
def test_options_that_do_not_go_together_are_refused(user, words):
    assert user.run("bench", *words).code == 2


def test_batches_repeat_the_rows_of_the_largest_request():
    requests = [{"x": np.array([[1, 2]])}, {"x": np.array([[3, 4], [5, 6], [7, 8]])}]
    batches = batches_from(requests, {"x": TensorSpec("int64", (None, 2))})
    assert [batch.rows for batch in batches] == [1, 8, 64]
    assert unpack(batches[1].request)["x"][:, 0].tolist() == [3, 5, 7, 3, 5, 7, 3, 5]


def test_a_batch_of_strings_is_resized():
    batches = batches_from([{"x": np.array([b"a", b"b"], object)}], {"x": TensorSpec("string", (None,))})
    assert unpack(batches[2].request)["x"].tolist() == [b"a", b"b"] * 4


@pytest.mark.parametrize("inputs", [{"x": (2, 2)}, {"x": ()}, {"x": (None,), "y": ()}])
def test_a_request_with_no_open_batch_axis_is_not_resized(inputs):
    request = {name: np.ones([size or 2 for size in shape]) for name, shape in inputs.items()}
    specs = {name: TensorSpec("float64", shape) for name, shape in inputs.items()}
    assert [batch.is_resized for batch in batches_from([request], specs)] == [False]
