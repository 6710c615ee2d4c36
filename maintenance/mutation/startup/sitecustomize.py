"""Run by each Python that a traced case starts, so that what the child reaches counts for that case."""

import coverage

coverage.process_startup()
