"""The summary of the grid holds the scores that the docs cite."""

from harness.models.grid import KIND_SCORE, MISJUDGED_CELL, SCORE
from harness.report import markdown
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Score


def test_scores_that_pass_are_printed_without_their_cells():
    missed = [SCORE.at(wrong=1, total=40), MISJUDGED_CELL.at(model="random_shape", reader="2.22")]
    kinds = [KIND_SCORE.at(wrong=1, total=31, found=["unknown_op"], missed=["random_shape"])]
    scores = {"breaks that inspect missed": missed, "kinds of break that inspect missed": kinds}
    results = [Result(Score(name), "", Status.PASSED).with_findings(findings) for name, findings in scores.items()]
    lines = markdown.render(Run("grid", results)).splitlines()
    assert "| breaks that inspect missed | 1 of 40 cells. | passed |" in lines
    assert any(line.startswith("| kinds of break that inspect missed | 1 of 31") for line in lines)
