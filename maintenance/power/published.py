"""The published models of models.toml, and fetching them into the cache."""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from harness.matrix import cache, installer
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job
from harness.workers.processes import last_lines, run_to_end


@dataclass(frozen=True)
class Published:
    """A SavedModel: the folder `path` of a wheel, or else of a git repository at a commit."""

    name: str
    path: str
    wheel: str = ""
    repository: str = ""
    commit: str = ""

    def fetch(self, job: Job) -> Path:
        """Return its folder in the cache, which is downloaded the first time."""
        entry = cache.entry(f"published-{self.name}", self.path, self.wheel, self.repository, self.commit)
        cache.build_once(entry, lambda: self._download(entry / self.name, job), job)
        return entry / self.name

    def _download(self, destination: Path, job: Job) -> None:
        with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
            if self.wheel:  # A wheel is only unpacked, where a source package would run its code.
                options = ["--no-deps", "--only-binary", ":all:", "--target", scratch]
                installer.install(Path(sys.executable), [self.wheel], job, options)
            else:
                self._check_out(Path(scratch), job)
            shutil.copytree(Path(scratch, self.path), destination)

    def _check_out(self, folder: Path, job: Job) -> None:
        """Download only the model's own files, since a repository may be hundreds of times their size."""
        for words in (
            ["init"],
            ["remote", "add", "origin", self.repository],
            ["sparse-checkout", "set", self.path],
            ["fetch", "--depth=1", "--filter=blob:none", "origin", self.commit],
            ["checkout", self.commit],
        ):
            ended = run_to_end(["git", *words], job, cwd=folder)
            if ended.exit_code:
                raise EnvironmentFailedError(
                    f"Cannot fetch {self.name} from {self.repository}:\n{last_lines(ended.output)}\n"
                    "Check the network, or give a folder that holds the models with --models."
                )


def listed() -> list[Published]:
    """Return the models, in the order of their file."""
    text = Path(__file__).with_name("models.toml").read_text(encoding="utf-8")
    return [Published(name, **source) for name, source in tomlkit.parse(text).unwrap().items()]
