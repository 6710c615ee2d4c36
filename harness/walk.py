"""Walking a graph of any kind. It takes linear time, and no recursion, since a model may be thousands of ops deep."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def walk(
    starts: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]], *, depth_first: bool = False
) -> Iterator[Item]:
    """Yield `starts` and all that can be reached from them, once each, nearest first.

    Args:
        starts: The items to begin with.
        neighbours: Gives the items that one leads to. It is called once for each item, after that is yielded.
        depth_first: Whether to go on from the item that was found last, and not from the one that was found first.
    """
    waiting = deque(starts)
    take_next = waiting.pop if depth_first else waiting.popleft
    seen = set()
    while waiting:
        item = take_next()
        if item not in seen:
            seen.add(item)
            yield item
            waiting.extend(neighbours(item))


def post_order(starts: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> Iterator[Item]:
    """Yield the same items as `walk`, each after its neighbours unless they are on a cycle with it."""

    def enter(visit: tuple[Item, bool]) -> list[tuple[Item, bool]]:
        item, is_leaving = visit
        if is_leaving:
            return []
        return [(item, True), *entries(neighbours(item))]

    def entries(items: Iterable[Item]) -> list[tuple[Item, bool]]:
        return [(item, False) for item in items][::-1]  # The walk takes the last one first.

    # Each item is visited twice: on the way in, and on the way out, once its neighbours are done.
    for item, is_leaving in walk(entries(starts), enter, depth_first=True):
        if is_leaving:
            yield item
