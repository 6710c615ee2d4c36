"""Where suites keep their files."""

from pathlib import Path


def bundled_suites() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "suites" if (package / "suites").is_dir() else package.parent / "suites"


def expectations_file(suites: Path) -> Path:
    return suites / "expectations.toml"


def recording_file(module: Path) -> Path:
    return module.parent / "recordings" / f"{module.stem.removeprefix('test_')}.json"
