"""The words that an input is looked up among, and the untidy strings that show what a graph does with text."""

import contextlib
import itertools
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rstr.xeger import Xeger

from harness.models.graph.dataflow import Flow, Site
from harness.models.savedmodel.file_reads import FileRead
from harness.models.savedmodel.stored import StoredValues
from harness.portability import ops
from harness.portability.protos import attribute, dtype_name

COMMON_WORDS = (b"the", b"cat", b"sat", b"1", b"a short sentence")

_KEYS_FROM_THE_START, _KEYS_SPREAD_OUT = 24, 40
_MOST_KEYS_READ = 2_000_000
_SAMPLES_OF_A_PATTERN = 3
_WORDS_OF_A_LONG_TEXT = 600
_UNKNOWN_WORDS = 24  # Enough to fall in most parts of a table of hash buckets.
_UNTIDY = (
    *("", "{A}", "{Aa} {b}", " {a} ", "{a}!", "{a}, {b}.", "{a}\t{b}\n", "{a}  {b}", "<b>{a}</b><br />{b}", "N/A"),
    *(
        "{a}-{b}'s",
        "{a} 123 4.5",
        "\u00c9cole {a} caf\u00e9 \u6771\u4eac \U0001f600",
        "@{a} #{b} https://a.example/b_c",
    ),
)


def table_keys(lookup: Site, stored: StoredValues, reads: Sequence[FileRead], assets: Path) -> list[int | bytes]:
    """Return the first keys of the table of a lookup, its last, and some between."""
    table = lookup.source(0)
    for fill, slot in table.result.uses() if table else ():
        if slot == 0 and fill.node.op in ops.TABLE_FILLS_FROM_TENSORS:
            if (keys := stored.at(fill, 1, _MOST_KEYS_READ)) is not None:
                return _some_of(keys.ravel().tolist())
        elif slot == 0 and fill.node.op in ops.TABLE_FILLS_FROM_FILE:
            for read in reads:
                is_this_fill = (read.reader.function, read.reader.node.name) == (fill.function_name, fill.node.name)
                if is_this_fill and read.is_asset and (assets / read.path).is_file():
                    return _keys_in_file(assets / read.path, fill, dtype_name(attribute(lookup.node, "Tin").type))
    return []


def _keys_in_file(path: Path, fill: Site, dtype: str) -> list[int | bytes]:
    """A `key_index` of -2 takes the whole line, and -1 its number. Any other is a column."""
    column, delimiter = attribute(fill.node, "key_index").i, attribute(fill.node, "delimiter").s or b"\t"
    with path.open("rb") as file:
        lines = [line.rstrip(b"\r\n") for line in itertools.islice(file, _MOST_KEYS_READ)]
    if column == -1:
        return _some_of(range(len(lines)))
    keys = [line.split(delimiter)[column:][:1] if column >= 0 else [line] for line in lines]
    words = [key[0] for key in keys if key]
    if dtype == "string":
        return _some_of(words)
    return _some_of([int(word) for word in words if re.fullmatch(rb"-?\d{1,18}", word)])


def _some_of(keys: Sequence[int | bytes]) -> list[int | bytes]:
    spread = np.linspace(0, len(keys) - 1, min(len(keys), _KEYS_SPREAD_OUT)).round().astype(int)
    return list(dict.fromkeys([*keys[:_KEYS_FROM_THE_START], *(keys[place] for place in spread)]))


def marker_texts(strings: Flow, stored: StoredValues) -> list[bytes]:
    """Return the strings that an input is compared with or split at, and some that match each of its patterns."""
    texts: list[bytes] = []
    for site, slot in strings.uses():
        op = site.node.op
        if op in ops.EQUALITIES:
            texts += _strings(site, 1 - slot, stored)
        elif op in ops.TEXT_SPLITS and slot == 0:
            texts += [separator.join(COMMON_WORDS[:3]) for separator in _strings(site, 1, stored)]
        elif op in ops.PATTERN_MATCHES | ops.TEXT_TRANSFORMS and slot == 0:
            for pattern in filter(None, [attribute(site.node, "pattern").s, *_strings(site, 1, stored)]):
                for match in _matches(pattern):
                    texts += [match, b"the " + match + b"cat"]
    return list(dict.fromkeys(texts))


def _strings(site: Site, slot: int, stored: StoredValues) -> list[bytes]:
    constant = stored.at(site, slot)
    return [] if constant is None else [text for text in constant.ravel().tolist() if isinstance(text, bytes)]


def _matches(pattern: bytes) -> Iterator[bytes]:
    """Yield strings that match a pattern. One that only RE2 understands, or that repeats a repetition, gives none."""
    if b"[[:" in pattern or re.search(rb"[*+}]\)+[*+{]", pattern):
        return
    sampler = Xeger(random.Random(pattern))
    with contextlib.suppress(re.error, LookupError, ValueError):
        for _ in range(_SAMPLES_OF_A_PATTERN):
            yield sampler.xeger(pattern.decode()).encode()


def untidy_texts(words: Sequence[bytes]) -> list[bytes]:
    """Return strings as people send them, made of a vocabulary's words: in capitals, with markup, empty and long."""
    plain = [word.decode(errors="replace") for word in words if word.isalpha()] or ["the", "cat"]
    first, second = plain[0], plain[-1]
    texts = [template.format(a=first, A=first.upper(), Aa=first.title(), b=second) for template in _UNTIDY]
    texts.append(" ".join(itertools.islice(itertools.cycle(plain), _WORDS_OF_A_LONG_TEXT)))
    texts += [f"unknown{number}" for number in range(_UNKNOWN_WORDS)]
    return [text.encode() for text in texts]
