"""A cache of bounded size, for values that are costly to make and whose key is not an argument."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Keeps up to `capacity` values, and evicts the one that was used least recently.

    Threads may share it. Two that miss the same key at once both make the value, since making
    it under the lock would hold up every other key.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[type[Cache[Value]], tuple[int]]:
        """A copy starts empty, since values such as kernels belong to one process."""
        return type(self), (self._capacity,)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value for a key, and call `make` for it if the cache does not hold it."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = make()
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return value

    def clear(self) -> None:
        """Evict every value."""
        with self._lock:
            self._values.clear()
