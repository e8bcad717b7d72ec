"""A row's sort keys as one int or one bytes, which compares in their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from operator import add, mul, neg, sub
from typing import Any

from .decimals import HALF_UP


class NumberKey:
    """A position in a row. `rank` gives its values as ints of up to `digits` digits."""

    def __init__(
        self,
        position: int,
        rank: Callable[[Any], Iterable[int]],
        digits: int,
        descending: bool = False,
        optional: bool = False,
    ) -> None:
        self.position, self.rank, self.descending = position, rank, descending
        self.optional, self.limit = optional, 10**digits

    def ranks(self, values: Sequence[Any]) -> Iterable[int]:
        if not self.optional or all(values):
            return self.rank(values)
        given = [it is not None and it != "" for it in values]
        filled = [it for it, is_given in zip(values, given) if is_given]
        ranks = iter(self.rank(filled) if filled else ())
        return [next(ranks) if is_given else -self.limit for is_given in given]

    def joined(self, earlier: Iterable[int] | None, values: Sequence[Any]) -> Any:
        if earlier is None:
            return (
                map(neg, self.ranks(values)) if self.descending else self.ranks(values)
            )
        spread = map(mul, earlier, repeat(2 * self.limit))
        return map(sub if self.descending else add, spread, self.ranks(values))

    def spelt(self, values: Sequence[Any]) -> Iterable[bytes]:
        size = self.limit.bit_length() // 8 + 1
        shifted = map(
            sub if self.descending else add, repeat(self.limit), self.ranks(values)
        )
        return [it.to_bytes(size, "big") for it in shifted]


class TextKey:
    def __init__(self, position: int, descending: bool = False) -> None:
        self.position = position
        # UTF-8 has no byte over 247, which leaves room for two below all the others.
        codes = bytes(range(255, -1, -1) if descending else range(256))
        self.none, self.end, self.table = codes[:1], codes[1:2], codes[2:] + codes[:2]

    def spelt(self, texts: Sequence[Any]) -> Iterable[bytes]:
        none, end, table = self.none, self.end, self.table
        return [
            (
                none
                if it is None
                else it.encode("utf-8", "surrogatepass").translate(table) + end
            )
            for it in texts
        ]


def single_keys(keys: Sequence[Any], cells: list[Any], width: int) -> Any:
    joined = None
    if all(hasattr(it, "rank") for it in keys):
        for key in keys:
            joined = key.joined(joined, cells[key.position :: width])
        return joined
    parts = [it.spelt(cells[it.position :: width]) for it in keys]
    return map(b"".join, zip(*parts)) if parts[1:] else parts[0]


def written_ranks(texts: Sequence[str]) -> Iterable[int]:
    """Of ints, or of decimals that all have the same number of places."""
    return map(int, "\n".join(texts).replace(".", "").split("\n"))


def int_ranks(values: Sequence[int]) -> Iterable[int]:
    return values


def decimal_ranks(scale: int) -> Callable[[Sequence[Decimal]], Iterable[int]]:
    unit = repeat(Decimal(10**scale))
    return lambda values: map(int, map(HALF_UP.multiply, values, unit))


def float_ranks(values: Sequence[float]) -> Iterable[int]:
    """A float's bits are a sign and a magnitude."""
    from array import array

    bits = array("q", array("d", values).tobytes())
    return [it if it >= 0 else -(it & 0x7FFFFFFFFFFFFFFF) for it in bits]


def date_ranks(days: Sequence[date]) -> Iterable[int]:
    return map(date.toordinal, days)


def datetime_ranks(moments: Sequence[datetime]) -> Iterable[int]:
    start, unit = datetime.min, timedelta.resolution
    return [(it - start) // unit for it in moments]
