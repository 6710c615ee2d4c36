"""Image and audio preprocessing. The random layers are called for inference, where nothing may be left to chance."""

from ..entry import connected, has_layer, layer, numbers, variants_of
from .inputs import IMAGE

_SOUND = numbers(1, 32)
_METHODS = ("nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic")
_RANDOM = {
    "RandomBrightness": {"factor": 0.5},
    "RandomContrast": {"factor": 0.5},
    "RandomFlip": {},
    "RandomHeight": {"factor": 0.5},
    "RandomWidth": {"factor": 0.5},
    "RandomRotation": {"factor": 0.5},
    "RandomTranslation": {"height_factor": 0.5, "width_factor": 0.5},
    "RandomZoom": {"height_factor": 0.5},
}
_ADDED = {
    "AugMix": {},
    "AutoContrast": {},
    "ContrastLimitedAdaptiveHistogramEqualization": {"tile_grid_size": (2, 2)},
    "CutMix": {},
    "MaxNumBoundingBoxes": {"max_number": 2},
    "MixUp": {},
    "Mosaic": {},
    "RandAugment": {},
    "RandomColorDegeneration": {"factor": 0.5},
    "RandomColorJitter": {"brightness_factor": 0.5},
    "RandomElasticTransform": {},
    "RandomErasing": {},
    "RandomGaussianBlur": {},
    "RandomGrayscale": {"factor": 1.0},
    "RandomHue": {"factor": 0.5},
    "RandomInvert": {},
    "RandomPerspective": {},
    "RandomPosterization": {"factor": 4},
    "RandomSaturation": {"factor": 0.5},
    "RandomSharpness": {"factor": 0.5},
    "RandomShear": {"x_factor": 0.5},
    "Solarization": {},
}


def _pipeline(keras, image):
    return keras.layers.Pipeline([keras.layers.Rescaling(0.5), keras.layers.CenterCrop(2, 2)])(image)


def _equalization(keras, image):
    # Called on a symbolic tensor, it returns that very tensor, which a functional model takes for a cycle.
    equalize = keras.layers.Equalization()
    return keras.layers.Lambda(lambda value: equalize(value), output_shape=IMAGE.shape[1:])(image)


ENTRIES = [
    *[entry for name, required in _RANDOM.items() for entry in layer(name, IMAGE, **required)],
    *[entry for name, required in _ADDED.items() for entry in layer(name, IMAGE, added=True, **required)],
    *layer("RandomCrop", IMAGE, {"height": 6, "width": 6}, height=2, width=2),
    *layer(
        "CenterCrop",
        IMAGE,
        {"height": 3, "width": 4},
        {"height": 6, "width": 6},
        {"height": 2, "width": 6},
        height=2,
        width=2,
    ),
    *layer(
        "Resizing",
        IMAGE,
        *[{"interpolation": method} for method in _METHODS],
        {"height": 6, "width": 7},
        {"crop_to_aspect_ratio": True},
        height=3,
        width=2,
    ),
    *variants_of("Resizing", IMAGE, {"antialias": True}, {"pad_to_aspect_ratio": True}, added=True, height=3, width=2),
    *variants_of("Resizing", IMAGE.astype("uint8"), {}, {"interpolation": "nearest"}, on="uint8", height=3, width=2),
    *variants_of("CenterCrop", IMAGE.astype("uint8"), {}, on="uint8", height=2, width=2),
    *variants_of("RandomFlip", IMAGE.astype("uint8"), {}, on="uint8"),
    *layer("Rescaling", IMAGE, {"offset": -1.0}, {"scale": [1.0, 0.5, 0.25]}, scale=1 / 128),
    *variants_of("Rescaling", IMAGE.astype("uint8"), {}, on="uint8", scale=1 / 128),
    connected("Equalization", "default", [IMAGE], _equalization, added=has_layer("Equalization"), is_custom=True),
    connected("Pipeline", "default", [IMAGE], _pipeline, added=has_layer("Pipeline")),
    *layer(
        "MelSpectrogram", _SOUND, {"power_to_db": False}, added=True, fft_length=16, sequence_stride=8, num_mel_bins=3
    ),
    *variants_of(
        "STFTSpectrogram",
        _SOUND[..., None],
        {"mode": "magnitude"},
        {"mode": "real"},
        added=True,
        frame_length=8,
        window=None,
    ),
]
