"""Where masks flow in a stored Keras 2 model, as far as the classes of its layers tell."""

from collections import defaultdict

from harness.models.keras_files.families import PASS_A_MASK, USE_A_MASK
from harness.models.keras_files.layers import StoredLayer
from harness.walk import walk


class MaskFlow:
    """The layers that get a mask, and those whose output leads to a layer that would use one."""

    def __init__(self, model: StoredLayer) -> None:
        layers = [layer for layer in model.walk() if not layer.is_wrapped]
        takers = defaultdict(list)
        for layer in layers:
            for source in layer.sources:
                takers[source].append(layer)
        self._masked = set(walk(filter(_makes_a_mask, layers), lambda layer: filter(_passes_a_mask, takers[layer])))
        users = [layer for layer in layers if layer.class_name in USE_A_MASK]
        feeding_a_user = [source for layer in users for source in layer.sources]
        self._watched = set(walk(feeding_a_user, lambda layer: layer.sources if _passes_a_mask(layer) else ()))

    def masked_inputs(self, layer: StoredLayer) -> int:
        """Return how many of a layer's inputs have a mask."""
        return sum(source in self._masked for source in layer.sources)

    def decides_a_mask(self, layer: StoredLayer) -> bool:
        """Return whether a layer gets a mask, and a later one would use the mask of its output."""
        return bool(self.masked_inputs(layer)) and layer in self._watched


def _makes_a_mask(layer: StoredLayer) -> bool:
    return layer.class_name == "Masking" or (layer.class_name == "Embedding" and bool(layer.config.get("mask_zero")))


def _passes_a_mask(layer: StoredLayer) -> bool:
    drops_the_steps = any(each.config.get("return_sequences") is False for each in layer.walk())
    return layer.is_model or (layer.class_name in PASS_A_MASK and not drops_the_steps)
