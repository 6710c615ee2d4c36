"""Ops that quantize, and those that compute on the result."""

import tensorflow as tf

from ..calls import Table, of
from ..inputs import IMAGE, INF, MATRIX, floats, given, ints, mixed

TABLE = Table()
add = TABLE.add

# With a range of -2 to 1.984375 a step is 1/64, so some of these are halfway between two steps.
LEVELS = given([-INF, -9, -2, -1.5 / 64, -0.5 / 64, -0.0, 0.5 / 64, 1.5 / 64, 2.5 / 64, 0.3, 1.99, 9], name="levels")
FLOAT_LEVELS, FLOATS = LEVELS.only(tf.float32), MATRIX.only(tf.float32)
LOW, HIGH = -2.0, 1.984375
LOWS, HIGHS = floats([-2, -1, 0, 0.5]), floats([2.5, 0, 1, 3])

for _settings in ({}, {"num_bits": 4, "narrow_range": True}):
    add("FakeQuantWithMinMaxArgs", FLOAT_LEVELS, min=LOW, max=HIGH, **_settings)
    add("FakeQuantWithMinMaxVars", FLOAT_LEVELS, LOW, HIGH, **_settings)
    add("FakeQuantWithMinMaxVarsPerChannel", FLOATS, LOWS, HIGHS, **_settings)
add("FakeQuantWithMinMaxArgsGradient", FLOATS, FLOATS, min=LOW, max=HIGH)
add("FakeQuantWithMinMaxVarsGradient", FLOATS, FLOATS, LOW, HIGH)
add("FakeQuantWithMinMaxVarsPerChannelGradient", FLOATS, FLOATS, LOWS, HIGHS)
# Here a step is 1, and zero lies halfway between two steps.
HALFWAY = (floats([-9, -2.75, 0.25, 12.25, 20]), floats(-2.5), floats(12.5))
add("FakeQuantWithMinMaxVars", *HALFWAY, num_bits=4)
add("FakeQuantWithMinMaxVarsGradient", HALFWAY[0], *HALFWAY, num_bits=4)
for _mode in ("HALF_TO_EVEN", "HALF_UP"):
    add(
        "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
        LEVELS,
        given(LOW),
        given(HIGH),
        range_given=True,
        round_mode=_mode,
    )
add("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", MATRIX, given(0), given(0), num_bits=4, narrow_range=True)
add("QuantizeAndDequantizeV3", LEVELS, given(LOW), given(HIGH), 8)
add("QuantizeAndDequantizeV4Grad", MATRIX, MATRIX, given(LOW), given(HIGH))
for _mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
    for _dtype in (tf.quint8, tf.qint8, tf.qint16):
        _quantized = of("QuantizeV2", FLOATS, -3.0, 4.0, T=_dtype, mode=_mode)
        TABLE.add_for("QuantizeV2", _quantized)
        add("Dequantize", of("Bitcast", MATRIX.only(tf.as_dtype(_dtype.name[1:])), type=_dtype), -3.0, 4.0, mode=_mode)


def quantized(values, dtype=tf.quint8):
    return of("Bitcast", values.only(tf.as_dtype(dtype.name.removeprefix("q"))), type=dtype)


BYTES, PIXELS, WIDE = quantized(MATRIX), quantized(IMAGE), quantized(ints([-(2**30), -5, 0, 2**20, 2**29]), tf.qint32)
RANGE = (0.0, 6.0)
WINDOW = {"strides": [1, 2, 2, 1], "padding": "SAME"}
add("QuantizedAdd QuantizedMul", BYTES, BYTES, *RANGE, *RANGE)
add("QuantizedMatMul", BYTES, BYTES, *RANGE, *RANGE, transpose_b=True)
add("QuantizedBiasAdd", BYTES, quantized(mixed(4)), *RANGE, *RANGE, out_type=tf.qint32)
add("QuantizedRelu QuantizedRelu6", BYTES, -0.1, 8.0)
add("QuantizedReshape", BYTES, [2, 6], *RANGE)
add("QuantizedConcat", 0, [BYTES, BYTES], [0.0, 0.0], [6.0, 3.0])
add("QuantizedConv2D", PIXELS, quantized(mixed(2, 2, 2, 2)), *RANGE, *RANGE, **WINDOW)
add("QuantizedAvgPool QuantizedMaxPool", PIXELS, *RANGE, ksize=[1, 2, 2, 1], **WINDOW)
add("QuantizedResizeBilinear", PIXELS, [3, 4], *RANGE)
add("QuantizedInstanceNorm", PIXELS, *RANGE)
CHANNELS = (quantized(ints([40, 200])), *RANGE)
NORM = {"out_type": tf.qint32, "variance_epsilon": 0.5, "scale_after_normalization": True}
add("QuantizedBatchNormWithGlobalNormalization", PIXELS, *RANGE, *CHANNELS * 4, **NORM)
add("QuantizeDownAndShrinkRange", WIDE, -8.0, 8.0, out_type=tf.quint8)
add("RequantizationRange", WIDE, -8.0, 8.0)
add("Requantize", WIDE, -8.0, 8.0, -4.0, 3.0, out_type=tf.quint8)


def limits(prefix="", bits=8):
    return {f"{prefix}quantization_min_val": -(2 ** (bits - 1)), f"{prefix}quantization_max_val": 2 ** (bits - 1) - 1}


SIGNED, SUMS = quantized(MATRIX, tf.qint8), quantized(MATRIX, tf.qint32)
COLUMNS, FILTER = quantized(mixed(4, 2), tf.qint8), quantized(mixed(2, 2, 2, 2), tf.qint8)
SCALE = (0.25, 1)
PRODUCT = {"Tout": tf.qint32, **limits("lhs_"), **limits("rhs_"), **limits("output_", 32)}
HYBRID = {"Tout": tf.float32, **limits("rhs_")}
FEATURES_FIRST = mixed(1, 2, 3, 3)
add("UniformQuantize", floats([-99, -0.375, -0.125, 0.125, 0.375, 99]), *SCALE, Tout=tf.qint8, **limits())
add("UniformDequantize", SIGNED, *SCALE, Tout=tf.float32, **limits())
add("UniformRequantize", SIGNED, *SCALE, 0.5, -2, Tout=tf.qint8, **limits("input_"), **limits("output_"))
add(
    "UniformQuantizedClipByValue",
    SUMS,
    quantized(ints(-3), tf.qint32),
    quantized(ints(5), tf.qint32),
    *SCALE,
    **limits(bits=32),
)
add("UniformQuantizedAdd", SUMS, SUMS, *SCALE * 3, **limits("lhs_", 32), **limits("rhs_", 32), **limits("output_", 32))
add("UniformQuantizedDot", SIGNED, COLUMNS, *SCALE * 3, **PRODUCT)
add("UniformQuantizedDotHybrid", FLOATS, COLUMNS, *SCALE, **HYBRID)
add("UniformQuantizedConvolution", quantized(FEATURES_FIRST, tf.qint8), FILTER, *SCALE * 3, padding="VALID", **PRODUCT)
add("UniformQuantizedConvolutionHybrid", FEATURES_FIRST.only(tf.float32), FILTER, *SCALE, padding="VALID", **HYBRID)
