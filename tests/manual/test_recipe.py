"""The commands of the reusable workflow, on a pull request that makes the example library slower."""

import os
import re
import shlex
import shutil

from tests.docs import ROOT
from tests.projects import Project

SLOWER = "for _ in range(50):\n            values, gates = "


def test_the_workflows_commands_take_a_pull_request_to_its_summary(tmp_path):
    shutil.copytree(ROOT / "examples/library", tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path, dict(os.environ))
    project.commit()
    source = tmp_path / "src/gated/__init__.py"
    source.write_text(source.read_text().replace("values, gates = ", SLOWER))
    project.commit()

    workflow = (ROOT / ".github/workflows/library.yml").read_text()
    lines = re.findall(r"run: tfharness (.*)", re.sub(r"\$RUNTIMES?", "2.15,2.22", workflow))
    cases, benchmarks, summary = map(shlex.split, lines)
    assert project.run(*cases, "--out", "reports/parts/cases").code == 0
    assert project.run(*benchmarks, "--budget", "1", "--out", "reports/parts/benchmarks").code == 1
    assert project.run(*summary).code == 1
    text = (tmp_path / "reports/latest/summary.md").read_text()
    for part in ("### Cases: All is well", "The baseline is ` git:HEAD~1, ", "::test_a_call ` | slower |"):
        assert part in text
