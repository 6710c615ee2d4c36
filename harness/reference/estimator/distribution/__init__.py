"""Where an Estimator runs. Start at `placement`, which is the one object that the training loop is given."""
