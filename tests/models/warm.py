"""Running commands in the tests' own process, on workers that have already imported TensorFlow.

That import is most of what a command about a small model costs. tests/install and tests/manual run the real command.
"""

import contextlib
import io
import os

import pytest

from harness.cli.main import main

from ..projects import Finished, Project


class WarmProject(Project):
    """A user's folder. A worker's current folder may be another project's, so a test that needs it uses `run_cold`."""

    def __init__(self, folder):
        super().__init__(folder, dict(os.environ))

    run_cold = Project.run

    def run(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            patch.chdir(self.folder)
            patch.delenv("HARNESS_TF", raising=False)
            code = main([str(word) for word in words])
        assert "Traceback" not in err.getvalue()
        return Finished(int(code), out.getvalue(), err.getvalue())
