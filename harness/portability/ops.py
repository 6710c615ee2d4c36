"""The families of TensorFlow's ops. A test checks each name against the op registries in the snapshots."""

import re


def _family(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Functions.
CALLS = _family("PartitionedCall StatefulPartitionedCall")
"""Call one function with all their inputs."""
BRANCHES = _family("If StatelessIf Case StatelessCase")
"""Call the function that their first input chooses, with their other inputs."""
LOOPS = _family("While StatelessWhile")
"""Call a function again and again on its own results."""
PYTHON_CALLS = _family("PyFunc PyFuncStateless EagerPyFunc")
"""Call back into the Python program that built the graph."""

# TensorFlow 1's control flow. Each op has a variant for reference variables.
V1_ENTERS = _family("Enter RefEnter")
"""Take a value into a loop."""
V1_EXITS = _family("Exit RefExit")
"""Take a value out of a loop."""
V1_SWITCHES = _family("Switch RefSwitch")
"""Send a value into one of two branches."""
V1_MERGES = _family("Merge RefMerge")
"""Give the value of whichever branch ran."""
V1_NEXT_ITERATIONS = _family("NextIteration RefNextIteration")
"""Take a value back to the start of a loop, and so close its cycle."""
V1_BLOCK_STARTS = V1_ENTERS | V1_SWITCHES
"""Begin a loop or a branch. The nodes after them may not run at all."""
V1_BLOCK_ENDS = V1_EXITS | V1_MERGES
"""End a loop or a branch."""
V1_TENSOR_ARRAY_FLOWS = _family("TensorArrayV3 TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3")
"""Give the scalar that stands for a `TensorArray`, whatever that holds."""

# Ops that pass values on.
COPIES = _family("Identity IdentityN StopGradient PreventGradient PlaceholderWithDefault EnsureShape")
"""Give each input unchanged, as the output of the same number."""
FORWARD_FIRST_INPUT = (COPIES - {"IdentityN"}) | V1_BLOCK_STARTS | {"ReadVariableOp"}
"""Give the value of their first input, from every output."""
REARRANGE_FIRST_INPUT = _family("Gather GatherNd GatherV2 Reshape Tile")
"""Give elements of their first input. The others are indices or sizes."""
KEEP_VALUES = (
    COPIES
    | FORWARD_FIRST_INPUT
    | REARRANGE_FIRST_INPUT
    | V1_MERGES
    | _family(
        """Cast ConcatV2 ExpandDims Pack Pad RaggedTensorToTensor Select SelectV2 Slice SparseFillEmptyRows
        SparseReshape SparseToDense Split SplitV Squeeze StaticRegexReplace StridedSlice StringLower StringSplit
        StringSplitV2 StringStrip StringUpper RegexReplace
        TensorArrayReadV3 TensorArrayScatterV3 TensorListFromTensor TensorListGetItem
        Transpose Unique Unpack"""
    )
)
"""Change values so little that a use of an output says what the inputs should be."""
COMPUTE_NOTHING = COPIES | CALLS | {"Const", "NoOp"}
"""Only hold or pass on values, so that two graphs may differ in them and do the same."""
SHAPE_QUERIES = _family("Shape ShapeN Size Rank")
"""Give the shape of their input, or a number made from it."""
IGNORE_VALUES = SHAPE_QUERIES | {"ZerosLike", "OnesLike"}
"""Read only the shape of their input."""

# Variables, tables and inputs.
VARIABLES = _family("VarHandleOp VariableV2 Variable")
"""Hold a variable: a resource, or one of TensorFlow 1's references."""
GIVE_A_REFERENCE = _family("Variable VariableV2 Assign AssignAdd AssignSub ScatterAdd ScatterUpdate")
"""Give a reference variable itself, and not its value."""
ASSIGNMENTS = _family("Assign AssignAdd AssignSub AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
"""Set all the elements of the variable that is their first input."""
ROW_GATHERS = _family("Gather GatherV2 ResourceGather")
"""Pick from their first input along one axis, by their second."""
ND_GATHERS = _family("GatherNd ResourceGatherNd")
"""Pick from their first input along several axes, by their second."""
STATIC_TABLES = _family("HashTable HashTableV2")
"""Hold a table that must be filled once before it is read."""
TABLE_LOOKUPS = _family("LookupTableFind LookupTableFindV2")
"""Look their second input up in a table."""
TABLE_EDITS = _family("LookupTableInsert LookupTableInsertV2 LookupTableRemoveV2")
"""Change some entries of a table."""
TABLE_FILLS_FROM_TENSORS = _family("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2")
"""Fill a table. Their second input is its keys."""
TABLE_FILLS_FROM_FILE = _family("InitializeTableFromTextFile InitializeTableFromTextFileV2")
"""Fill a table from the vocabulary file that their second input names."""
TABLE_FILLS = TABLE_FILLS_FROM_TENSORS | TABLE_FILLS_FROM_FILE | {"InitializeTableFromDataset"}
"""Fill a table from any source."""
ITERATORS = _family("Iterator IteratorV2")
"""Hold an iterator that `MakeIterator` must start."""
EXAMPLE_PARSERS = _family("ParseExample ParseExampleV2 ParseSingleExample")
"""Parse their first input as `tf.Example`s."""
SEQUENCE_PARSERS = _family("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample")
"""Parse their first input as `tf.SequenceExample`s."""

# Files.
FILE_READS = _family(
    """ReadFile TextLineDataset CSVDataset CSVDatasetV2 TFRecordDataset TFRecordDatasetV2 FixedLengthRecordDataset
    FixedLengthRecordDatasetV2"""
)
"""Read the files that their first input names."""
FILE_WRITES = _family(
    """WriteFile Save SaveV2 SaveSlices MergeV2Checkpoints CreateSummaryFileWriter CreateSummaryDbWriter
    DatasetToTFRecord ExperimentalDatasetToTFRecord SaveDataset SaveDatasetV2 SnapshotDataset SnapshotDatasetV2
    CacheDataset CacheDatasetV2 DistributedSave DebugIdentity DebugIdentityV2 DebugIdentityV3 DebugNanCount
    DebugNumericSummary"""
)
"""May write files."""

# Arithmetic.
INTEGER_DIVISIONS = _family("Div FloorDiv FloorMod Mod TruncateDiv TruncateMod")
"""Fail if their second input is an integer zero."""
INTEGER_ARITHMETIC = INTEGER_DIVISIONS | _family(
    """Abs Add AddN AddV2 BitwiseAnd BitwiseOr BitwiseXor ClipByValue Invert Maximum Minimum Mul Neg Relu Sign Square
    SquaredDifference Sub"""
)
"""Compute element by element, on integers too."""
REDUCTIONS = _family("Cumsum Max Mean Min Prod Sum")
"""Combine the elements of their first input along the axes that their second gives."""
SUMS_AND_PRODUCTS = _family(
    """Add AddV2 AddN BiasAdd Sub Neg Mul RealDiv Sum Mean Cumsum MatMul BatchMatMulV2 Einsum Conv2D Conv3D
    DepthwiseConv2dNative Reshape"""
)
"""Do no more than add and multiply, so that their largest term bounds their rounding error."""
COMMUTATIVE = _family("Add AddV2 Mul Maximum Minimum SquaredDifference Equal NotEqual")
"""Give the same result for their two inputs in either order."""
TAKE_ANY_VALUE = CALLS | _family(
    """AsString Cast Equal Greater GreaterEqual Identity IdentityN Less LessEqual NoOp NotEqual Pack Select SelectV2
    Shape Size ZerosLike"""
)
"""Take no input as a size or an index."""
TAKE_ANY_FIRST_INPUT = _family(
    "ArgMax ArgMin ExpandDims GatherV2 Pad Reshape Slice Squeeze StridedSlice Tile Transpose Unpack"
)
"""Take sizes, axes or indices, but not as their first input."""
SIZE_INPUTS = {
    **dict.fromkeys(_family("Range LinSpace TensorListReserve TensorArrayV3") | V1_ENTERS, None),
    **dict.fromkeys(_family("Fill RandomUniform RandomStandardNormal StatelessRandomUniformV2 Empty"), (0,)),
    **dict.fromkeys(_family("Tile BroadcastTo Pad PadV2 MirrorPad OneHot Multinomial DecodePaddedRaw"), (1,)),
    **dict.fromkeys(_family("ResizeBilinear ResizeBicubic ResizeArea ResizeNearestNeighbor"), (1,)),
    **dict.fromkeys(_family("SegmentSum SegmentMean SegmentMax Bincount DenseBincount SparseToDense"), (1,)),
    **dict.fromkeys(_family("UnsortedSegmentSum UnsortedSegmentMax ScatterNd SparseSegmentSum"), (2,)),
    "RaggedRange": None,
}
"""The inputs that say how much an op allocates, or how long it runs. None stands for all."""
MIX_FEATURES = _family("MatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv2D Conv3D DepthwiseConv2dNative")
"""Sum the products of values and weights, as a layer does."""
ROUND_FLOATS = (
    (SUMS_AND_PRODUCTS - {"Neg", "Reshape"})
    | MIX_FEATURES
    | _family(
        """Acos Asin Atan2 Atanh Cholesky Conv2DBackpropInput Cos Div DivNoNan Erf Exp Expm1 FusedBatchNormV3 Log Log1p
    LogSoftmax MatrixDeterminant MatrixInverse MatrixSolve Pow Prod Reciprocal Rsqrt Sigmoid Sin Softmax Softplus Sqrt
    Square SquaredDifference Tan Tanh"""
    )
)
"""Give a float that is rounded, so that another kernel or an equal formula may give its neighbour."""

# Decisions.
ORDER_COMPARISONS = _family("Greater GreaterEqual Less LessEqual")
"""Say which of their two inputs is larger."""
EQUALITIES = _family("Equal NotEqual")
"""Say whether their two inputs are equal."""
EXTREMES = _family("Maximum Minimum")
"""Give the larger or the smaller of their two inputs, and so clip one at the other."""
SELECTS = _family("Select SelectV2")
"""Give their second input where the first is true, and else their third."""
FLOAT_TESTS = _family("IsNan IsInf IsFinite")
"""Say whether a float is no ordinary number."""
SORTED_SEARCHES = _family("LowerBound UpperBound")
"""Give the place of their second input among the sorted values of their first."""
PATTERN_MATCHES = _family("RegexFullMatch StaticRegexFullMatch")
"""Say whether a string matches a pattern."""
TEXT_TRANSFORMS = _family("RegexReplace StaticRegexReplace StringLower StringUpper StringStrip")
"""Tidy a string, and leave a tidy one as it is."""
RIVALS = (
    _family("Add AddV2 Sub Mul RealDiv DivNoNan FloorDiv FloorMod"),
    _family("Relu Relu6 LeakyRelu Elu Selu Softplus Sigmoid Tanh"),
    _family("Abs Square Sqrt Rsqrt Log Log1p Exp Expm1 Floor Ceil Round"),
    _family("Sum Mean Max Min ArgMax ArgMin"),
    _family("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN"),
    _family("LogicalAnd LogicalOr"),
    _family("All Any"),
    EQUALITIES,
    EXTREMES,
    FLOAT_TESTS,
    SORTED_SEARCHES,
)
"""Families of ops that take the same inputs and compute something else, but for `Add`, which is the older `AddV2`."""
TEXT_SPLITS = _family("StringSplit StringSplitV2")
"""Cut strings into words, at the separator that is their second input."""

# These two families are large and grow with each release, so they are known by their names.
_RANDOM = re.compile(
    "Random|Rng|Multinomial|TruncatedNormal|StatefulUniform|StatefulStandardNormal|CandidateSampler"
    "|SampleDistorted|Fractional(Avg|Max)Pool|Shuffle.*Dataset|Timestamp"
)
_VARIABLE_WRITE = re.compile(
    "Assign|Rng|(Resource)?((Sparse)?Apply|Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)|StridedSliceAssign|CountUpTo)"
)


def is_random(op: str) -> bool:
    """Return whether an op draws random numbers, or reads the clock.

    A stateless random op counts too, since its seed may come from a variable, as in Keras 3.
    """
    return bool(_RANDOM.search(op))


def writes_variable(op: str) -> bool:
    """Return whether an op changes the variable that is its first input."""
    return bool(_VARIABLE_WRITE.match(op))
