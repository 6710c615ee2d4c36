"""`diff`."""

import pytest


def test_diff_reports_a_renamed_output_and_its_moved_values(user):
    finished = user.run("diff", "models/2.15/keras_2", "models/2.22/keras_3", "--json")
    assert (finished.code, finished.results["tags serve"]["status"], finished.results["signature serve"]["status"]) == (
        1,
        "same",
        "added",
    )
    assert "`score` is renamed `output_0`" in finished.results["signature serving_default"]["detail"]
    assert "by up to 0.08" in finished.results["values of serving_default[session]"]["detail"]


@pytest.mark.parametrize(("name", "status"), [("noise", "same"), ("moved", "changed")])
def test_values_go_by_dtype_and_flipped_classes_are_counted(user, name, status):
    values = user.run("diff", f"more/{name}", f"shifted/{name}", "--tf", "2.15", "--json").results[
        "values of serving_default[python]"
    ]
    assert (values["status"], "top class flips in" in values["detail"]) == (status, status == "changed")


@pytest.mark.parametrize(("command", "status"), [("diff", "changed"), ("explain", "diverges")])
def test_a_tolerance_reaches_each_command(user, command, status):
    words = [command, "more/moved", "shifted/moved", "--tf", "2.15", "--json"]
    assert status in user.run(*words).statuses.values()
    assert user.run(*words, "--tolerance", "output_0:atol=0.1").code == 0
