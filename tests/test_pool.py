"""Workers go where the cases are, and the time left is reckoned from those that have run."""

import sys

from harness.conformance.estimate import TimeEstimate
from harness.conformance.variants import Variant


def test_a_worker_whose_runtime_is_done_joins_another(project):
    project.write("quick", f'#!/bin/sh\nIS_QUICK=1 exec "{sys.executable}" "$@"\n').chmod(0o755)
    project.write(
        "cases/test_slow.py",
        """
        import os, pathlib, pytest, time
        @pytest.mark.parametrize("n", range(20))
        def test_waits_for_help(n):
            if not os.environ.get("IS_QUICK"):
                pathlib.Path(f"{os.getpid()}.pid").touch()
                while len(list(pathlib.Path().glob("*.pid"))) < 2:
                    time.sleep(0.01)
        """,
    )
    finished = project.conformance("--python", "./quick", "--jobs", "2", "--timeout", "60")
    assert (finished.code, finished.out.count('"passed"')) == (0, 40)


def test_the_time_left_is_reckoned_file_by_file():
    def variants(file, count):
        return [Variant(f"{file}::test[{n}]", f"{file}::test[{n}]", "", "", False) for n in range(count)]

    quick, slow, unseen = variants("quick.py", 11), variants("slow.py", 3), variants("unseen.py", 100)
    estimate = TimeEstimate([*quick, *slow, *unseen])
    assert estimate.seconds_left() is None
    estimate.add(quick[0], 0.5)
    estimate.add(slow[0], 30.0)
    assert estimate.seconds_left() == 10 * 0.5 + 2 * 30 + 100 * 0.2
