"""Searching for a request that reaches one region, by following the distance to it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.fields import Field
from harness.models.inputs.generate import RequestGenerator
from harness.models.inputs.recipe import Recipe

_Item = TypeVar("_Item")

_SECANT_STEPS = 5
_SWAPS = 8
_FARTHEST = 1e12


@dataclass
class Climb:
    """A search among recipes of one example.

    Attributes:
        fields: The fields that bear on the region.
        specials: Special values that the model takes, by field.
        earlier: The recipes that reached other hard regions. Two conditions that are joined need both.
        values_of: Makes a recipe's request, and returns the generator that did.
        offset_of: Runs a recipe, and returns how far it is above the region, or below it if negative.
        random: Seeded, so that each run finds the same.
        calls: How many are left.
    """

    fields: Sequence[Field]
    specials: Mapping[str, Sequence[Array]]
    earlier: Sequence[Recipe]
    values_of: Callable[[Recipe], RequestGenerator]
    offset_of: Callable[[Recipe], float]
    random: np.random.Generator
    calls: int

    def run(self, start: Recipe) -> None:
        """Go on until the region is reached, or no call is left."""
        best, offset = start, self._measure(start)
        movable = [field for field in self.fields if _can_slide(field)]
        of_ids = [field for field in self.fields if field.id_limit]
        while offset and self.calls > 0:
            if of_ids and math.isfinite(offset):
                best, offset = self._swap_ids(best, offset, self._one_of(of_ids))
            if offset and movable and math.isfinite(offset):
                best, offset = self._slide(best, offset, self._one_of(movable))
            if offset:
                jumped = self._jump(best)
                if abs(new_offset := self._measure(jumped)) <= abs(offset):
                    best, offset = jumped, new_offset

    def _one_of(self, items: Sequence[_Item]) -> _Item:
        return items[int(self.random.integers(len(items)))]

    def _measure(self, recipe: Recipe) -> float:
        self.calls -= 1
        return self.offset_of(recipe)

    def _jump(self, recipe: Recipe) -> Recipe:
        """Return a recipe with new draws, special values in some fields, and what reached another region."""
        fixed = dict(recipe.fixed)
        for field in self.fields:
            rows = self.specials.get(field.label)
            choice = self.random.random()
            if rows and choice < 0.5:
                fixed[field.label] = self._one_of(rows)
            elif choice < 0.6:
                fixed.pop(field.label, None)
        if self.earlier and self.random.random() < 0.5:
            fixed |= self._one_of(self.earlier).fixed
        return replace(recipe, fixed=fixed, seed=int(self.random.integers(1 << 30)))

    def _swap_ids(self, recipe: Recipe, offset: float, field: Field) -> tuple[Recipe, float]:
        """Ids have no order to follow, so draw a few of them anew, and keep those that come nearer."""
        ids = self.values_of(recipe).values.last_values.get(field.label, np.zeros(0)).ravel()
        for _ in range(_SWAPS if ids.size else 0):
            swapped = ids.copy()
            places = self.random.integers(ids.size, size=1 + ids.size // 10)
            swapped[places] = self.random.integers(field.id_limit or 1, size=places.size)
            changed = replace(recipe, fixed={**recipe.fixed, field.label: swapped})
            if abs(new_offset := self._measure(changed)) < abs(offset):
                recipe, offset, ids = changed, new_offset, swapped
            if not offset:
                break
        return recipe, offset

    def _slide(self, recipe: Recipe, offset: float, field: Field) -> tuple[Recipe, float]:
        """Move one field along a line, by the secant method. Behind sums and products that lands in one step."""
        drawn = self.values_of(recipe).values.last_values.get(field.label)
        if drawn is None or not drawn.size:
            return recipe, offset
        origin = np.nan_to_num(drawn.astype(float).ravel())
        direction = self._direction(origin)

        def at(step: float) -> Recipe:
            return replace(recipe, fixed={**recipe.fixed, field.label: origin + step * direction})

        best = recipe, offset
        last_step, last_offset, step = 0.0, offset, self._one_of([-1.0, 1.0])
        for _ in range(_SECANT_STEPS):
            new_offset = self._measure(at(step))
            if abs(new_offset) < abs(best[1]):
                best = at(step), new_offset
            if new_offset in (0, last_offset) or not math.isfinite(new_offset):
                break
            change = (step - last_step) * new_offset / (last_offset - new_offset)
            last_step, last_offset, step = step, new_offset, step + change
            if not abs(step) < _FARTHEST:
                break
        return best

    def _direction(self, origin: Array) -> Array:
        """Return one element, all elements alike, or the values themselves, which scales them."""
        size = max(1.0, float(np.round(np.abs(origin).max())))
        choice = self.random.integers(3)
        if choice == 0 and origin.any():
            return origin
        if choice == 1:
            return np.full(origin.size, size)
        direction = np.zeros(origin.size)
        direction[self.random.integers(origin.size)] = size
        return direction


def _can_slide(field: Field) -> bool:
    """Return whether any number makes sense for a field."""
    is_number = "int" in field.spec.dtype or "float" in field.spec.dtype
    return is_number and not (field.is_mask or field.id_limit or field.table_keys or field.landmarks.is_size)
