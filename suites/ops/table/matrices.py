"""Linear algebra and Fourier transforms."""

import tensorflow as tf

from ..calls import Table, of
from ..inputs import CUBE, EDGE_ROWS, EMPTY, INF, MATRIX, NAN, SCALAR, VECTOR, given, mixed

TABLE = Table()
add = TABLE.add

DEFINITE = given([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 5]], name="definite")
GENERAL = given([[1, 4, -2], [3, 0.5, 1], [-1, 2, 5]], name="general")
SINGULAR = given([[1, 2], [2, 4]])
RIGHT = mixed(3, 2)

add("MatMul", MATRIX, mixed(4, 2))
add("MatMul", mixed(40, 3), mixed(2, 40), transpose_a=True, transpose_b=True)
add("MatMul", EDGE_ROWS, given([[1], [0], [-1], [1]]))
add("MatMul", EMPTY, EMPTY, transpose_a=True)
add("BatchMatMul", CUBE, CUBE, adj_y=True)
add("BatchMatMulV2", CUBE, mixed(1, 4, 2))
add("BatchMatMulV2", CUBE, MATRIX, adj_x=True)
add("BatchMatMulV3", CUBE.only(tf.int8), mixed(4, 2).only(tf.int8), Tout=tf.int32)
add("BatchMatMulV3", CUBE.only(tf.float32), mixed(4, 2).only(tf.float32), Tout=tf.float32)
add("SparseMatMul", MATRIX, mixed(4, 2), a_is_sparse=True)
add("Einsum", [CUBE, mixed(4, 2)], equation="...j,jk->...k")
add("Einsum", [CUBE, CUBE], equation="bik,bjk->bij")
add("Einsum", [mixed(3, 3)], equation="ii->")
add("Cross", mixed(2, 3), mixed(2, 3, start=8))

add("Diag MatrixDiag", mixed(3))
add("DiagPart", mixed(3, 3))
add("MatrixDiagPart", CUBE)
add("MatrixSetDiag", MATRIX, mixed(3, start=9))
add("MatrixDiagV2 MatrixDiagV3", mixed(2, 3), [0, 1], -1, -1, SCALAR)
add("MatrixDiagPartV2 MatrixDiagPartV3", MATRIX, [-1, 2], SCALAR)
add("MatrixDiagPartV3", MATRIX, [-1, 2], SCALAR, align="LEFT_RIGHT")
add("MatrixSetDiagV2 MatrixSetDiagV3", MATRIX, mixed(2, 3), [-1, 0])
add("MatrixBandPart", CUBE, 1, 0)
add("MatrixBandPart", EDGE_ROWS, -1, 1)

add("Cholesky MatrixSquareRoot MatrixLogarithm SelfAdjointEigV2", DEFINITE)
add("CholeskyGrad", of("Cholesky", DEFINITE), GENERAL)
add("MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu", GENERAL)
add("MatrixInverse MatrixDeterminant LogMatrixDeterminant", SINGULAR)
add("MatrixInverse MatrixDeterminant LogMatrixDeterminant Cholesky", mixed(0, 0))
add("MatrixDeterminant LogMatrixDeterminant", given([[[INF, 1], [1, 1]], [[NAN, 1], [1, 1]], [[0, 0], [0, 0]]]))
add("MatrixInverse", GENERAL, adjoint=True)
add("Qr", MATRIX)
add("Qr", RIGHT, full_matrices=True)
# Outputs that are not asked for hold whatever was in their memory.
TABLE.add_for("Svd", of("Svd", MATRIX, compute_uv=False)[0])
add("Svd", GENERAL)
TABLE.add_for("Eig", of("Eig", GENERAL.only(tf.float32), Tout=tf.complex64, compute_v=False)[0])
TABLE.add_for("Eig", of("Eig", DEFINITE.only(tf.complex128), Tout=tf.complex128, compute_v=False)[0])
add("MatrixSolve MatrixTriangularSolve", GENERAL, RIGHT)
add("MatrixSolve MatrixTriangularSolve", GENERAL, RIGHT, adjoint=True)
add("MatrixSolve", SINGULAR, mixed(2, 1))
add("MatrixTriangularSolve", GENERAL, RIGHT, lower=False)
add("MatrixSolveLs", MATRIX, RIGHT, 0.5)
add("MatrixSolveLs", GENERAL, RIGHT, 0.0, fast=False)
add("BandedTriangularSolve", given([[2, 3, 4], [0, 1, -1]]), RIGHT)
add("TridiagonalSolve", given([[1, 2, 0], [4, 5, 6], [0, -1, 1]]), RIGHT)
add("TridiagonalSolve", given([[1, 2, 0], [4, 5, 6], [0, -1, 1]]), RIGHT, partial_pivoting=False)
add("TridiagonalMatMul", mixed(1, 3), mixed(1, 3, start=3), mixed(1, 3, start=6), RIGHT)

add("FFT IFFT", VECTOR)
add("FFT IFFT", mixed(7))
add("FFT IFFT FFT2D IFFT2D", MATRIX)
add("FFT IFFT", EMPTY)
add("FFT3D IFFT3D", CUBE)
for _real, _complex in ((tf.float32, tf.complex64), (tf.float64, tf.complex128)):
    # Lengths that fit the input, that cut it, and that are odd.
    for _suffix, _lengths in (("", [4]), ("", [3]), ("", [2]), ("2D", [3, 4]), ("2D", [2, 3]), ("3D", [2, 3, 4])):
        add(f"RFFT{_suffix}", CUBE.only(_real), _lengths, Tcomplex=_complex)
        add(f"IRFFT{_suffix}", CUBE.only(_complex), _lengths, Treal=_real)
