"""The sample standard deviation, for tAggregateRow on every engine."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any


class RunningDeviation:
    """Its sums are exact, so neither large values nor their order cost any digits."""

    def __init__(self, numbers: Iterable[Any] = ()) -> None:
        self.size = self.total = self.squares = 0
        self.denominator = 1  # Of `total`; that of `squares` is its square.
        for number in numbers:
            self.add(number)

    def add(self, number: Any) -> None:
        numerator, denominator = number.as_integer_ratio()
        if self.denominator % denominator:
            factor = denominator // math.gcd(self.denominator, denominator)
            self.denominator *= factor
            self.total *= factor
            self.squares *= factor * factor
        numerator *= self.denominator // denominator
        self.size += 1
        self.total += numerator
        self.squares += numerator * numerator

    def std_dev(self) -> float | None:
        if self.size < 2:
            return None
        scatter = self.size * self.squares - self.total**2
        # The root gets 128 more bits than a whole number would have.
        root = math.isqrt((scatter << 256) // (self.size * (self.size - 1)))
        return root / (self.denominator << 128)
