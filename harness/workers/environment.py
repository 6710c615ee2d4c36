"""What a worker runs in."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Environment:
    """An interpreter that has TensorFlow, and what is added to it.

    Attributes:
        python: The interpreter.
        tools: A folder of our own tools, to put after its packages.
        extras: The layer that holds the packages of `--with`, which its child processes see too.
        project: The layer that holds the projects of `--with`. It comes before any other copy of them.
        layers: The folders of the matrix's own layers, to put after its packages.
        versions: What results record of it: Python, TensorFlow, NumPy, protobuf and the digest of its lock.
        extra_pins: What those two layers hold.
        hides_gpus: Whether it keeps to the CPU even if its build of TensorFlow could use a GPU.
        overrides: Environment variables that replace the user's, such as `TF_ENABLE_ONEDNN_OPTS`.
        unrequested: The modules that it holds for the suites, though neither TensorFlow nor `--with` brings them.
    """

    python: Path
    tools: Path | None = None
    extras: Path | None = None
    versions: dict[str, str] = field(default_factory=dict)
    extra_pins: list[str] = field(default_factory=list)
    hides_gpus: bool = False
    overrides: dict[str, str] = field(default_factory=dict)
    layers: tuple[Path, ...] = ()
    unrequested: tuple[str, ...] = ()
    project: Path | None = None

    def folders(self) -> list[Path]:
        """Return every folder of packages that is added to the interpreter's."""
        return [folder for folder in (self.project, self.extras, self.tools, *self.layers) if folder]

    def python_path(self) -> list[str]:
        """Return the entries of PYTHONPATH that are not of `--with`."""
        text = self.overrides.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
        return [entry for entry in text.split(os.pathsep) if entry]

    def variables(self) -> dict[str, str]:
        """Return the environment variables that a process in it needs."""
        variables = dict(self.overrides)
        if self.hides_gpus:
            variables["CUDA_VISIBLE_DEVICES"] = "-1"
        if self.extras:
            entries = filter(None, [self.project, *self.python_path(), self.extras])
            variables["PYTHONPATH"] = os.pathsep.join(map(str, entries))
        if self.project:  # Its tests may run its commands.
            variables["PATH"] = f"{self.project / 'bin'}{os.pathsep}{(os.environ | variables).get('PATH', os.defpath)}"
        return variables
