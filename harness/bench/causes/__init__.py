"""Where the time moved in a benchmark that is slower or faster, from profiles of both sides."""
