"""The ops and the inputs that the sweep leaves out, and why. No rule here may cover an op that computes a tensor."""

import tensorflow as tf

from .trials import cpu_kernels

UNDEFINED = {
    "Cholesky": "A matrix that is not positive definite has no defined factor.",
    "Cast": "A float that is NaN, infinite or outside the range of the integer dtype has no defined result.",
    "Div FloorDiv TruncateDiv Mod FloorMod TruncateMod": "The lowest integer over -1 overflows, which may trap.",
    "LeftShift RightShift": "A shift that is negative, or as wide as the dtype, is left to the implementation.",
    "TensorScatterUpdate ParallelDynamicStitch": "Updates at the same index are applied in no defined order.",
    "Conv2D": "For an empty batch oneDNN returns the input's shape, so the result depends on the processor.",
    "DecodeGif DecodeImage": "On TF 2.12, the transparent pixels of a GIF's first frame are never written.",
    "TopKV2": "With sorted=False the order is not defined.",
    "Svd Eig": "With compute_uv=False or compute_v=False, the outputs for the vectors are never written.",
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": "The reserve spaces are private to the kernels.",
    "EncodePng EncodeJpeg EncodeJpegVariableQuality": "The bytes are the encoder's choice, so the picture is compared.",
}
"""For ops that are swept, the inputs or the outputs that are not, since they have no one right result."""

_NAMES_BY_REASON = {
    "It ends the process.": "Abort",
    "It is there for TensorFlow's own tests and jokes.": "ConstructionFails Fact KernelLabel",
    "It waits for other requests, and so has state though it is not marked so.": """
        Batch BatchFunction Unbatch UnbatchGrad
    """,
    "It has state in a TensorFlow 1 array, though it is not marked so.": "TensorArrayConcatV2",
    "It calls Python, which a SavedModel cannot hold.": "PyFuncStateless",
    "Its answer depends on files, on the clock or on where memory lies.": """
        CheckPinned GenerateVocabRemapping GetDeadline ImmutableConst MatchingFiles
    """,
    "It works on a dataset.": "ComputeBatchSize GetElementAtIndex GetOptions WindowOp",
    "A debugger or a calibration run adds it to a graph.": """
        Copy CopyHost CustomAggregator DebugIdentity DebugNanCount DebugNumericSummary DebugNumericSummaryV2
    """,
    "TensorFlow adds it as it rewrites a graph or a gradient, and its own value means nothing.": """
        FakeParam HostConst SymbolicGradient TfLiteSubgraphExecute
    """,
    "It only wraps tensors, with metadata that a private API writes.": """
        CompositeTensorVariantFromComponents CompositeTensorVariantToComponents
    """,
    "It trains by updating its inputs' state, and no serving signature has it.": "SdcaOptimizer SdcaOptimizerV2",
    "Its answer holds a PNG file, whose bytes are the encoder's choice.": "ImageSummary",
    "`tf.raw_ops` does not offer it on every release.": "AudioMicrofrontend StochasticCastToInt",
    "Only oneDNN can run it, so the result would depend on the processor.": """
        QuantizedConcatV2 QuantizedConv2DAndRelu QuantizedConv2DAndReluAndRequantize QuantizedConv2DAndRequantize
        QuantizedConv2DPerChannel QuantizedConv2DWithBias QuantizedConv2DWithBiasAndRelu
        QuantizedConv2DWithBiasAndReluAndRequantize QuantizedConv2DWithBiasAndRequantize
        QuantizedConv2DWithBiasSignedSumAndReluAndRequantize QuantizedConv2DWithBiasSumAndRelu
        QuantizedConv2DWithBiasSumAndReluAndRequantize QuantizedDepthwiseConv2D QuantizedDepthwiseConv2DWithBias
        QuantizedDepthwiseConv2DWithBiasAndRelu QuantizedDepthwiseConv2DWithBiasAndReluAndRequantize
        QuantizedMatMulWithBias QuantizedMatMulWithBiasAndDequantize QuantizedMatMulWithBiasAndRelu
        QuantizedMatMulWithBiasAndReluAndRequantize QuantizedMatMulWithBiasAndRequantize
        RequantizationRangePerChannel RequantizePerChannel
    """,
    "It is an instruction of the XLA compiler, for which TensorFlow has no public API.": """
        XlaBroadcastHelper XlaCallModule XlaConv XlaConvV2 XlaDot XlaDotV2 XlaDynamicSlice XlaDynamicUpdateSlice
        XlaEinsum XlaGather XlaKeyValueSort XlaLaunchV2 XlaOptimizationBarrier XlaPad XlaReduce XlaReducePrecision
        XlaReduceWindow XlaReplicaId XlaRngBitGenerator XlaScatter XlaSelectAndScatter XlaSelfAdjointEig XlaSharding
        XlaSort XlaSpmdShardToFullShape XlaSvd XlaVariadicReduce XlaVariadicReduceV2 XlaVariadicSort
    """,
}
BY_NAME = {name: reason for reason, names in _NAMES_BY_REASON.items() for name in names.split()}


def reason_to_leave_out(op):
    """Return why the op with this definition needs no entry in the table, or None if it does need one."""
    arguments = [*op.input_arg, *op.output_arg]
    if op.name.startswith("_"):
        return "It is internal: TensorFlow adds it to a graph after loading."
    if op.is_stateful:
        return "It is stateful."
    if any(argument.is_ref or argument.type == tf.resource.as_datatype_enum for argument in arguments):
        return "It reads or writes state through a reference or a handle."
    if op.name not in cpu_kernels():
        return "It has no kernel for a CPU."
    if op.HasField("deprecation"):
        return "It is deprecated, and no graph that these releases write may hold it."
    if "Dataset" in op.name:
        return "It works on a dataset."
    return BY_NAME.get(op.name)
