"""`python -m harness`, the same as `tfharness`."""

from harness.cli.main import main

raise SystemExit(main())
