"""The writer x reader grid."""

from ..projects import by_runtime


def test_the_grid_keeps_tensorflows_promise_and_inspect_foretells_the_rest(user):
    results = by_runtime(user.grid)
    broken = {key for key, each in results.items() if each["status"] not in ("ok", "passed")}
    assert broken == {("keras_3_by_saved_model written by 2.22", reader) for reader in ("2.15", "2.22")}
    assert results["breaks that inspect missed", ""]["detail"] == "0 of 2 cells."
    assert (user.grid.code, "Read on 2.22" in (user.folder / "grid/index.html").read_text()) == (0, True)


def test_each_cell_counts_what_it_compared(user):
    measures = by_runtime(user.grid)["dense written by 2.15", "2.22"]["measures"]
    assert measures["requests_compared"] == 3 * 3  # Three loaders, and three batch sizes.
    assert measures["elements_compared"] >= 3 * (1 + 3 + 256)


def test_a_mistyped_model_beside_a_real_one_is_bad_input(user):
    finished = user.run("grid", "--tf", "2.22", "--model", "dense", "--model", "dnese", "--keep", "mistyped")
    assert (finished.code, "no model 'dnese'" in finished.err) == (2, True)
    assert not (user.folder / "mistyped").exists()


def test_each_loader_has_a_column(user):
    cell = by_runtime(user.grid)["dense written by 2.15", "2.22"]
    assert cell["measures"]["loaders"] == {"python": "ok", "session": "ok", "cpp": "ok"}
    assert "| Models that work on | python | session | cpp |" in (user.folder / "grid/summary.md").read_text()
