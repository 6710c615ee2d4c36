"""The GitHub Actions workflow, made from the matrix: `nox -s workflow`."""

import json
from pathlib import Path

import nox.project

from harness.matrix import runtimes
from harness.matrix.definition import matrix
from harness.results.files import write_text
from maintenance import task

PATH = task.ROOT / ".github" / "workflows" / "conformance.yml"


def render() -> str:
    listed, shards = runtimes.listed(), matrix().ci_shards
    oldest, *_, newest = nox.project.python_versions(nox.project.load_toml(task.ROOT / "pyproject.toml"))
    values = {
        "COMMAND_PYTHONS": json.dumps([oldest, newest]),
        "RUNTIMES": json.dumps([runtime.name for runtime in listed]),
        "SHARDS": json.dumps([f"{index + 1}/{shards}" for index in range(shards)]),
        "PYTHON": json.dumps(matrix().python),
    }
    text = Path(__file__).with_name("workflow.yml.in").read_text(encoding="utf-8")
    for name, value in values.items():
        text = text.replace(f"@{name}@", value)
    return text


def write() -> None:
    write_text(PATH, render())


if __name__ == "__main__":
    write()
