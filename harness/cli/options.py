"""The options that several commands share."""

import argparse
import math
import os
import re
from pathlib import Path

from harness.bundled import bundled_suites

JOBS = min(os.cpu_count() or 1, 4)  # Each worker holds a TensorFlow of about 1 GB.


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print only the results, as JSON")


def add_output(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where the report goes (default: reports/latest)")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings too")


def add_models(parser: argparse.ArgumentParser) -> None:
    """Add the MODEL... arguments."""
    parser.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a SavedModel, a Keras file, an archive or a folder of models, or a models.config",
    )


def add_targets(parser: argparse.ArgumentParser, default: str) -> None:
    kinds = "releases, exact versions, `newest`, `nightly`, `all`, or variants such as 2.22+keras==3.13.2"
    parser.add_argument("--tf", metavar="LIST", help=f"{kinds} (default: {default})")
    parser.add_argument(
        "--python", action="append", default=[], metavar="PATH", help="an interpreter that has TensorFlow"
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="where the work runs (default: cpu)")


def add_extras(parser: argparse.ArgumentParser) -> None:
    from harness.matrix.extras import Extra  # Here, so that `inspect` does not wait for uv and filelock to load.

    for flag, parse, help_text in (
        ("--with", Extra.parse, "install this beside the runtime: a package, or a project such as `.` (repeatable)"),
        ("--with-no-deps", Extra.parse_alone, "the same without its dependencies, whose pins may exclude the runtime"),
    ):
        parser.add_argument(
            flag, dest="extras", action="append", default=[], type=parse, metavar="REQUIREMENT", help=help_text
        )


def add_imports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        type=module_name,
        metavar="MODULE",
        help="import this before loading a model, for its ops or its Keras layers (repeatable)",
    )


def add_workers(parser: argparse.ArgumentParser, jobs: int | None = JOBS) -> None:
    parser.add_argument("--jobs", type=count, default=jobs, metavar="N", help="workers at a time")
    parser.add_argument(
        "--timeout", type=positive, default=300.0, metavar="SECONDS", help="for each case (default: 300)"
    )


def add_suites(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--suites",
        type=lambda text: Path(text).resolve(),
        default=bundled_suites(),
        metavar="DIR",
        help="a folder of your own cases, in place of the bundled ones",
    )


def add_keyword(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-k", dest="keyword", default="", metavar="EXPR", help="only what matches, as in pytest")


def module_name(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of a module; write one like tensorflow_text")
    return text


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shard; write I/N with I from 1 to N, such as 1/3")
    return int(match[1]), int(match[2])
