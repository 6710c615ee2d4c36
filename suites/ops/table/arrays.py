"""Ops that move, pick, count, sort and reduce the elements of dense tensors."""

import tensorflow as tf

from ..calls import Table
from ..inputs import (
    CUBE,
    EDGE_ROWS,
    EDGES,
    EMPTY,
    FEW_EDGES,
    IMAGE,
    INF,
    LONG_EDGE_ROWS,
    MATRIX,
    SCALAR,
    VECTOR,
    floats,
    given,
    ints,
    longs,
    mixed,
    positive,
)

TABLE = Table()
add = TABLE.add
OTHER = mixed(3, 4, start=9)

# Shapes and copies
add("Identity Snapshot StopGradient PreventGradient DebugGradientIdentity", FEW_EDGES)
add("Shape Size Rank", CUBE)
add("Shape Size", EMPTY, out_type=tf.int64)
add("IdentityN ShapeN", [MATRIX, VECTOR])
add("EnsureShape PlaceholderWithDefault", MATRIX, shape=[None, 4])
add("EnsureShape", MATRIX.only(tf.float32), shape=[5])
add("Reshape", CUBE, [4, -1])
add("Reshape", EMPTY, [2, 0, 2])
add("ExpandDims", MATRIX, -1)
add("Squeeze", mixed(1, 3, 1))
add("Squeeze", mixed(1, 3, 1), axis=[-1])
add("BroadcastTo", mixed(3, 1), [2, 3, 2])
add("BroadcastArgs BroadcastGradientArgs", ints([2, 1, 3]), ints([4, 1]))
add("Fill", [2, 3], SCALAR)
add("Bitcast", FEW_EDGES.only(tf.float32), type=tf.int32)
add("Bitcast", VECTOR, type=tf.uint8)
add("ToBool", SCALAR)
add("ToBool", EMPTY)
add("Range", given(1), given(20), given(3))
add("Range", given(5), given(-4), given(-2))
add("Range", given(3), given(3), given(1))
add("Range", floats(0), floats(1), floats(0.1))
add("Range", floats(1), floats(1.3), floats(0.1))
add("Range", floats(1e6), floats(1e6 + 3), floats(0.1))
add("Range", ints(-(2**31)), ints(2**31 - 1), ints(2**30))
add("Range", longs(0), longs(2**62 + 1), longs(2**61))
add("LinSpace", given(-1), given(2), 7)
add("LinSpace", given(1), given(2), 1)
add("DataFormatDimMap", ints([0, 1, -1, -4]))
add("DataFormatVecPermute", ints([1, 2, 3, 4]))

# Joining, cutting and reordering
add("ConcatV2", [MATRIX, EMPTY, OTHER], 0)
add("ConcatV2", [MATRIX, OTHER], -1)
add("Concat", 1, [MATRIX, OTHER])
add("ConcatOffset", 1, [ints([2, 3]), ints([2, 5])])
add("Pack", [MATRIX, OTHER], axis=-1)
add("Unpack", MATRIX, num=4, axis=1)
add("Split", 1, MATRIX, num_split=2)
add("SplitV", MATRIX, [1, 0, -1], 1, num_split=3)
add("Slice", CUBE, [0, 1, 1], [-1, 2, 2])
add("StridedSlice", CUBE, [0, -1, 9], [2, 0, -9], [1, -1, -2])
add("StridedSlice", CUBE, [0, 0, -1], [0, 0, 0], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2, shrink_axis_mask=4)
add("StridedSlice", MATRIX, [2, 1], [1, 0], [1, 2], begin_mask=2, end_mask=2)
add("StridedSliceGrad", [4, 8], [1, 0], [4, 8], [1, 2], MATRIX)
add("TensorStridedSliceUpdate", MATRIX, [0, 3], [2, 0], [1, -2], mixed(2, 2))
add("Tile", MATRIX, [2, 1])
add("Tile", MATRIX, [0, 2])
add("Transpose ConjugateTranspose", CUBE, [2, 0, 1])
add("Reverse", MATRIX, [False, True])
add("ReverseV2", CUBE, [0, -1])
add("ReverseSequence", MATRIX, longs([0, 4, 2]), seq_dim=1)
add("Roll", MATRIX, [-1, 9], [0, 1])
add("Pad", MATRIX, [[1, 0], [0, 2]])
add("Pad", EMPTY, [[1, 0], [0, 0]])
add("PadV2", MATRIX, [[1, 0], [0, 2]], SCALAR)
for _mode in ("REFLECT", "SYMMETRIC"):
    add("MirrorPad", MATRIX, [[1, 0], [2, 3]], mode=_mode)
    add("MirrorPadGrad", mixed(4, 5), [[1, 0], [1, 1]], mode=_mode)
add("SpaceToDepth", mixed(1, 2, 4, 2), block_size=2)
add("DepthToSpace", mixed(1, 1, 2, 8), block_size=2)
add("SpaceToBatch", IMAGE, [[0, 0], [1, 0]], block_size=2)
add("SpaceToBatchND", IMAGE, [2, 3], [[0, 0], [1, 0]])
add("BatchToSpace", mixed(4, 2, 2, 1), [[0, 1], [1, 0]], block_size=2)
add("BatchToSpaceND", mixed(4, 2, 2, 1), [2, 2], [[0, 1], [1, 0]])
add("InvertPermutation", ints([2, 0, 3, 1]))
add("UnravelIndex", ints([0, 7, 23]), ints([2, 3, 4]))

# Picking and scattering
MASK = given([True, False, True], tf.bool)
add("Select", MASK, MATRIX, OTHER)
add("SelectV2", MASK, mixed(2, 3), SCALAR)
add("Where", EDGE_ROWS)
add("GatherV2", floats([1, 2]), ints([2]), 0)
add("GatherNd", floats([1, 2]), ints([[2]]))
add("Gather", MATRIX, ints([2, 0, 2]))
add("GatherV2", CUBE, ints([[2, 0], [1, 1]]), -1)
add("GatherV2", CUBE, ints([[2, 0], [1, 1]]), 1, batch_dims=1)
add("GatherV2", MATRIX, mixed(0).only(tf.int32), 0)
add("GatherNd", CUBE, ints([[1, 2], [0, 0]]))
add("OneHot", ints([0, 2, -1, 3]), 3, SCALAR, given(0))
add("OneHot", given([[0, 2], [255, 1]], tf.uint8), 3, SCALAR, given(0), axis=0)
add("ScatterNd", ints([[2], [0], [2]]), MATRIX, [4, 4])
add("TensorScatterUpdate", MATRIX, ints([[2, 1], [0, 3]]), mixed(2))
add("TensorScatterAdd TensorScatterSub ScatterNdNonAliasingAdd", MATRIX, ints([[2], [0], [2]]), OTHER)
add("TensorScatterMax TensorScatterMin", MATRIX, ints([[2], [0], [2]]), OTHER)
add("TensorScatterMax TensorScatterMin", mixed(8, 4), ints([[row] for row in range(8)]), EDGE_ROWS)
add("InplaceAdd InplaceSub InplaceUpdate", MATRIX, [2, 0], mixed(2, 4))
add("DynamicPartition", MATRIX, ints([2, 0, 2]), num_partitions=3)
add("DynamicStitch", [[0, 2, 1], [3, 1, 4]], [MATRIX, OTHER])
add("ParallelDynamicStitch", [[0, 2, 1], [3, 5, 4]], [MATRIX, OTHER])

# Reductions
for _rows in (EDGE_ROWS, LONG_EDGE_ROWS):
    add("Sum Mean Max Min ArgMax ArgMin", _rows, 1)
add("Prod EuclideanNorm", EDGE_ROWS, 1)
add("Max Min ArgMax ArgMin", EDGE_ROWS, 0)
add("Sum Mean Prod Max Min EuclideanNorm", CUBE, [0, -1], keep_dims=True)
add("Sum Mean Prod Max Min EuclideanNorm", EMPTY, 0)
add("Sum Mean Max Min EuclideanNorm", positive(3000), 0)
add("Sum Mean EuclideanNorm", positive(600, 2), 0)
add("ArgMax ArgMin", mixed(2, 50), -1, output_type=tf.int32)
add("All Any", CUBE.only(tf.bool), 1)
add("All Any", EMPTY.only(tf.bool), 0)
add("AddN", [MATRIX, OTHER, MATRIX])
add("AddN", [FEW_EDGES] * 9)
add("L2Loss", CUBE)
add("L2Loss", positive(3000))
add("Cumsum", positive(600), 0)
add("Cumsum Cumprod CumulativeLogsumexp", EDGE_ROWS, 1)
add("Cumsum Cumprod CumulativeLogsumexp", MATRIX, 0, exclusive=True, reverse=True)

SEGMENTS = "SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin"
UNSORTED_SEGMENTS = "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin"
add(SEGMENTS, MATRIX, ints([0, 0, 2]))
add(SEGMENTS, EDGE_ROWS, ints([0, 0, 1, 1, 2, 2, 3, 3]))
add(UNSORTED_SEGMENTS, mixed(4, 2), ints([2, -1, 0, 2]), 4)
add(UNSORTED_SEGMENTS, EDGE_ROWS, ints([0, 0, 1, 1, 2, 2, 3, 3]), 4)
ONE_SEGMENT = given([0] * 600, tf.int32, "zeros[600]")
add("SegmentSum SegmentMean", positive(600), ONE_SEGMENT)
add("UnsortedSegmentSum", positive(600), ONE_SEGMENT, 1)
PICKED = (ints([0, 2, 2, 1]), ints([0, 0, 0, 2]))
for _name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
    add(_name, MATRIX, *PICKED)
    add(_name, positive(23, 2), ints(list(range(23))), ints([0] * 23))
    add(f"{_name}WithNumSegments {_name}Grad {_name}GradV2", MATRIX, *PICKED, 4)

# Sorting, searching and counting
add("TopKV2", mixed(2, 50), 5)
add("TopKV2", EDGE_ROWS, 1)
add("TopKV2", EDGE_ROWS, 2)
add("TopKV2", EDGE_ROWS, 4)
add("TopKV2", MATRIX, 0)
add("ApproxTopK", mixed(2, 20).only(tf.float32), k=3)
add("NthElement", mixed(2, 30), 4)
add("NthElement", MATRIX, 1, reverse=True)
add("InTopK", EDGE_ROWS.only(tf.float32), ints([0, 1, 1, 2, 2, 0, 9, 3]), k=1)
add("InTopKV2", EDGE_ROWS.only(tf.float32), ints([0, 1, 1, 2, 2, 0, 9, 3]), 2)
add("LowerBound UpperBound", given([[0, 1, 1, 3, 7]]), given([[1, 0, 2, 9]]))
add("LowerBound UpperBound", floats([[-INF, 0, 0, 1, INF]]), floats([[-0.0, INF, -INF, float("nan")]]))
add("Unique UniqueWithCounts", mixed(30))
add("Unique UniqueWithCounts", EDGES)
add("UniqueV2 UniqueWithCountsV2", given([[1, 2], [0, 3], [1, 2]]), [0])
add("ListDiff", FEW_EDGES, VECTOR)
add("IsotonicRegression", MATRIX)
add("Bincount", ints([1, 1, 0, 5, 3, 9]), 6, VECTOR)
add("Bincount DenseBincount", ints([1, 1, 0, 5, 3, 9]), 6, mixed(0))
add("DenseBincount", ints([[1, 1, 0, 5], [3, 9, 0, 0], [2, 2, 2, 2]]), 4, MATRIX)
add("DenseBincount", ints([[1, 1], [3, 0]]), 4, mixed(0), binary_output=True)
add("Bincount DenseBincount", ints([1, -1]), 3, floats([]))
add("HistogramFixedWidth", mixed(40), given([0, 2]), 4)
add("HistogramFixedWidth", floats([-INF, -1e30, 0, 0.1, 0.3, 0.7, 1, 1e30]), floats([0, 1]), 10)
