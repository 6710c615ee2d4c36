"""Ops that read, write and hash text and protos."""

import base64
import gzip
import zlib

import tensorflow as tf

from ..calls import DTYPE, Table, of
from ..inputs import EDGES, FEW_EDGES, MATRIX, UNTIDY, VECTOR, WORDS, floats, given, ints, longs, mixed, text

TABLE = Table()
add = TABLE.add

add("StringLower StringUpper StringStrip StringLength EncodeBase64 SdcaFprint", WORDS)
add("StringLower StringUpper", WORDS, encoding="utf-8")
add("StringLength", WORDS, unit="UTF8_CHAR")
add("EncodeBase64", WORDS, pad=True)
add("DecodeBase64", text([base64.urlsafe_b64encode(word) for word in UNTIDY], "untidy_base64"))
for _word in ("YQ", "YQ=", "+/+/", "Y Q", "Y"):
    add("DecodeBase64", text(_word))
for _unit in ("BYTE", "UTF8_CHAR"):
    add("Substr", WORDS, 0, 3, unit=_unit)
    add("Substr", text(["h\xe9llo", "abc"]), [-2, 3], [-1, 9], unit=_unit)
add("Substr", text("abc"), 4, 1)
add("StringJoin", [WORDS, text("x")], separator="-")
add("ReduceJoin", MATRIX.only(tf.string), [1, 0], separator=",")
add("ReduceJoin", mixed(0, 2).only(tf.string), 0, keep_dims=True)
add("UnsortedSegmentJoin", text(["a", "b", ""]), [2, 0, 2], 3, separator="-")
for _separator in ("", " ", ", "):
    add("StringSplit StringSplitV2", WORDS, _separator)
add("StringSplit", WORDS, ",", skip_empty=False)
add("StringSplitV2", WORDS, ",", maxsplit=1)
add("StringSplitV2", WORDS, "", maxsplit=1)
PADS = {"separator": "|", "left_pad": "<", "right_pad": ">", "ngram_widths": [1, 3]}
for _width in (-1, 0, 1):
    add(
        "StringNGrams", text(["a", "b", "", "d"]), [0, 3, 3, 4], pad_width=_width, preserve_short_sequences=True, **PADS
    )
for _pattern in (r"\w+", r"\pL+", r"(?i)stra\x{1e9e}e|\s*", r".*", r"[[:punct:]]|\b", r"\p{Lu}", r"(?<n>a)", "(a"):
    add("RegexFullMatch", WORDS, _pattern)
    add("RegexReplace", WORDS, _pattern, r"<\0>")
add("RegexReplace", WORDS, "(l+)(o)", r"\2\1", replace_global=False)
add("StaticRegexFullMatch", WORDS, pattern=r"\PN*a.*")
add("StaticRegexReplace", WORDS, pattern=r"\s+|^", rewrite="_")
add("ShardedFilename", "part", 3, 12)
add("ShardedFilespec", "part", 12)

add("StringToHashBucket StringToHashBucketFast", WORDS, num_buckets=2**40)
add("StringToHashBucketStrong", WORDS, num_buckets=2**40, key=[1, 2])
add("Fingerprint", MATRIX, "farmhash64")

for _errors in ("replace", "ignore", "strict"):
    add("UnicodeDecode UnicodeDecodeWithOffsets", WORDS, input_encoding="UTF-8", errors=_errors)
    add(
        "UnicodeEncode",
        ints([97, 0, 0xD800, 0xFFFE, 0x1F600, 0x110000, -1]),
        [0, 2, 7],
        output_encoding="UTF-8",
        errors=_errors,
    )
add("UnicodeDecode", WORDS, input_encoding="UTF-8", replace_control_characters=True, replacement_char=63)
for _encoding in ("UTF-16-BE", "UTF-32-BE"):
    add("UnicodeTranscode", WORDS, input_encoding="UTF-8", output_encoding=_encoding)
for _encoding in ("ISO-8859-1", "windows-1252", "Shift_JIS", "GB18030", "UTF-16"):
    add(
        "UnicodeTranscode",
        text([b"caf\xe9", b"\x80\x93\xfa", b"\xa6\xd9"]),
        input_encoding=_encoding,
        output_encoding="UTF-8",
    )
add("UnicodeScript", ints([0, 65, 0xE9, 0x301, 0x3A3, 0x416, 0x5D0, 0x3042, 0x65E5, 0x1F600, 0xD800, 0x110000, -1]))
# One letter from each of Unicode 11 to 17.
add("UnicodeScript", ints([0x10D00, 0x10FE0, 0x10E80, 0x10570, 0x11F00, 0x2EBF0, 0x10D50, 0x10940]))

add("AsString", EDGES)
add("AsString", floats([0.1, 1 / 3, 1e-7, 123456789, -0.0]), shortest=True)
add("AsString", FEW_EDGES, scientific=True, precision=2)
add("AsString", VECTOR, width=7, fill="0")
add("AsString", given([0.5, 1.5, 2.5, -0.125], tf.float64), precision=0)
add("StringFormat", [FEW_EDGES], summarize=-1)
add("StringFormat", [mixed(3, 9), VECTOR], template="{} and {}", placeholder="{}", summarize=1)
add("StringFormat", [floats([0.1, 1 / 3, 1e-7, 123456789])], summarize=-1)
# One bad number fails the whole op, so each has a call of its own.
for _number in (
    *("0", "-0", "+7", " 7", "7 ", "\t7\n", "007", "-7", "1.5", ".5", "5.", "1e3", "1E-3", "1e", "1e400", "1e-400"),
    *("1e39", "1e-46", "0x1A", "-0x1p3", "0x", "inf", "-Infinity", "nan", "-NaN", "nan(1)", "", " ", "1,5", "1_0"),
    *("1f", "--1", "+-1", "- 1", "2147483648", "4294967296", "9223372036854775808", "0." + "1" * 40, "0" * 40 + "1"),
    "7\0",
):
    add("StringToNumber", text(_number), out_type=DTYPE)

DEFAULTS = [ints([-1]), floats([0.5]), text(["none"])]
for _line in (
    "1,2.5,a",
    ",,",
    ' 1 , 2 ," a,""b"" "',
    "1,inf,a\r",
    "1,1e50,\xe9",
    "1,0x10,a",
    "1,2",
    '1,2,a"b',
    "1.0,2,a",
    "+1,+2,a",
):
    add("DecodeCSV", text([_line]), DEFAULTS)
add(
    "DecodeCSV",
    text(['NA;x;NA;"a']),
    DEFAULTS,
    field_delim=";",
    use_quote_delim=False,
    na_value="NA",
    select_cols=[0, 2, 3],
)
BYTES = text([bytes(range(48, 64)), bytes(range(64, 80))], "bytes")
for _little in (True, False):
    add("DecodeRaw", BYTES, out_type=DTYPE, little_endian=_little)
    add("DecodePaddedRaw", text([b"abc", b"0123456789"]), 8, out_type=DTYPE, little_endian=_little)
add("DecodeCompressed", text(zlib.compress(b"abc" * 9), "deflated"), compression_type="ZLIB")
add("DecodeCompressed", text(gzip.compress(b"abc" * 9, mtime=0), "gzipped"), compression_type="GZIP")
add("SerializeTensor", VECTOR)
add("ParseTensor", of("SerializeTensor", FEW_EDGES), out_type=DTYPE)


def features(**values):
    """Return a Feature for each list of values."""
    kinds = {float: "float_list", int: "int64_list", bytes: "bytes_list"}
    return {name: tf.train.Feature(**{kinds[type(items[0])]: {"value": items}}) for name, items in values.items()}


FULL = features(f=[0.5, float("inf")], i=[-1, 2**62], s=[b"", b"\xff"])
SERIALIZED = tf.train.Example(features={"feature": FULL}).SerializeToString()
EXAMPLES = text([SERIALIZED, b"", SERIALIZED + SERIALIZED], "examples")
NO_TEXT = text([])
DENSE = {"dense_shapes": [[2]], "sparse_types": [tf.int64]}
RAGGED = {"num_sparse": 1, "ragged_value_types": [tf.string], "ragged_split_types": [tf.int64]}
add("ParseExample", EXAMPLES, NO_TEXT, ["i"], ["f"], [floats([7, 8])], **DENSE)
add("ParseExampleV2", EXAMPLES, NO_TEXT, ["i"], ["f"], ["s"], [floats([7, 8])], **DENSE, **RAGGED)
add(
    "ParseExampleV2",
    EXAMPLES,
    NO_TEXT,
    ["i"],
    ["f"],
    ["s"],
    [floats(7)],
    **DENSE | {"dense_shapes": [[None]]},
    **RAGGED,
)
add("ParseExampleV2", EXAMPLES, NO_TEXT, ["f"], ["i"], ["s"], [floats([7, 8])], **DENSE, **RAGGED)
add("ParseExampleV2", text([SERIALIZED[:-3]], "cut"), NO_TEXT, ["i"], ["f"], ["s"], [floats([7, 8])], **DENSE, **RAGGED)
add(
    "ParseSingleExample",
    text(SERIALIZED, "example"),
    [floats([7, 8])],
    num_sparse=1,
    sparse_keys=["i"],
    dense_keys=["f"],
    **DENSE,
)
SEQUENCE = tf.train.SequenceExample(
    context={"feature": FULL},
    feature_lists={"feature_list": {"steps": tf.train.FeatureList(feature=[FULL["i"], FULL["i"]])}},
).SerializeToString()
SEQUENCES = text([SEQUENCE, SEQUENCE], "sequences")
STEPS = {"context_dense_shapes": [[2]], "feature_list_dense_types": [tf.int64], "feature_list_dense_shapes": [[2]]}
add(
    "ParseSingleSequenceExample",
    text(SEQUENCE, "sequence"),
    NO_TEXT,
    [],
    ["f"],
    [],
    ["steps"],
    [floats([7, 8])],
    "",
    **STEPS,
)
add(
    "ParseSequenceExample",
    *(SEQUENCES, NO_TEXT, [floats([7, 8])]),
    feature_list_dense_missing_assumed_empty=[],
    context_sparse_keys=[],
    context_dense_keys=["f"],
    feature_list_sparse_keys=[],
    feature_list_dense_keys=["steps"],
    Ncontext_dense=1,
    Nfeature_list_dense=1,
    **STEPS,
)
add(
    "ParseSequenceExampleV2",
    *(SEQUENCES, NO_TEXT, NO_TEXT, ["f"], NO_TEXT, NO_TEXT, ["steps"], NO_TEXT, [False], [floats([7, 8])]),
    Nfeature_list_dense=1,
    **STEPS,
)
for _list in ('"floatList": {"value": [0.1, "NaN"]}', '"int64_list": {"value": ["1", 2]}', '"other": 1'):
    add("DecodeJSONExample", text('{"features": {"feature": {"a": {' + _list + "}}}}"))
DIMENSION = {"message_type": "tensorflow.TensorShapeProto.Dim", "field_names": ["size", "name"]}
add("EncodeProto", ints([[1, 1], [1, 0]]), [longs([[-1], [300]]), text([["a"], [""]])], **DIMENSION)
add(
    "DecodeProtoV2",
    text([b"\x08\x03\x12\x01a", b"", b"\x08\x01\x08\x02"]),
    output_types=[tf.int64, tf.string],
    **DIMENSION,
)
