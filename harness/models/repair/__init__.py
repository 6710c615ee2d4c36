"""`repair`: a copy of a model that runs on a named runtime, proved against its source."""
