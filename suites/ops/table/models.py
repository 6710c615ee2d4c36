"""The ops that are also compiled by XLA or converted, which takes a hundred times as long as calling a kernel.

Of their calls, those are recorded that work there on the baseline.
"""

# XLA has its own arithmetic for these. Ops that only move elements, and most gradients, are not compiled.
_XLA = """
    Acos Acosh AddV2 ArgMax Asin Asinh Atan Atan2 Atanh AvgPool BatchMatMulV2 BesselI0e BesselI1e Bucketize Cast
    ClipByValue Conv2D Cos Cosh Cumprod Cumsum DepthwiseConv2dNative Digamma DivNoNan Elu Erf Erfc Erfinv Exp Expm1 FFT
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsGradient FloorDiv FloorMod FusedBatchNormV3
    GatherV2 LeakyRelu Lgamma Log Log1p LogSoftmax LowerBound MatMul Max MaxPool Maximum Mean Ndtri NextAfter OneHot
    Polygamma Pow Range RealDiv Reciprocal Relu Relu6 ResizeBilinear ResizeNearestNeighbor Round Rsqrt Selu Sigmoid Sign
    Sin Sinh Softmax Softplus Softsign Sqrt StatelessRandomNormalV2 StatelessRandomUniformV2 Sum Tan Tanh TopKV2
    UnsortedSegmentMax UnsortedSegmentSum UpperBound Xlog1py Xlogy Zeta
"""
_BOTH_CONVERTERS = """
    Abs AddN AddV2 All Any ArgMax ArgMin Atan2 AvgPool BatchMatMulV2 BatchToSpaceND BiasAdd BroadcastTo Cast Ceil
    ConcatV2 Conv2D Conv2DBackpropInput Conv3D Cos Cumsum DepthToSpace DepthwiseConv2dNative Elu Equal Exp ExpandDims
    FakeQuantWithMinMaxArgs Fill Floor FloorDiv FloorMod GatherNd GatherV2 Greater GreaterEqual IsFinite IsNan LRN
    LeakyRelu Less LessEqual Log LogSoftmax LogicalAnd LogicalNot LogicalOr MatMul Max MaxPool Maximum Mean Min Minimum
    MirrorPad Mul Neg NonMaxSuppressionV4 NotEqual OneHot Pack Pad PadV2 Pow Prod Range RealDiv Reciprocal Relu Relu6
    Reshape ResizeBilinear ResizeNearestNeighbor ReverseSequence ReverseV2 Round Rsqrt ScatterNd SegmentSum Select
    SelectV2 Selu Sigmoid Sign Sin Slice Softmax Softplus SpaceToBatchND SpaceToDepth Split SplitV Sqrt Square
    SquaredDifference Squeeze StridedSlice Sub Sum Tanh TensorScatterUpdate Tile TopKV2 Transpose Unique Unpack Where
    ZerosLike
"""
_ONLY_LITERT = """
    BitwiseXor Bucketize Div Expm1 L2Loss Log1p MatrixDiag MatrixSetDiag NonMaxSuppressionV5 RightShift SparseToDense
    UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
"""
_ONLY_ONNX = """
    Acos Acosh Asin Asinh Atan Atanh AvgPool3D Cosh DivNoNan Erf IsInf MatrixBandPart MatrixDeterminant MaxPool3D
    NonMaxSuppressionV3 ResizeBicubic Rint Roll Sinh Softsign Tan
"""
_ON_INTEGERS = """
    Abs AddV2 ArgMax ArgMin Cast ConcatV2 Cumsum Div Equal FloorDiv FloorMod GatherV2 Greater Less Max Maximum Mean Min
    Minimum Mul Neg OneHot Pow Prod Range RightShift BitwiseXor Sign SquaredDifference StridedSlice Sub Sum TopKV2
"""

OPS_BY_PATH = {
    "xla": set(_XLA.split()),
    "litert": set((_BOTH_CONVERTERS + _ONLY_LITERT).split()),
    "onnx": set((_BOTH_CONVERTERS + _ONLY_ONNX).split()),
}
ALSO_ON_INTEGERS = set(_ON_INTEGERS.split())
