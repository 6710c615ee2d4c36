import tensorflow as tf
from gated import Gate


def test_a_call(benchmark):
    assert benchmark(Gate(), tf.ones([64, 128])).shape == (64, 64)
