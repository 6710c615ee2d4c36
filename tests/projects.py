"""A user's folder, and the command run in it."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("tfharness")


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def results(self):
        return {result["id"]: result for result in json.loads(self.out)["results"]}

    @property
    def result(self):
        """The only one."""
        (result,) = json.loads(self.out)["results"]
        return result

    @property
    def parts(self):
        return json.loads(self.out)["parts"]

    @property
    def context(self):
        return json.loads(self.out)["context"]

    @property
    def statuses(self):
        return {name.rpartition("::")[2]: result["status"] for name, result in self.results.items()}


@dataclass
class Project:
    """A user's folder, and the real command run in it."""

    folder: Path
    variables: dict
    program: Path = PROGRAM

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def start(self, *words):
        return subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=self.variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *words):
        with self.start(*words) as process:
            out, err = process.communicate(timeout=600)
        assert "Traceback" not in err
        return Finished(process.returncode, out, err)

    def commit(self):
        for words in (
            ["init", "-qb", "main"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "All"],
        ):
            subprocess.run(["git", *words], cwd=self.folder, check=True)

    def conformance(self, *words):
        return self.run("conformance", "--python", sys.executable, "--suites", "cases", "--json", *words)


def by_runtime(finished):
    return {(each["id"], each["runtime"]): each for each in json.loads(finished.out)["results"]}
