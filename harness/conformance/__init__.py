"""Running the suites: the supervisor, its workers, recordings and expectations. Internal."""
