"""The ops of neural networks, and their gradients."""

import tensorflow as tf

from ..calls import Table, of
from ..inputs import (
    EDGE_IMAGE,
    EDGE_ROWS,
    EMPTY,
    IMAGE,
    LONG_EDGE_ROWS,
    MATRIX,
    VOLUME,
    floats,
    ints,
    longs,
    mixed,
    positive,
)

TABLE = Table()
add = TABLE.add

add("Softmax LogSoftmax", MATRIX)
add("Softmax LogSoftmax", mixed(1, 37))
add("Softmax LogSoftmax", EDGE_ROWS)
add("Softmax LogSoftmax", EMPTY)
add("SoftmaxCrossEntropyWithLogits", MATRIX, positive(3, 4))
add("SoftmaxCrossEntropyWithLogits", EDGE_ROWS, positive(8, 4))
add("SparseSoftmaxCrossEntropyWithLogits", MATRIX, ints([0, 3, 1]))
add("SparseSoftmaxCrossEntropyWithLogits", LONG_EDGE_ROWS, ints([0, 3, 1, 2, 1, 0, 0, 0]))
add("BiasAdd BiasAddV1", IMAGE, mixed(2))
add("BiasAdd", IMAGE, mixed(4), data_format="NCHW")
add("BiasAddGrad", IMAGE)
add("BiasAddGrad", positive(600, 2))

# Convolutions
ONES, TWOS = [1, 1, 1, 1], [1, 2, 2, 1]
FILTER = mixed(2, 2, 2, 2, start=5)
STRIDED = {"strides": TWOS, "padding": "SAME"}
add("Conv2D DepthwiseConv2dNative Conv", IMAGE, FILTER, **STRIDED)
add("Conv2D DepthwiseConv2dNative", IMAGE, FILTER, strides=ONES, padding="VALID")
add("Conv2D", IMAGE, FILTER, strides=ONES, padding="VALID", dilations=TWOS)
add("Conv2D", IMAGE, FILTER, strides=TWOS, padding="EXPLICIT", explicit_paddings=[0, 0, 1, 0, 0, 2, 0, 0])
add("Conv2D", IMAGE, mixed(2, 2, 1, 2), **STRIDED)
add("Conv2DBackpropInput", [1, 4, 5, 2], FILTER, mixed(1, 2, 3, 2), **STRIDED)
add("Conv2DBackpropFilter", IMAGE, [2, 2, 2, 2], mixed(1, 2, 3, 2), **STRIDED)
add("DepthwiseConv2dNativeBackpropInput", [1, 4, 5, 2], FILTER, mixed(1, 2, 3, 4), **STRIDED)
add("DepthwiseConv2dNativeBackpropFilter", IMAGE, [2, 2, 2, 2], mixed(1, 2, 3, 4), **STRIDED)
PADDINGS = [[0, 0], [1, 1], [1, 0], [0, 0]]
add("FusedPadConv2D", IMAGE, PADDINGS, FILTER, mode="REFLECT", **STRIDED)
add("FusedResizeAndPadConv2D", IMAGE, [2, 10], PADDINGS, FILTER, mode="SYMMETRIC", **STRIDED)
STRIDED_3D = {"strides": [1, 2, 2, 2, 1], "padding": "SAME"}
add("Conv3D", VOLUME, mixed(2, 2, 2, 1, 2), **STRIDED_3D)
add("Conv3DBackpropInputV2", [1, 3, 3, 3, 1], mixed(2, 2, 2, 1, 2), mixed(1, 2, 2, 2, 2), **STRIDED_3D)
add("Conv3DBackpropFilterV2", VOLUME, [2, 2, 2, 1, 2], mixed(1, 2, 2, 2, 2), **STRIDED_3D)
add("Dilation2D", IMAGE, mixed(2, 2, 2), rates=ONES, **STRIDED)
POOLED = mixed(1, 2, 3, 2, start=7)
add("Dilation2DBackpropInput Dilation2DBackpropFilter", IMAGE, positive(2, 2, 2), POOLED, rates=ONES, **STRIDED)
add("ExtractImagePatches", IMAGE, ksizes=TWOS, rates=ONES, **STRIDED)
add("ExtractVolumePatches", VOLUME, ksizes=[1, 2, 1, 2, 1], **STRIDED_3D)

# Pooling
WINDOW = {"ksize": TWOS, **STRIDED}
add("AvgPool MaxPool MaxPoolWithArgmax", IMAGE, **WINDOW)
add("AvgPool MaxPool", IMAGE, ksize=[1, 3, 2, 1], strides=ONES, padding="VALID")
add("AvgPool MaxPool MaxPoolWithArgmax", EDGE_IMAGE, ksize=[1, 1, 2, 1], strides=[1, 1, 2, 1], padding="VALID")
add("MaxPoolV2", IMAGE, TWOS, TWOS, padding="SAME")
add("AvgPoolGrad", [1, 4, 5, 2], POOLED, **WINDOW)
MAXIMA = of("MaxPool", IMAGE, **WINDOW)
add("MaxPoolGrad", IMAGE, MAXIMA, POOLED, **WINDOW)
add("MaxPoolGradV2", IMAGE, MAXIMA, POOLED, TWOS, TWOS, padding="SAME")
add("MaxPoolGradGrad", IMAGE, MAXIMA, IMAGE, **WINDOW)
add("MaxPoolGradGradV2", IMAGE, MAXIMA, IMAGE, TWOS, TWOS, padding="SAME")
add("MaxPoolGradWithArgmax", IMAGE, POOLED, of("MaxPoolWithArgmax", IMAGE, **WINDOW)[1], **WINDOW)
WINDOW_3D = {"ksize": [1, 2, 2, 2, 1], **STRIDED_3D}
add("AvgPool3D MaxPool3D", VOLUME, **WINDOW_3D)
add("AvgPool3DGrad", [1, 3, 3, 3, 1], mixed(1, 2, 2, 2, 1), **WINDOW_3D)
add("MaxPool3DGrad", VOLUME, of("MaxPool3D", VOLUME, **WINDOW_3D), mixed(1, 2, 2, 2, 1), **WINDOW_3D)
add("MaxPool3DGradGrad", VOLUME, of("MaxPool3D", VOLUME, **WINDOW_3D), VOLUME, **WINDOW_3D)
FRACTIONS = {"pooling_ratio": [1, 1.5, 1.5, 1], "deterministic": True, "seed": 1, "seed2": 2}
add("FractionalAvgPool FractionalMaxPool", IMAGE, **FRACTIONS)
add("FractionalAvgPool FractionalMaxPool", IMAGE, pseudo_random=True, overlapping=True, **FRACTIONS)
add("FractionalAvgPoolGrad", [1, 4, 5, 2], POOLED, [0, 2, 4], [0, 2, 3, 5])
FRACTION = of("FractionalMaxPool", IMAGE, **FRACTIONS)
add("FractionalMaxPoolGrad", IMAGE, FRACTION[0], POOLED, FRACTION[1], FRACTION[2])

# Normalization
SCALE, OFFSET, MEAN, VARIANCE = floats([0.5, 2]), floats([1, -1]), floats([0.25, -0.5]), floats([2, 0.5])
BATCH_NORMS = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"
for _settings in ({"is_training": False}, {"is_training": True}, {"exponential_avg_factor": 0.25, "epsilon": 0.5}):
    for _op in BATCH_NORMS.split():  # The later outputs are scratch space for the gradient.
        TABLE.add_for(_op, of(_op, IMAGE, SCALE, OFFSET, MEAN, VARIANCE, **_settings)[:3])
GRADIENT = (mixed(1, 4, 5, 2, start=3), IMAGE, SCALE, MEAN, VARIANCE)
for _op, _more in (("FusedBatchNormGrad", []), ("FusedBatchNormGradV2", []), ("FusedBatchNormGradV3", [MEAN])):
    TABLE.add_for(_op, of(_op, *GRADIENT, *_more, is_training=False)[:3])
DEEP = mixed(1, 1, 2, 8)
add("LRN", DEEP)
add("LRN", DEEP, depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)
add("LRNGrad", mixed(1, 1, 2, 8, start=4), DEEP, of("LRN", DEEP, depth_radius=2), depth_radius=2)

# Recurrent cells, for a batch of 2 with 3 features and 2 units
X, STEPS, STATE, PEEPHOLE = mixed(2, 3), mixed(2, 2, 3), positive(2, 2), positive(2)
GRU = (X, STATE, mixed(5, 4), mixed(5, 2), mixed(4), mixed(2))
add("GRUBlockCell", *GRU)
add("GRUBlockCellGrad", *GRU, STATE, STATE, STATE, STATE)
LSTM = (STATE, STATE, mixed(5, 8), PEEPHOLE, PEEPHOLE, PEEPHOLE, mixed(8))
add("LSTMBlockCell", X, *LSTM)
add("LSTMBlockCell", X, *LSTM, use_peephole=True, cell_clip=0.5, forget_bias=0.0)
add("LSTMBlockCellGrad", X, *LSTM, *[STATE] * 8, use_peephole=True)
add("BlockLSTM BlockLSTMV2", 2, STEPS, *LSTM)
add("BlockLSTMGrad BlockLSTMGradV2", 2, STEPS, *LSTM, *[positive(2, 2, 2)] * 9, use_peephole=True)

# Sequences, candidates and clusters
LOGITS = mixed(5, 2, 4)
add("CTCLoss", LOGITS, [[0, 0], [0, 1], [1, 0]], [1, 1, 2], [5, 3])
add("CTCGreedyDecoder", LOGITS, [5, 3], merge_repeated=True)
add("CTCGreedyDecoder", LOGITS, [5, 3], blank_index=0)
add("CTCBeamSearchDecoder", LOGITS, [5, 3], beam_width=4, top_paths=2)
add("ComputeAccidentalHits", longs([[1, 2], [0, 4]]), longs([4, 1, 3]), num_true=2)
POINTS = mixed(6, 2).only(tf.float32)
add("NearestNeighbors", POINTS, floats([[0, 0.1], [2, 1], [-1, -3]]), 2)
add("KmeansPlusPlusInitialization", POINTS, 3, 7, 1)
add("KMC2ChainInitialization", positive(6).only(tf.float32), 7)
