"""The one supervisor, the processes that it starts, and the jobs that a command runs side by side."""
