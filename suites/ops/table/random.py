"""Random ops whose seed is an input. TensorFlow promises the same numbers for it within a major version."""

import tensorflow as tf

from ..calls import DTYPE, Table
from ..inputs import INF, MATRIX, VECTOR, floats, given, ints, longs

TABLE = Table()
add = TABLE.add

SEED = ints([7, -3])
PHILOX = (given([7], tf.uint64), given([1, 2], tf.uint64), 1)

add("StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal", [9], SEED, dtype=DTYPE)
add("StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2", [9], *PHILOX, dtype=DTYPE)
add("StatelessRandomUniformFullInt", [9], SEED, dtype=DTYPE)
add("StatelessRandomUniformFullIntV2", [9], *PHILOX, dtype=DTYPE)
add("StatelessRandomUniformInt", [9], SEED, given(-3), given(100))
add("StatelessRandomUniformIntV2", [9], *PHILOX, given(-3), given(100))
add("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", SEED)
add("StatelessRandomGammaV2", [3, 3], SEED, given([0.5, 1, 20]))
add("StatelessRandomGammaV3", [3, 3], *PHILOX, given([0.5, 1, 20]))
add("StatelessRandomPoisson", [3, 3], SEED, given([0, 2, 50]), dtype=tf.int32)
add("StatelessRandomBinomial", [3, 3], SEED, given([5, 100, 100]), given([0.5, 0.25, 1]), dtype=tf.int32)
add("StatelessParameterizedTruncatedNormal", [3, 2], SEED, given(0), given(1), given([-1, 3]), given([1, 9]))
add("StatelessMultinomial", MATRIX, 5, SEED)
add("StatelessMultinomial", floats([[0, -INF, 0], [1000, 0, 1000]]), 5, SEED)
add("StatelessShuffle", VECTOR, *PHILOX)
add("RandomIndexShuffle", longs([0, 1, 5, 99]), longs([1, 2, 3]), longs(99))
add("SobolSample", 3, 5, 2, dtype=DTYPE)
