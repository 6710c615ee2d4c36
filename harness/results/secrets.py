"""Keeping the credentials of an address out of results and messages, which people share."""

import re

HIDDEN = "****"

# A token often stands in the place of the user's name, and a password may be typed with a slash in it.
_CREDENTIALS = re.compile(r"://(?!git@)([^/:\s]*:\S*|[^/\s]*)@(?=[^/@\s]*/)")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s#`'\")]+")  # That of a signed address is its key.


def without_credentials(text: str) -> str:
    """Return `text` with the user, the password and the query of each address in it hidden."""
    text = _CREDENTIALS.sub(f"://{HIDDEN}@", text)
    return _QUERY.sub(rf"\1?{HIDDEN}", text)
