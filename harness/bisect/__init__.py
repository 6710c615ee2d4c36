"""Finding the first commit, release or version of a package at which a case or a benchmark changes. Internal."""
