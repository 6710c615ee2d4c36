"""Record what the ops give: `python -m suites.ops.record PATH...`, with the Python of a runtime.

On the baseline it records every trial. On a later release it records those that no earlier release has a kernel for.
"""

import argparse

import tensorflow as tf

from . import paths, recorded
from .table import CALLS
from .trials import lacks_kernel


def outcomes_to_record(path):
    """Return, for each op, the outcomes of its trials by their names."""
    trials_by_op = {}
    for op in sorted(CALLS):
        earlier = {name for name, old in recorded.read(path, op).items() if old.release < recorded.RELEASE}
        trials_by_op[op] = [trial for trial in paths.candidates(path, op) if trial.name not in earlier]

    outcomes_by_op = {}
    for ops in paths.batches(path, [op for op, trials in trials_by_op.items() if trials]):
        outcomes = paths.run(path, [trial for op in ops for trial in trials_by_op[op]])
        for op in ops:
            for trial in trials_by_op[op]:
                outcome = outcomes[trial]
                if isinstance(outcome, Exception):
                    if path != paths.KERNEL or lacks_kernel(outcome):
                        continue
                    if not isinstance(outcome, tf.errors.OpError):
                        raise SystemExit(f"{trial.name} never reached its kernel. Correct the table.\n{outcome}")
                outcomes_by_op.setdefault(op, {})[trial.name] = outcome
    return outcomes_by_op


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", choices=paths.PATHS)
    chosen = parser.parse_args().paths
    if recorded.RELEASE < recorded.BASELINE:
        parser.error("this release is older than the baseline. Record on TF 2.15 or later.")
    for path in chosen:
        print(recorded.write(path, outcomes_to_record(path)))


if __name__ == "__main__":
    main()
