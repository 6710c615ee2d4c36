"""The workaround for each change in an op gives one answer on every release."""

import importlib.util
import math

import numpy as np
import pytest
import tensorflow as tf

from .inputs import INF, NAN

TINY, HUGE = float(np.finfo("float32").tiny), float(np.finfo("float32").max)
LENGTHS = pytest.mark.parametrize("length", [1, 64], ids=["short", "long"])


@LENGTHS
def test_erf_of_a_clipped_input(length, assert_matches):
    x = tf.constant([INF, -1e300, 0.5] * length, tf.float64)
    assert_matches(tf.math.erf(tf.clip_by_value(x, -10, 10)), np.array([1, -1, math.erf(0.5)] * length))


def test_erfinv_in_float64(assert_matches):
    x = tf.constant([0.9999, 0.999999, 0.9999998])
    y = tf.cast(tf.math.erfinv(tf.cast(x, tf.float64)), tf.float32)
    tails = [math.erfc(value) for value in y.numpy().tolist()]
    assert_matches(np.array(tails), 1 - x.numpy().astype(float), rtol=1e-5)


def test_digamma_with_its_own_value_at_zero(assert_matches):
    x = tf.constant([0.0, -0.0, 1.0])
    assert_matches(tf.where(x == 0, NAN, tf.math.digamma(x)), [NAN, NAN, -np.euler_gamma])


def test_betainc_with_its_own_value_outside_the_domain(assert_matches):
    a, b = tf.constant([0.0, 1.0, 1.0]), tf.constant([1.0, 0.0, 1.0])
    assert_matches(tf.where((a > 0) & (b > 0), tf.math.betainc(a, b, 0.25), NAN), [NAN, NAN, 0.25])


@LENGTHS
def test_log_with_subnormals_set_to_zero(length, assert_matches):
    x = tf.constant(np.float32([TINY / 4, -TINY / 4, 1] * length))
    assert_matches(tf.math.log(tf.where(abs(x) < TINY, 0.0, x)), [-INF, -INF, 0] * length)


@LENGTHS
def test_complex_division_by_a_checked_divisor(length, assert_matches):
    y = tf.constant(np.complex64([0, INF, 2j] * length))
    is_regular = tf.math.is_finite(abs(y)) & (abs(y) > 0)
    assert_matches(tf.where(is_regular, 1 / y, tf.complex(NAN, NAN)), np.complex64([NAN, NAN, -0.5j] * length))


@LENGTHS
def test_complex_log_from_magnitude_and_angle(length, assert_matches):
    z = np.complex64([1e-30j, 1e30 + 1e30j] * length)
    assert_matches(tf.complex(tf.math.log(tf.abs(z)), tf.math.angle(z)), np.log(z))


@LENGTHS
def test_complex_exp_in_complex128(length, assert_matches):
    y = tf.cast(tf.exp(tf.cast(np.complex64([100 + 1e-30j] * length), tf.complex128)), tf.complex64)
    assert_matches(tf.math.imag(y), [math.exp(100) * 1e-30] * length)


@LENGTHS
def test_complex_sigmoid_of_a_clipped_real_part(length, assert_matches):
    z = tf.constant([100 + 1j] * length, tf.complex64)
    clipped = tf.complex(tf.minimum(tf.math.real(z), 30.0), tf.math.imag(z))
    assert_matches(tf.sigmoid(clipped), np.complex64([1] * length))


def test_determinant_of_checked_matrices(assert_matches):
    x = tf.constant([[[INF, 1], [1, 1]], [[NAN, 1], [1, 1]], [[2, 1], [1, 2]]])
    is_finite = tf.reduce_all(tf.math.is_finite(x), [-2, -1])
    assert_matches(tf.where(is_finite, tf.linalg.det(x), NAN), [NAN, NAN, 3])


@LENGTHS
def test_integers_rounded_as_floats(length, assert_matches):
    x = tf.constant([7, -3] * length)
    assert_matches(tf.cast(tf.round(tf.cast(x, tf.float64)), tf.int32), [7, -3] * length)


def test_range_in_int64(assert_matches):
    limits = [tf.constant(value, tf.int64) for value in (-(2**31), 2**31 - 1, 2**30)]
    for values in (tf.range(*limits), tf.ragged.range(*limits).values):
        assert_matches(tf.cast(values, tf.int32), [-(2**31), -(2**30), 0, 2**30])


def test_segment_maximum_without_nan(assert_matches):
    x = tf.constant([NAN, 1.0, 2.0, NAN])
    x = tf.where(tf.math.is_nan(x), -INF, x)
    assert_matches(tf.math.segment_max(x, [0, 0, 1, 1]), [1, 2])
    assert_matches(tf.math.unsorted_segment_max(x, [0, 0, 1, 1], 2), [1, 2])


def test_cumulative_logsumexp_of_finite_values(assert_matches):
    x = tf.constant([1.0, INF, INF])
    assert_matches(tf.math.cumulative_logsumexp(tf.minimum(x, HUGE)), [1, HUGE, HUGE])


def test_mean_in_float32(assert_matches):
    x = tf.ones([600, 2], tf.bfloat16)
    assert_matches(tf.reduce_mean(tf.cast(x, tf.float32), 0), [1, 1])


def test_text_folded_without_unicode_tables(assert_matches):
    assert_matches(tf.strings.lower("A\u2c2f"), "a\u2c2f".encode())


def test_code_points_replaced_before_encoding(assert_matches):
    points = tf.constant([97, 0xD800, 0xFFFE, 0xFDD0, 0x110000, -1])
    is_surrogate = (points >= 0xD800) & (points <= 0xDFFF)
    is_noncharacter = (points % 0x10000 >= 0xFFFE) | ((points >= 0xFDD0) & (points <= 0xFDEF))
    is_bad = (points < 0) | (points > 0x10FFFF) | is_surrogate | is_noncharacter
    encoded = tf.strings.unicode_encode(tf.where(is_bad, 0xFFFD, points), "UTF-8")
    assert_matches(encoded, ("a" + "\ufffd" * 5).encode())


def test_blank_text_replaced_before_it_is_parsed(assert_matches):
    assert_matches(tf.strings.to_number(tf.strings.regex_replace([" ", "1.5"], r"^\s+$", "0")), [0, 1.5])


def test_numbers_checked_before_they_are_parsed(assert_matches):
    words = tf.constant(["+7", "-7", "0x1A"])
    is_plain = tf.strings.regex_full_match(words, r"-?\d{1,9}")
    assert_matches(tf.strings.to_number(tf.where(is_plain, words, "0"), tf.int32), [0, -7, 0])


def test_a_named_group_in_the_older_spelling(assert_matches):
    assert_matches(tf.strings.regex_full_match(["a", "b"], "(?P<name>a)"), [True, False])


def test_erfinv_with_its_own_value_outside_the_domain(assert_matches):
    x = tf.constant([1.5, -1.5, 0.0])
    assert_matches(tf.where(abs(x) <= 1, tf.math.erfinv(x), NAN), [NAN, NAN, 0])


def test_bfloat16_compared_with_a_threshold(assert_matches):
    x = tf.constant(np.float32([TINY / 4, 0, -1]).astype(tf.bfloat16.as_numpy_dtype))
    assert_matches(abs(tf.cast(x, tf.float32)) >= TINY, [False, False, True])


def test_bincount_of_values_that_have_a_bin(assert_matches):
    x = tf.SparseTensor([[0, 0], [0, 1]], [1, 5], [1, 2])
    kept = tf.sparse.retain(x, x.values < 2)
    counts = tf.raw_ops.SparseBincount(
        indices=kept.indices, values=kept.values, dense_shape=kept.dense_shape, size=2, weights=[]
    )
    assert_matches(counts, [[0, 1]])


def compiled(function, *arguments):
    return tf.function(function, jit_compile=True, autograph=False)(*map(tf.constant, arguments))


@pytest.mark.parametrize("function", [tf.math.erf, tf.nn.relu6], ids=["Erf", "Relu6"])
def test_nan_replaced_before_a_compiled_op(function, assert_matches):
    assert_matches(compiled(lambda x: function(tf.where(tf.math.is_nan(x), 0.0, x)), [NAN, -0.0] * 32), [0] * 64)


def test_compiled_softmax_of_checked_rows(assert_matches):
    def softmax(x):
        return tf.where(tf.reduce_max(tf.where(tf.math.is_nan(x), INF, x), 1, True) < INF, tf.nn.softmax(x), NAN)

    assert_matches(compiled(softmax, [[1.0, INF], [1.0, NAN], [1.0, 1.0]]), [[NAN, NAN], [NAN, NAN], [0.5, 0.5]])


def test_compiled_digamma_with_its_own_value_at_zero(assert_matches):
    assert_matches(compiled(lambda x: tf.where(x == 0, NAN, tf.math.digamma(x)), [0.0, 1.0]), [NAN, -np.euler_gamma])


def test_compiled_mean_in_int64(assert_matches):
    assert_matches(compiled(lambda x: tf.reduce_mean(tf.cast(x, tf.int64)), [2**31 - 1] * 2), 2**31 - 1)


def test_compiled_resize_of_finite_pixels(assert_matches):
    def resize(x):
        return tf.image.resize(tf.where(tf.math.is_finite(x), x, 0.0), [1, 2])

    assert_matches(compiled(resize, [[[[NAN], [2.0], [4.0], [6.0]]]]), [[[[1], [5]]]])


def test_compiled_search_for_values_without_nan(assert_matches):
    def search(values):
        return tf.searchsorted([0.0, 1.0], tf.where(tf.math.is_nan(values), -INF, values), "right")

    assert_matches(compiled(search, [NAN, 0.5]), [0, 1])


def test_zeta_outside_the_compiled_function(assert_matches):
    assert_matches(tf.math.zeta(np.float64(2), np.float64(1)), math.pi**2 / 6)


def on_builtin_kernels(function, x):
    """Return what a function gives after conversion to LiteRT, on an interpreter that has no delegate."""
    if importlib.util.find_spec("ai_edge_litert"):
        from ai_edge_litert.interpreter import Interpreter, OpResolverType
    else:
        Interpreter, OpResolverType = tf.lite.Interpreter, tf.lite.experimental.OpResolverType
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(x.shape, name="x"))
    interpreter = Interpreter(
        model_content=tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module()).convert(),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    (y,) = interpreter.get_signature_runner()(x=x).values()
    return y


@pytest.mark.layer("litert")
def test_litert_without_xnnpack(assert_matches):
    y = on_builtin_kernels(lambda x: tf.stack([tf.sin(x), tf.math.rsqrt(x), 1 / x]), np.float32([0, 1e10] * 32))
    assert_matches(y[:, :2], [[0, math.sin(1e10)], [INF, 1e-5], [HUGE, 1e-10]])


@pytest.mark.layer("litert")
def test_nan_replaced_before_a_litert_op(assert_matches):
    def model(x):
        x = tf.where(x != x, 0.0, x)
        largest = tf.cast(tf.argmax(x, 1), tf.float32)[:, None]
        return tf.concat([tf.sign(x), tf.nn.relu6(x), tf.math.top_k(x).values, largest, x @ tf.ones([4, 1])], 1)

    assert_matches(on_builtin_kernels(model, np.float32([[NAN, 1, 7, -1]])), [[0, 1, 1, -1, 0, 1, 6, 0, 7, 2, 7]])


@pytest.mark.layer("litert")
def test_nan_replaced_before_litert_tanh(assert_matches):
    assert_matches(on_builtin_kernels(lambda x: tf.tanh(tf.where(x != x, 0.0, x)), np.float32([NAN] * 64)), [0] * 64)


@pytest.mark.layer("litert")
def test_litert_sqrt_of_a_clipped_input(assert_matches):
    y = on_builtin_kernels(lambda x: tf.sqrt(tf.minimum(x, 1e36)), np.float32([INF, HUGE, 4] * 32))
    assert_matches(y, [1e18, 1e18, 2] * 32)
