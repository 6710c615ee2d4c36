"""What every task shares: its help, and ending without a traceback."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from harness.cli.output import complain
from harness.results.errors import CancelledError, HarnessError
from harness.results.status import ExitCode

ROOT = Path(__file__).parents[1]


def run(main: Callable[[argparse.ArgumentParser], int], description: str | None) -> NoReturn:
    """Call `main` with a parser to fill, and exit with the code that it returns."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    try:
        code = main(parser)
    except (CancelledError, KeyboardInterrupt):
        code = ExitCode.INTERRUPTED
    except HarnessError as error:
        complain(str(error))
        code = error.status.exit_code
    raise SystemExit(code)
