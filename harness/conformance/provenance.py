"""Which code a run tested, so that a merge can refuse the stale results of other code."""

import hashlib
import subprocess
from pathlib import Path

import harness

_PACKAGE = Path(harness.__file__).parent


def current_commit() -> str:
    """Return the commit that is checked out in the current folder, or nothing if it is in no repository."""
    try:
        ended = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return ended.stdout.strip()


def code_digest(suites: Path) -> str:
    """Return a digest of the cases in `suites` and of the reference, committed or not."""
    digest = hashlib.sha256()
    for folder, pattern in ((suites, "test_*.py"), (_PACKAGE / "reference", "*.py"), (_PACKAGE / "compat", "*.py")):
        for file in sorted(filter(Path.is_file, folder.rglob(pattern))):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
