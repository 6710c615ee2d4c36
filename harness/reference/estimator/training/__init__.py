"""The loops that run a graph in a session (training, evaluation and prediction), and the hooks around them."""
