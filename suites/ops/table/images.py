"""Ops on images, boxes and sound."""

from pathlib import Path

import tensorflow as tf

from ..calls import Table, of
from ..inputs import EDGE_IMAGE, IMAGE, NAN, floats, given, ints, mixed, positive, text

TABLE = Table()
add = TABLE.add


IMAGES = Path(__file__).parents[1] / "images"


def stored(name):
    return text((IMAGES / name).read_bytes(), name)


GREY = mixed(1, 4, 5, 1)
FLOAT_GREY = GREY.only(tf.float32)
for _settings in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
    add("ResizeBilinear ResizeBicubic ResizeNearestNeighbor", GREY, [3, 8], **_settings)
    add("ResizeBilinearGrad ResizeBicubicGrad", mixed(1, 3, 8, 1).only(tf.float32), GREY, **_settings)
    add("ResizeNearestNeighborGrad", GREY, [3, 8], **_settings)
add("ResizeBilinear", mixed(1, 2, 2, 3), [3, 3], half_pixel_centers=True)
add("ResizeBilinear ResizeNearestNeighbor ResizeArea", EDGE_IMAGE.only(tf.float32), [8, 2])
add("ResizeArea", GREY, [3, 2])
add("ResizeArea", GREY, [3, 8], align_corners=True)
add("ScaleAndTranslate", GREY, [3, 4], [0.75, 0.8], [0.5, 0.0], antialias=False)
for _kernel in ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"):
    add("ScaleAndTranslate", FLOAT_GREY, [3, 4], [0.75, 0.8], [0.0, 0.0], kernel_type=_kernel)
add("ScaleAndTranslateGrad", mixed(1, 3, 4, 1), GREY, [0.75, 0.8], [0.5, 0.0])

TURN = floats([[0.875, -0.5, 1.25, 0.5, 0.875, -1.0625, 0, 0]])
add("ImageProjectiveTransformV2", GREY, TURN, [4, 5], interpolation="BILINEAR")
for _fill in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
    add("ImageProjectiveTransformV3", GREY, TURN, [4, 5], 9.0, interpolation="NEAREST", fill_mode=_fill)
add("ImageProjectiveTransformV3", GREY, TURN, [4, 5], 9.0, interpolation="BILINEAR")
CROPS = floats([[0, 0, 1, 1], [0.875, 0.75, 0.125, -0.25]])
for _method in ("bilinear", "nearest"):
    add("CropAndResize", GREY, CROPS, [0, 0], [2, 3], method=_method, extrapolation_value=9.0)
add("CropAndResizeGradImage", mixed(2, 2, 3, 1).only(tf.float32), CROPS, [0, 0], [1, 4, 5, 1], T=tf.float32)
add("CropAndResizeGradBoxes", mixed(2, 2, 3, 1).only(tf.float32), GREY, CROPS, [0, 0])
add("ExtractGlimpse ExtractGlimpseV2", FLOAT_GREY, [3, 3], floats([[0.5, -0.5]]), uniform_noise=False, noise="zero")

COLOURS = given([[[[0, 0, 0], [1, 1, 1], [1, 0, 0]], [[0.25, 0.5, 0.75], [0.5, 0.5, 0.25], [1, 0, 0.125]]]], name="rgb")
add("RGBToHSV HSVToRGB", COLOURS)
for _amount in (-0.25, 0.0, 0.75):
    add("AdjustHue", COLOURS, _amount)
for _factor in (0.0, 2.5):
    add("AdjustSaturation AdjustContrastv2", COLOURS, _factor)

# Two boxes are the same, one is flipped and one has no area.
CORNERS = [[0, 0, 1, 1], [0, 0.125, 1, 1.125], [0, 0, 1, 1], [1, 3, 0, 2], [0, 2, 1, 2.5], [5, 5, 5, 5]]
BOXES, SCORES = given(CORNERS, name="boxes"), given([0.75, 0.875, 0.75, 0.5, 0.5, 0.125])
add("NonMaxSuppression", BOXES.only(tf.float32), SCORES.only(tf.float32), 5)
add("NonMaxSuppressionV2", BOXES, SCORES, 5, 0.5)
add("NonMaxSuppressionV3", BOXES, SCORES, 5, 0.5, 0.125)
add("NonMaxSuppressionV3", BOXES, given([0.75, NAN, 0.75, 0.5, 0.5, 0.25]), 5, 0.0, 0.0)
add("NonMaxSuppressionV4", BOXES, SCORES, 6, 0.5, 0.25, pad_to_max_output_size=True)
add("NonMaxSuppressionV5", BOXES, SCORES, 5, given(0.5), given(0.125), given(0.5))
add("NonMaxSuppressionWithOverlaps", positive(6, 6).only(tf.float32), SCORES.only(tf.float32), 5, 0.5, 0.0)
BATCH_OF_BOXES = given([[[box] for box in CORNERS]], tf.float32, "boxes")
for _clip in (True, False):
    add(
        "CombinedNonMaxSuppression",
        BATCH_OF_BOXES,
        positive(1, 6, 2).only(tf.float32),
        3,
        5,
        0.5,
        0.1,
        clip_boxes=_clip,
    )
FRAME = floats([[[0.25, 0.25, 1, 0.75]]])
add("DrawBoundingBoxes", GREY, FRAME)
add("DrawBoundingBoxesV2", GREY, FRAME, floats([[9, 8, 7, 1]]))
add("StatelessSampleDistortedBoundingBox", ints([40, 50, 3]), FRAME, 0.5, [1, 2])

for _name in ("colour.png", "palette.png", "alpha.png", "deep.png", "grey.jpg", "colour.jpg"):
    for _channels in (0, 1, 3):
        add("DecodePng" if _name.endswith("png") else "DecodeJpeg", stored(_name), channels=_channels)
add("DecodePng", stored("deep.png"), dtype=tf.uint16)
add("DecodePng", stored("colour.png"), channels=4, dtype=tf.uint16)
add("DecodeJpeg", stored("progressive.jpg"))
add("DecodeJpeg", stored("cmyk.jpg"))
for _settings in ({"ratio": 2}, {"fancy_upscaling": False}, {"dct_method": "INTEGER_ACCURATE"}):
    add("DecodeJpeg", stored("colour.jpg"), **_settings)
add("DecodeAndCropJpeg", stored("colour.jpg"), [1, 2, 4, 5])
add("ReadFile", text(str(IMAGES / "colour.webp"), "path"))
add("ExtractJpegShape", stored("colour.jpg"))
add("DecodeGif DecodeImage", stored("moving.gif"))
add("DecodeImage", stored("moving.gif"), expand_animations=False)
add("DecodeBmp DecodeImage", stored("colour.bmp"))
add("DecodeWebP", stored("colour.webp"))
add("DecodeJxl", stored("colour.jxl"))
for _name in ("alpha.png", "colour.jpg"):
    add("DecodeImage", stored(_name), channels=3, dtype=tf.float32)
add("DecodeImage DecodePng DecodeJpeg DecodeGif DecodeBmp", text(b"no image"))

# The bytes of a file are the encoder's own choice, so what is compared is the picture in it.
PICTURE = of("DecodePng", stored("colour.png"))
TABLE.add_for("EncodePng", of("DecodePng", of("EncodePng", PICTURE, compression=9)))
TABLE.add_for("EncodeJpeg", of("DecodeJpeg", of("EncodeJpeg", PICTURE)))
TABLE.add_for("EncodeJpeg", of("DecodeJpeg", of("EncodeJpeg", PICTURE, quality=40, chroma_downsampling=False)))
TABLE.add_for("EncodeJpegVariableQuality", of("DecodeJpeg", of("EncodeJpegVariableQuality", PICTURE, 60)))

SOUND = mixed(32, 1).only(tf.float32)
add("EncodeWav", floats([[0, 1], [-1, 0.5], [2, -2], [1e-5, 0.1]]), 8000)
add("DecodeWav", of("EncodeWav", SOUND, 8000), desired_channels=2, desired_samples=36)
add("AudioSpectrogram", SOUND, window_size=12, stride=8)
add("AudioSpectrogram", SOUND, window_size=8, stride=8, magnitude_squared=True)
add("Mfcc", positive(1, 2, 129).only(tf.float32), 8000, filterbank_channel_count=10, dct_coefficient_count=5)
add("ScalarSummary", text(["a", "b"]), mixed(2))
add("HistogramSummary", "a", IMAGE)
add("TensorSummaryV2", "a", mixed(2), "")
add("TensorSummary", mixed(2))
add("AudioSummaryV2", "a", mixed(1, 8).only(tf.float32), 8000.0)
add("MergeSummary", [of("ScalarSummary", "a", floats(1)), of("ScalarSummary", "b", floats(NAN))])
