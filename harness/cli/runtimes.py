"""List the runtimes and packages that are kept in the cache, or delete them.

example: tfharness runtimes delete 2.12 outdated
"""

import argparse

from harness.matrix import cache, inventory
from harness.results.errors import BadInputError
from harness.results.status import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "delete"], default="list", help="default: list")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="to delete: runtimes, variants, `tools`, `outdated` or `all`"
    )


def execute(arguments: argparse.Namespace) -> int:
    names = " ".join(arguments.names).replace(",", " ").split()
    if (arguments.action == "delete") != bool(names):
        raise BadInputError("`delete` takes runtimes, `outdated` or `all`, and `list` takes none.")
    if arguments.action == "delete":
        _delete(names)
    else:
        _list()
    return ExitCode.SUCCESS


def _list() -> None:
    entries = inventory.cached()
    if not entries:
        print(f"{cache.root()} holds no runtime.")
    width = max([8, *(len(entry.name) for entry in entries)])
    for entry in entries:
        print(f"{entry.name:{width}} {entry.state.value:9} {entry.size() / 1e6:7,.0f} MB  {entry.folder}")
        if entry.pins:
            print(f"{'':{width}} {' '.join(entry.pins)}")


def _delete(names: list[str]) -> None:
    deleted = inventory.delete(names)
    for entry in deleted:
        print(f"Deleted {entry.folder}")
    if deleted:
        print("uv keeps the same files in its own cache. `uv cache clean` frees their space.")
    else:
        print("Nothing to delete.")
