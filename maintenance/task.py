"""What every task shares: its help, and ending without a traceback."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from harness.cli.output import INTERRUPTED, complain
from harness.matrix.workers import WorkerLostError
from harness.results.errors import CancelledError, HarnessError
from harness.results.status import Status

ROOT = Path(__file__).parents[1]


def run(main: Callable[[argparse.ArgumentParser], int], description: str | None) -> NoReturn:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    try:
        code = main(parser)
    except (CancelledError, KeyboardInterrupt):
        code = INTERRUPTED
    except (HarnessError, WorkerLostError) as error:
        complain(str(error))
        code = Status.named(error.status).exit_code
    raise SystemExit(code)
