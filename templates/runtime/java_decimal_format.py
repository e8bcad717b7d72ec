"""Java's DecimalFormat, for imported code."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache


class DecimalFormat:
    """In English, for a pattern with no exponent and no part for negative numbers."""

    def __init__(self, pattern: str) -> None:
        self.rounding = ROUND_HALF_EVEN
        edge = r"([^#0,.;'\u00a4\u2030E]*)"
        found = re.fullmatch(
            rf"{edge}([#,]*[0,]*)(?:\.(?=[#0])(0*)(#*))?{edge}", pattern
        )
        if not found or not set(pattern) & set("#0"):
            raise ValueError(f"the number pattern {pattern!r} is not supported")
        self.prefix, whole, fixed, optional, self.suffix = found.groups("")
        self.group = len(whole.rpartition(",")[2]) * ("," in whole)
        self.digits, self.fewest, self.most = (
            whole.count("0"),
            len(fixed),
            len(fixed + optional),
        )
        if "0" not in pattern and optional:  # Java makes a 0 of the # by the point.
            self.digits, self.fewest = (1, 0) if whole else (0, 1)

    def format(self, value: float | Decimal) -> str:
        value = value * 100 if "%" in self.prefix + self.suffix else value
        number = Decimal(str(value))
        if -int(number.as_tuple().exponent) > self.most:
            last = Decimal(1).scaleb(-self.most)
            number = Decimal(value).quantize(last, self.rounding, Context(prec=999))
        whole, _, fraction = f"{number.copy_abs():f}".partition(".")
        whole = whole.lstrip("0").zfill(self.digits)
        fraction = fraction.rstrip("0").ljust(self.fewest, "0")
        if self.group:
            whole = re.sub(rf"\B(?=(\d{{{self.group}}})+$)", ",", whole)
        digits = f"{whole}.{fraction}" if fraction else whole or "0"
        return "-" * number.is_signed() + self.prefix + digits + self.suffix


@lru_cache(maxsize=100)
def decimal_format(pattern: str) -> DecimalFormat:
    return DecimalFormat(pattern)
