"""Where suites keep their files."""

from pathlib import Path


def expectations_file(suites: Path) -> Path:
    """Return the file of known failures that a folder of suites may have."""
    return suites / "expectations.toml"


def expectations_files(suites: Path) -> list[Path]:
    """Return that file if it is there, and those of the folder `expectations`."""
    return [*filter(Path.exists, [expectations_file(suites)]), *sorted(suites.glob("expectations/*.toml"))]


def recording_file(module: Path) -> Path:
    """Return the file that holds the recordings of a module of cases."""
    return module.parent / "recordings" / f"{module.stem.removeprefix('test_')}.json"
