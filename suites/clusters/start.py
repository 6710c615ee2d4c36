"""`start.py IMPLEMENTATION SECONDS SCRIPT [ARG...]` runs a task's script, and ends it in time whatever happens."""

import runpy
import signal
import sys

if __name__ == "__main__":
    _, implementation, seconds, *sys.argv = sys.argv
    signal.alarm(int(seconds))
    if implementation == "reference":
        import harness.reference

        harness.reference.install()
    else:
        from harness.compat.upstreams import restore_names_for_adanet

        restore_names_for_adanet()
    runpy.run_path(sys.argv[0], run_name="__main__")
