"""The `tfharness` commands of the docs run as they are written."""

import os
import shlex

import pytest

from tests.docs import PAGES, ROOT, blocks, commands
from tests.projects import Project

# What makes a long command short. An option given again replaces the first.
REDUCED = {
    "conformance": ["--tf", "newest", "--case", "finalizers/test_states.py::test_a_list_of_tensors"],
    "bench": ["--budget", "1"],
    "calibrate": ["--runs", "1"],
}
BY_THE_CLOCK = ("bench", "calibrate")


def own_commands(page):
    """Those that run examples/ are in test_run_command.py, which also looks at what they give."""
    return [line for line in commands([page]) if line.startswith("tfharness") and "examples/" not in line]


@pytest.mark.parametrize("page", [page for page in PAGES if own_commands(page)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, tmp_path):
    """In a repository that has the files which the docs name."""
    project = Project(tmp_path, dict(os.environ))
    project.write("my/module.py", "from harness.reference import finalizers")
    project.write("known.toml", blocks("toml", [ROOT / "docs/writing-a-case.md"])[0])
    project.write("bench_sorting.py", blocks("python", [ROOT / "docs/benchmarks.md"])[0])
    project.commit()
    for line in own_commands(page):
        _, name, *words = shlex.split(line, comments=True)
        finished = project.run(name, *words, *REDUCED.get(name, ()))
        assert finished.code in ((0, 1) if name in BY_THE_CLOCK else (int("# exits 1" in line),)), (line, finished)
