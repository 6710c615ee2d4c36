"""Writing the models of the grid, each in the runtime that it is named for."""
