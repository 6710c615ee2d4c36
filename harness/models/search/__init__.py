"""Running a tapped copy of a model, to find the requests that reach all of it, and what rounding does to an answer."""
