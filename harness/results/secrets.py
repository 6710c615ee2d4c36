"""Keeping credentials, in an address or in a variant's variable, out of results and messages, which people share."""

import re

HIDDEN = "****"

# A token often stands in the place of the user's name, and a password may be typed with a slash in it.
_CREDENTIALS = re.compile(r"://(?!git@)([^/:\s]*:\S*|[^/\s]*)@(?=[^/@\s]*/)")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s#`'\")]+")  # That of a signed address is its key.
# A value ends at the next change of the variant, at the next part of a side, or at the end of the word.
_VARIABLE_OF_A_VARIANT = re.compile(
    r"\+([A-Z_][A-Z0-9_]*)=(?!=)(\S+?)(?=\+[A-Za-z_][\w.-]*==?[^=\s]|,(?:tf|git|impl|python):|['\"`]?(?:\s|$))"
)
_SECRET_NAME = re.compile(r"TOKEN(?!IZER)|SECRET|PASS|PWD|CREDENTIAL|AUTH|KEY|COOKIE|SESSION|SIGNATURE|(^|_)(PAT|PIN)$")
_SETTING_NAME = re.compile(r"(TF|XLA|KERAS|OMP|KMP|MKL|ONEDNN|DNNL|CUDA)_")
_SHORT_WORD = re.compile(r"[A-Za-z_-]{1,16}\d{0,2}|[\d.-]{1,10}")


def shown_value(name: str, value: str) -> str:
    """Return the value of an environment variable if it is plainly a setting, and otherwise HIDDEN.

    A secret may have any name, so an unknown variable shows only a number or a short word.
    """
    if _SECRET_NAME.search(name) or "://" in value:
        return HIDDEN
    if _SETTING_NAME.match(name) or _SHORT_WORD.fullmatch(value):
        return value
    return HIDDEN


def without_credentials(text: str) -> str:
    """Return `text` with the user, the password and the query of each address hidden, and each variant's secrets."""
    text = _VARIABLE_OF_A_VARIANT.sub(lambda match: f"+{match[1]}={shown_value(match[1], match[2])}", text)
    text = _CREDENTIALS.sub(f"://{HIDDEN}@", text)
    return _QUERY.sub(rf"\1?{HIDDEN}", text)
