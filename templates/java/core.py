"""Java's operators, and its values as text."""

from __future__ import annotations

from ..runtime.java_floats import float32, format_float, single_text
from ..runtime.java_numbers import (
    truncated_quotient,
    truncated_remainder,
    wrap_int,
)

__all__ = ["float32", "single_text", "wrap_int"]

quotient = truncated_quotient
remainder = truncated_remainder


def text(value: object, single: bool = False) -> str:
    """As `"" + value`."""
    if value is None:
        return "null"
    if isinstance(value, float):
        return format_float(value, "Float" if single else "Double")
    return str(value).lower() if isinstance(value, bool) else str(value)
