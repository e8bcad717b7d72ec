"""Numbers as Java computes them."""

from __future__ import annotations

from typing import Any


def truncated_quotient(dividend: int, by: int) -> int:
    return dividend // by if (dividend < 0) == (by < 0) else -(-dividend // by)


def truncated_remainder(dividend: Any, by: Any) -> Any:
    """It has the dividend's sign."""
    rest = abs(dividend) % abs(by)
    return -rest if dividend < 0 else rest


def wrap_int(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
