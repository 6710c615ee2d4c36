"""Families of Keras's layers, by class name."""

MERGES = ("Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract")
CONVOLUTIONAL_LSTMS = ("ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D")
RECURRENT = ("Bidirectional", "GRU", "LSTM", "RNN", "SimpleRNN", *CONVOLUTIONAL_LSTMS)
ATTENTION = ("AdditiveAttention", "Attention", "MultiHeadAttention")
LOOKUPS = ("IntegerLookup", "StringLookup", "TextVectorization")
OP_LAYERS = ("SlicingOpLambda", "TFOpLambda", "TensorFlowOpLayer")

USE_A_MASK = (*RECURRENT, *ATTENTION, "GlobalAveragePooling1D", "GroupNormalization", "Softmax")
"""The layers whose answers depend on a mask."""

PASS_A_MASK = (
    *MERGES,
    *RECURRENT,
    *ATTENTION,
    *("Activation", "ELU", "LeakyReLU", "PReLU", "ReLU", "Softmax", "ThresholdedReLU"),
    *("ActivityRegularization", "AlphaDropout", "Dropout", "GaussianDropout", "GaussianNoise", "SpatialDropout1D"),
    *("BatchNormalization", "GroupNormalization", "LayerNormalization", "UnitNormalization"),
    *("Dense", "InputLayer", "Masking", "TimeDistributed"),
)
"""The layers of Keras 2 that hand a mask on."""

_OF_EITHER_KERAS = (
    "Activation ActivityRegularization AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
    "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D Add AdditiveAttention AlphaDropout Attention "
    "AugMix AutoContrast Average AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization "
    "BatchNormalizationV1 Bidirectional CategoryEncoding CenterCrop Concatenate "
    "ContrastLimitedAdaptiveHistogramEqualization Conv1D Conv1DTranspose Conv2D Conv2DTranspose Conv3D "
    "Conv3DTranspose ConvLSTM1D ConvLSTM2D ConvLSTM3D Cropping1D Cropping2D Cropping3D CutMix Dense DenseFeatures "
    "DepthwiseConv1D DepthwiseConv2D Discretization Dot Dropout ELU EinsumDense Embedding Equalization Flatten "
    "FlaxLayer Functional GRU GRUCell GaussianDropout GaussianNoise GlobalAveragePooling1D GlobalAveragePooling2D "
    "GlobalAveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D GroupNormalization "
    "GroupQueryAttention GroupedQueryAttention HashedCrossing Hashing Identity InputLayer IntegerLookup JaxLayer LSTM "
    "LSTMCell Lambda LayerNormalization LeakyReLU LocallyConnected1D LocallyConnected2D Masking MaxNumBoundingBoxes "
    "MaxPooling1D MaxPooling2D MaxPooling3D Maximum MelSpectrogram Minimum MixUp Model Mosaic MultiHeadAttention "
    "Multiply Normalization PReLU Permute Pipeline RMSNormalization RNN RandAugment RandomBrightness "
    "RandomColorDegeneration RandomColorJitter RandomContrast RandomCrop RandomElasticTransform RandomErasing "
    "RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight RandomHue RandomInvert RandomPerspective "
    "RandomPosterization RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth "
    "RandomZoom ReLU RepeatVector Rescaling Reshape Resizing ReversibleEmbedding STFTSpectrogram SeparableConv1D "
    "SeparableConv2D Sequential SimpleRNN SimpleRNNCell SlicingOpLambda Softmax Solarization SpatialDropout1D "
    "SpatialDropout2D SpatialDropout3D SpectralNormalization StackedRNNCells StringLookup Subtract "
    "SyncBatchNormalization TFOpLambda TFSMLayer TensorFlowOpLayer TernaryDense TextVectorization ThresholdedReLU "
    "TimeDistributed TorchModuleWrapper UnitNormalization UpSampling1D UpSampling2D UpSampling3D ZeroPadding1D "
    "ZeroPadding2D ZeroPadding3D "
)
KNOWN = frozenset(_OF_EITHER_KERAS.split())
"""The classes of layers and models that Keras 2 or Keras 3 has. Any other is the user's."""
