"""A real slowdown, which takes too long to find for the tests of the harness."""

import json

from ..test_bisect import git


def test_a_slowdown_of_a_fifth_is_found_among_32_commits(project):
    git(project, "init", "-qb", "main")
    project.write("benchmarks/bench_a.py", "import library\ndef test_total(benchmark): benchmark(library.total)")
    commits = []
    for number in range(32):
        project.write(
            "library.py", f"def total(): return sum(range({100_000 if number < 13 else 120_000}))  # {number}"
        )
        git(project, "add", "library.py")
        git(project, "commit", "-qm", f"Change {number}")
        commits.append(git(project, "rev-parse", "HEAD"))

    sides = ("--good", f"git:{commits[0]}", "--bad", "git:HEAD")
    finished = project.run("bisect", *sides, "--benchmarks", "benchmarks", "--json")
    (result,) = finished.results.values()
    assert (finished.code, result["status"], result["first_bad"]) == (1, "slower", f"git:{commits[13]}")
    assert len(set(json.loads(finished.out)["context"]["trials"])) <= 6
