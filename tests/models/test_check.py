"""`check`."""

import json


def test_check_tells_state_randomness_and_trouble_apart(user):
    names = ["more/random", "more/constant", "more/writes", "more/picky", "more/huge", "models/2.15/counter", "absent"]
    finished = user.run_cold("check", *names, "--tf", "2.15,2.22", "--json")
    found = {each["model"].rpartition("/")[2]: each for each in json.loads(finished.out)["results"]}
    assert {name: each["status"] for name, each in found.items()} == {
        **dict.fromkeys(["constant", "counter"], "ok"),
        "random": "inconclusive",
        "writes": "refused",
        "picky": "no_inputs",
        "huge": "no_inputs",
        "absent": "bad_input",
    }
    warnings = {name: " ".join(each.get("warnings", [])) for name, each in found.items()}
    assert [
        "is random" in warnings["random"],
        "is random" in warnings["counter"],
        "second time" in warnings["counter"],
    ] == [True, False, True]
    assert ("No input changed" in warnings["constant"], '"x": <float32 [?, 2]>' in found["picky"]["detail"]) == (
        True,
        True,
    )
    assert (finished.code, (user.folder / "written.txt").exists()) == (2, False)


def test_given_inputs_are_used_saved_and_used_again_in_a_users_own_python(user, python_of):
    user.write("picky.json", '{"instances": [[42, 42]]}')
    options = ["more/picky", "--python", python_of("2.22"), "--strict"]
    assert user.run("check", *options, "--inputs", "picky.json", "--save-inputs", "saved.jsonl").code == 0
    assert json.loads((user.folder / "saved.jsonl").read_text()) == {
        "signature_name": "serving_default",
        "inputs": {"x": [[42, 42]]},
    }


CRASHING = """
import os, tensorflow as tf
real_load, folders = tf.saved_model.load, set()

def load(folder, *arguments):
    folders.add(os.path.basename(folder))
    if "counter" in folders or folders == {"dense", "parsed_example"}:
        os.abort()
    return real_load(folder, *arguments)

tf.saved_model.load = load
"""


def test_a_model_is_not_blamed_for_a_crash_that_an_earlier_one_prepared(user):
    (user.folder / "crashing.py").write_text(CRASHING)
    models = [f"models/2.15/{name}" for name in ("dense", "parsed_example", "counter")]
    finished = user.run("check", *models, "--tf", "2.15", "--import", "crashing", "--jobs", "1", "--json")
    outcomes = [
        (result["status"], "crashed_after_others" in {finding["kind"] for finding in result.get("findings", [])})
        for result in json.loads(finished.out)["results"]
        if result["id"].endswith("[python]")
    ]
    assert outcomes == [("ok", False), ("ok", True), ("crashed", False)]
