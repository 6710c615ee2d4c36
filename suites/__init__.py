"""The conformance cases. docs/writing-a-case.md says how to add one."""
