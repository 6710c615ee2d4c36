"""Tasks that work on a checkout, each behind a nox session. The wheel does not carry them."""
