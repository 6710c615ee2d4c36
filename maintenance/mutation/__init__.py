"""Proof that the suites can fail: seeded faults in the reference, and its branch coverage."""
