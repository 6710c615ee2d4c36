"""Where the suites that come with the package are."""

from pathlib import Path


def bundled_suites() -> Path:
    """Return the folder of our suites: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parent
    if (package / "suites").is_dir():
        return package / "suites"
    return package.parent / "suites"
