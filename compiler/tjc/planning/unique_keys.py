"""A unique key of several parts as one text, which is smaller and faster than a tuple."""

from tjc.ir.expressions import Expr, Field
from tjc.ir.operators import Distinct
from tjc.ir.types import Kind


def has_text_key(distinct: Distinct) -> bool:
    kinds = [it.type.kind for it in distinct.keys]
    return len(kinds) > 1 and set(kinds) <= {Kind.INT, Kind.STR}


def joined_as_text(key: Expr) -> list[Field]:
    """The part itself, if its written form will do. None has two such forms."""
    is_number = key.type.kind is Kind.INT and not key.type.optional
    return [key] if isinstance(key, Field) and is_number else []
