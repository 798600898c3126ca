from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def dependency_order(needs: Mapping[K, Iterable[K | None]]) -> list[K]:
    """Return the keys, each after the keys that it needs. In a cycle, one key must come too early."""
    order, seen = [], set()
    for start in needs:
        if start in seen:
            continue
        seen.add(start)
        trail = [(start, iter(needs[start]))]
        while trail:
            key, rest = trail[-1]
            other = next((other for other in rest if other is not None and other in needs and other not in seen), None)
            if other is None:
                order.append(key)
                trail.pop()
            else:
                seen.add(other)
                trail.append((other, iter(needs[other])))
    return order
