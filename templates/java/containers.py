"""Java's collections and arrays."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .core import text


class HashSet:
    """A set that keeps its order, which Python's changes from run to run."""

    def __init__(self, items: Iterable[Any] = (), is_sorted: bool = False) -> None:
        self.items, self.is_sorted = dict.fromkeys(items), is_sorted

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(self.items) if self.is_sorted else self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __contains__(self, item: Any) -> bool:
        return item in self.items

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HashSet) and self.items == other.items

    def __str__(self) -> str:
        return text(list(self))

    def add(self, item: Any) -> bool:
        is_new = item not in self.items
        self.items[item] = None
        return is_new

    def extend(self, items: Iterable[Any]) -> None:
        self.items.update(dict.fromkeys(items))

    def remove(self, item: Any) -> None:
        del self.items[item]

    def clear(self) -> None:
        self.items.clear()


class TreeMap(dict):  # type: ignore[type-arg]
    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__()))

    def keys(self) -> Any:
        return tuple(self)

    def values(self) -> Any:
        return tuple(self[key] for key in self)

    def items(self) -> Any:
        return tuple((key, self[key]) for key in self)


class Items:
    """An Iterator."""

    def __init__(self, held: Any) -> None:
        self.held, self.items, self.taken, self.removed = held, list(held), 0, 0

    def has_next(self) -> bool:
        return self.taken < len(self.items)

    def take(self) -> Any:
        self.taken += 1
        return self.items[self.taken - 1]

    def remove(self) -> None:
        self.removed += 1
        if isinstance(self.held, list):
            del self.held[self.taken - self.removed]
        else:
            self.held.remove(self.items[self.taken - 1])


def put(held: Any, key: Any, value: Any) -> Any:
    """Gives the value that was there."""
    old = held.get(key) if isinstance(held, dict) else held[key]
    held[key] = value
    return old


def set_field(owner: object, name: str, value: Any) -> Any:
    setattr(owner, name, value)
    return value


def discard(held: Any, item: Any) -> bool:
    if was_there := item in held:
        held.remove(item)
    return was_there


def keep(held: Any, others: Collection[Any], shared: bool) -> None:
    kept = [item for item in held if (item in others) == shared]
    held.clear()
    held.extend(kept)


def signed(byte: int) -> int:
    """Java's bytes go from -128 to 127."""
    return byte - 256 if byte > 127 else byte


def byte_array(items: Iterable[int]) -> bytearray:
    return bytearray(item & 255 for item in items)


def frozen(array: bytes | bytearray | None) -> bytes | None:
    return None if array is None else bytes(array)


def fill(array: Any, item: Any) -> None:
    array[:] = [item & 255 if isinstance(array, bytearray) else item] * len(array)


def copy_range(array: Any, start: int, end: int, filler: Any) -> Any:
    if not 0 <= start <= min(end, len(array)):
        raise IndexError(f"no range from {start} to {end} in {len(array)} items")
    items = [*array[start:end], *[filler] * (end - len(array))]
    return items if isinstance(array, list) else bytearray(items)


def copy_into(source: Any, start: int, target: Any, at: int, count: int) -> None:
    if min(start, at, count, len(source) - start - count, len(target) - at - count) < 0:
        raise IndexError(f"{count} items do not fit")
    target[at : at + count] = source[start : start + count]


def array_text(array: Any) -> str:
    is_bytes = isinstance(array, (bytes, bytearray))
    return text(list(map(signed, array)) if is_bytes else array)


def row_text(row: object) -> str:
    return "[" + ",".join(f"{k}={text(it)}" for k, it in vars(row).items()) + "]"
