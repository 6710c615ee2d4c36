"""Ops that work on each element by itself."""

import tensorflow as tf

from ..calls import Table
from ..inputs import DIVISORS, EDGES, EMPTY, EXPONENTS, FEW_EDGES, INF, MATRIX, NAN, SHIFTS, Input, given, mixed

TABLE = Table()
add, elementwise = TABLE.add, TABLE.elementwise

elementwise("Abs Neg Sign Ceil Floor Rint Round Square Sqrt Rsqrt Reciprocal Inv IsFinite IsInf IsNan", EDGES)
elementwise("Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh", EDGES)
elementwise("Erf Erfc Erfinv Ndtri Lgamma Digamma Dawsn Expint FresnelCos FresnelSin Spence", EDGES)
elementwise("BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselY0 BesselY1", EDGES)
elementwise("BesselK0 BesselK0e BesselK1 BesselK1e", EDGES)
elementwise("Sigmoid Relu Relu6 LeakyRelu Elu Selu Softplus Softsign", EDGES)
elementwise("Erfinv Ndtri", given([1e-7, 0.9999, 0.99999, 0.999999, 0.9999998, -0.9999998], name="tails"))
elementwise("LeakyRelu", EDGES, alpha=1.5)
elementwise("LeakyRelu", EDGES, alpha=-0.5)
elementwise("Invert PopulationCount Conj OnesLike ZerosLike", EDGES)
elementwise("LogicalNot", EDGES.only(tf.bool))
elementwise("Real Imag Angle ComplexAbs", EDGES.only(tf.complex64))
elementwise("Real Imag Angle ComplexAbs", Input("wide_edges", EDGES.make, tf.complex128), Tout=tf.float64)
elementwise("Bucketize", EDGES, boundaries=[-1.0, 0.0, 0.1, 1.0, 1.0, 100.0])

elementwise("Add AddV2 Sub Mul MulNoNan SquaredDifference Maximum Minimum", FEW_EDGES, FEW_EDGES)
elementwise("Div RealDiv DivNoNan FloorDiv TruncateDiv Mod FloorMod TruncateMod", FEW_EDGES, DIVISORS)
elementwise("Pow", FEW_EDGES, EXPONENTS)
elementwise("Atan2 Xdivy Xlogy Xlog1py NextAfter", FEW_EDGES, FEW_EDGES)
elementwise("Equal NotEqual Less LessEqual Greater GreaterEqual", FEW_EDGES, FEW_EDGES)
elementwise("BitwiseAnd BitwiseOr BitwiseXor", FEW_EDGES, FEW_EDGES)
elementwise("LeftShift RightShift", FEW_EDGES, SHIFTS)
elementwise("LogicalAnd LogicalOr", FEW_EDGES.only(tf.bool), FEW_EDGES.only(tf.bool))
elementwise("Complex", FEW_EDGES.only(tf.float32), FEW_EDGES.only(tf.float32))

SHAPE_PARAMETERS = given([0, 0.001, 0.5, 1, 2, 3, 7.25, 100, -1, -2.5, INF, NAN], name="parameters")
elementwise("Igamma Igammac IgammaGradA RandomGammaGrad Zeta Polygamma", SHAPE_PARAMETERS, SHAPE_PARAMETERS)
BETA_PARAMETERS = given([0, 0.5, 3, 100, NAN])
elementwise("Betainc", BETA_PARAMETERS, BETA_PARAMETERS, given([0, 0.25, 0.875, 1, 2]))

# These take no scalar for a vector, so they get whole tensors.
for _ops in (
    "InvGrad ReciprocalGrad RsqrtGrad SqrtGrad SigmoidGrad TanhGrad ApproximateEqual",
    "EluGrad SeluGrad ReluGrad Relu6Grad LeakyReluGrad SoftplusGrad SoftsignGrad",
):
    add(_ops, mixed(37), mixed(37, start=3))
    add(_ops, FEW_EDGES, FEW_EDGES)
add("ApproximateEqual", MATRIX, mixed(3, 4, start=10), tolerance=0.3)
add("ClipByValue", EDGES, given(1), given(7))
add("ClipByValue", MATRIX, mixed(3, 4, start=10), given(100))

add("AddV2 Sub Mul Maximum Minimum SquaredDifference Less Equal", mixed(2, 1, 3), mixed(2, 1, start=4))
add("AddV2 Mul RealDiv Pow Equal", EMPTY, mixed(4))
add("Abs Exp Tanh Relu", EMPTY)
add("Equal NotEqual", mixed(2), mixed(3), incompatible_shape_error=False)
add("Div FloorDiv FloorMod Mod", given([1, 7]), given([0, 0]))
add("Div FloorDiv FloorMod Mod Pow", mixed(6), given(-1))
add("FloorDiv FloorMod TruncateMod", given([1, 0.3, -0.7, 6], tf.float32), given(0.1, tf.float32))

IN_EVERY_RANGE = given([0, 0.5, 0.999, 1, 1.5, 2.5, 100.75, 127], name="in_range")
for _dtype in (tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.bool):
    add("Cast", EDGES, DstT=_dtype)
for _dtype in (tf.int8, tf.uint8, tf.int32, tf.int64, tf.uint64):
    add("Cast", IN_EVERY_RANGE, DstT=_dtype)
    add("Cast", EDGES.only(tf.int64), DstT=_dtype)
add("Cast", mixed(23), DstT=tf.int32)
for _dtype in (tf.float16, tf.bfloat16):
    add("Cast", given([1 + 2**-8, 1 + 3 * 2**-8, 0.1, 65519, 65520], tf.float32), DstT=_dtype, Truncate=True)
