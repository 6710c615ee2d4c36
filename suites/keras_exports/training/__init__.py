"""The tables of what training is made of: losses, metrics, optimizers, penalties, and models compiled with them."""
