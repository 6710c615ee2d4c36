"""Ops on sparse and ragged tensors, and on sets."""

import tensorflow as tf

from ..calls import DTYPE, Table, of
from ..inputs import MATRIX, SCALAR, floats, given, ints, longs, mixed, positive, text

TABLE = Table()
add = TABLE.add

INDICES = given([[0, 0], [0, 3], [2, 1], [2, 2]], tf.int64, "indices")
OTHER_INDICES = given([[0, 3], [1, 0], [2, 2]], tf.int64, "other_indices")
SHAPE, VALUES = longs([3, 4]), mixed(4)
A = (INDICES, VALUES, SHAPE)
B = (OTHER_INDICES, mixed(3, start=9), SHAPE)
NOTHING = (mixed(0, 2).only(tf.int64), mixed(0), SHAPE)

add("SparseToDense", INDICES, SHAPE, VALUES, SCALAR)
add("SparseToDense", longs([2, 0]), longs([3]), floats([1, 2]), floats(0))
add("SparseReorder", longs([[2, 1], [0, 3], [2, 0], [0, 0]]), VALUES, SHAPE)
add("SparseReshape", INDICES, SHAPE, [2, -1])
add("SparseSlice", *A, [0, 1], [3, 9])
add("SparseSliceGrad", mixed(3), INDICES, [0, 1], [[0, 2], [2, 0], [2, 1]])
add("SparseSplit", 1, *A, num_split=3)
add("SparseConcat", [A[0], B[0]], [A[1], B[1]], [SHAPE, SHAPE], concat_dim=-1)
add("SparseFillEmptyRows", *A, SCALAR)
add("SparseFillEmptyRows", *NOTHING, SCALAR)
add("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad", [0, 1, 3], VALUES)
add("SparseAdd", *A, *B, given(0))
add("SparseAddGrad", mixed(5), INDICES, OTHER_INDICES, [[0, 0], [0, 3], [1, 0], [2, 1], [2, 2]])
add("SparseSparseMaximum SparseSparseMinimum", *A, *B)
add("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", *A, positive(4))
add("SparseTensorDenseAdd", *A, MATRIX)
add("SparseTensorDenseMatMul", *A, mixed(4, 2))
add("SparseTensorDenseMatMul", *A, mixed(2, 3), adjoint_a=True, adjoint_b=True)
add("SparseSoftmax", *A)
REDUCTIONS = "SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse"
add(REDUCTIONS, *A, [1])
add(REDUCTIONS, *A, [-2], keep_dims=True)
add("SerializeSparse SerializeManySparse", *A)
add("DeserializeSparse", of("SerializeSparse", *A), dtype=DTYPE)
add("DeserializeManySparse", of("SerializeManySparse", *A), dtype=DTYPE)
add("EditDistance", *A, *B)
add("EditDistance", *A, *B, normalize=False)

IDS = longs([1, 1, 0, 5])
add("SparseBincount", INDICES, IDS, SHAPE, longs(4), VALUES)
add("RaggedBincount", [0, 2, 2, 4], IDS, longs(4), VALUES)
add("DenseCountSparseOutput", IDS, VALUES, binary_output=False)
add("SparseCountSparseOutput", INDICES, IDS, SHAPE, VALUES, binary_output=False, maxlength=4)
add("RaggedCountSparseOutput", [0, 2, 2, 4], IDS, mixed(0), binary_output=True, minlength=8)

add("SetSize", *A)
for _operation in ("a-b", "b-a", "intersection", "union"):
    add("DenseToDenseSetOperation", MATRIX, mixed(3, 4, start=2), set_operation=_operation)
add("DenseToSparseSetOperation", MATRIX, *A, set_operation="intersection")
add("SparseToSparseSetOperation", *A, *B, set_operation="union")

COLUMNS = ([INDICES, OTHER_INDICES], [IDS, text(["a", "", "\xe9"])], [SHAPE, SHAPE], [text([["x"], ["y"], ["z"]])])
HASHED = {"hashed_output": True, "num_buckets": 1000, "hash_key": 956888297470}
JOINED = {"hashed_output": False, "num_buckets": 0, "hash_key": 0}
add("SparseCross", *COLUMNS, **HASHED, out_type=tf.int64, internal_type=tf.int64)
add(
    "SparseCross",
    [INDICES],
    [IDS.only(tf.string)],
    [SHAPE],
    COLUMNS[3],
    **JOINED,
    out_type=tf.string,
    internal_type=tf.string,
)
add("SparseCrossV2", *COLUMNS, "-")
for _strong in (False, True):
    add("SparseCrossHashed", *COLUMNS, 1000, _strong, [1, 2])

SPLITS = longs([0, 3, 3, 4])
for _settings, _dtype in ((HASHED, tf.int64), (JOINED, tf.string)):
    _types = {"out_values_type": _dtype, "out_row_splits_type": tf.int64}
    add("RaggedCross", [IDS], [SPLITS], [], [], [], COLUMNS[3], input_order="RD", **_settings, **_types)
add("RaggedGather", [SPLITS], VALUES, ints([2, 1, 0, 0]), OUTPUT_RAGGED_RANK=1)
add("RaggedRange", given([0, 5, 2]), given([3, 5, 9]), given([1, 1, 3]))
add("RaggedRange", floats([0, 1]), floats([1, -1]), floats([0.1, -0.3]))
add("RaggedRange", ints([-(2**31)]), ints([2**31 - 1]), ints([2**30]))
add("RaggedTensorToSparse", [SPLITS], VALUES)
add("RaggedTensorToTensor", longs(-1), VALUES, SCALAR, [SPLITS], row_partition_types=["ROW_SPLITS"])
add("RaggedTensorToTensor", longs([4, 2]), VALUES, SCALAR, [SPLITS], row_partition_types=["ROW_SPLITS"])
add("RaggedFillEmptyRows", [0, 0, 0, 2], VALUES, 4, SCALAR)
ROWS = of("RaggedTensorToVariant", [SPLITS], VALUES, batched_input=True)
TABLE.add_for(
    "RaggedTensorToVariant RaggedTensorFromVariant",
    of("RaggedTensorFromVariant", ROWS, input_ragged_rank=0, output_ragged_rank=1, Tvalues=DTYPE),
)
add("RaggedTensorToVariantGradient", ROWS, SPLITS, [4], Tvalues=DTYPE)

# Matrices in compressed rows are variants, which are compared as dense ones.
CSR = of("SparseTensorToCSRSparseMatrix", *A)
DEFINITE = of("DenseToCSRSparseMatrix", given([[4, 1], [1, 3]]), [[0, 0], [0, 1], [1, 0], [1, 1]])
for _matrix in (
    CSR,
    DEFINITE,
    of("SparseMatrixTranspose", CSR, type=DTYPE, conjugate=True),
    of("SparseMatrixSparseMatMul", CSR, CSR, type=DTYPE, transpose_b=True),
    of("SparseMatrixSparseCholesky", DEFINITE, [1, 0], type=DTYPE),
):
    TABLE.add_for(_matrix.op, of("CSRSparseMatrixToDense", _matrix, type=DTYPE))
add("CSRSparseMatrixToDense CSRSparseMatrixToSparseTensor", CSR, type=DTYPE)
add("CSRSparseMatrixComponents", CSR, 0, type=DTYPE)
add("SparseMatrixNNZ", CSR)
add("SparseMatrixOrderingAMD", DEFINITE)
add("SparseMatrixMatMul", CSR, mixed(4, 2))
