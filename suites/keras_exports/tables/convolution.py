"""Convolution and pooling, over one, two and three axes."""

from ..entry import layer, numbers, variants_of
from .inputs import GRIDS

_FIRST = {"data_format": "channels_first"}
_STRIDED = {"strides": 2, "padding": "same"}
_DILATED = {"dilation_rate": 2, "padding": "same"}
_KERNEL = {"filters": 2, "kernel_size": 2}

# A convolution or a local pooling with channels first is left out: a CPU runs it only with oneDNN.
ENTRIES = []
for rank, grid in GRIDS.items():
    ENTRIES += [
        *layer(f"Conv{rank}D", grid, _STRIDED, _DILATED, {"activation": "relu", "use_bias": False}, **_KERNEL),
        *layer(f"Conv{rank}DTranspose", grid[:, :2], _STRIDED, {"strides": 2, "output_padding": 1}, **_KERNEL),
        *layer(f"MaxPooling{rank}D", grid, dict(pool_size=3, **_STRIDED)),
        *layer(f"AveragePooling{rank}D", grid, dict(pool_size=3, **_STRIDED), pool_size=2),
        *layer(f"GlobalMaxPooling{rank}D", grid, dict(keepdims=True, **_FIRST)),
        *layer(f"GlobalAveragePooling{rank}D", grid, dict(keepdims=True, **_FIRST)),
        *layer(f"AdaptiveAveragePooling{rank}D", grid, added=True, output_size=2),
        *layer(f"AdaptiveMaxPooling{rank}D", grid, added=True, output_size=2),
    ]
for rank in (1, 2):
    grid = GRIDS[rank]
    ENTRIES += [
        *layer(f"DepthwiseConv{rank}D", grid, _STRIDED, _DILATED, {"depth_multiplier": 2}, kernel_size=2),
        *layer(f"SeparableConv{rank}D", grid, _STRIDED, _DILATED, {"depth_multiplier": 2}, **_KERNEL),
        *layer(f"LocallyConnected{rank}D", grid, **_KERNEL),
        *variants_of(f"Conv{rank}D", grid, {"groups": 2}, **_KERNEL),
        *variants_of(
            f"Conv{rank}DTranspose",
            grid[:, :2],
            dict(kernel_size=3, output_padding=0, **_STRIDED),
            dict(kernel_size=3, output_padding=1, **_STRIDED),
            dict(output_padding=1, **_STRIDED),
            {"strides": 3},
            **_KERNEL,
        ),
    ]

ENTRIES += [
    *variants_of("Conv1D", GRIDS[1], {"padding": "causal"}, {"padding": "causal", "dilation_rate": 2}, **_KERNEL),
    *variants_of("Conv1D", numbers(1, 2, 4, 2), {}, on="two_batch_axes", **_KERNEL),
    *variants_of("Conv2D", GRIDS[2], {"kernel_size": (3, 1), "strides": (1, 2)}, {"padding": "SAME"}, **_KERNEL),
    *variants_of("Conv2DTranspose", GRIDS[2], {"dilation_rate": 2}, **_KERNEL),
    *variants_of("SeparableConv1D", GRIDS[1], {"padding": "causal"}, **_KERNEL),
    *variants_of("MaxPooling2D", GRIDS[2], {"pool_size": (3, 1), "strides": (1, 2)}),
    *variants_of("AveragePooling1D", GRIDS[1], {}, on="no_pool_size"),
    *variants_of("AveragePooling2D", GRIDS[2], {}, on="no_pool_size"),
    *variants_of("AveragePooling3D", GRIDS[3], {}, on="no_pool_size"),
]
