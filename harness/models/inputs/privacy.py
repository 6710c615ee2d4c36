"""Keeping the text of a user's real request out of results, which people share."""

import re

from harness.models.inputs.examples import features_in
from harness.models.inputs.request import Request, strings_in
from harness.results.secrets import HIDDEN

_SHORTEST_HIDDEN = 3  # A shorter text says little, and is part of most sentences.
_WORD = re.compile(rf"\w{{{_SHORTEST_HIDDEN},}}")


def without_text_of(request: Request, error: str) -> str:
    """Return an error of TensorFlow's with each string of `request` hidden, and each word of one.

    A model may split a string, and then the error quotes a part.
    """
    texts = set()
    for value in request.values():
        for string in strings_in(value):
            in_features = [text for feature in features_in(string) for text in feature.bytes_list.value]
            texts |= {text.decode(errors="replace").strip() for text in in_features or [string]}
    for text in sorted(texts, key=len, reverse=True):
        if len(text) >= _SHORTEST_HIDDEN:
            error = error.replace(text, HIDDEN)
    words = {word.lower() for text in texts for word in _WORD.findall(text)}
    return _WORD.sub(lambda word: HIDDEN if word[0].lower() in words else word[0], error)
