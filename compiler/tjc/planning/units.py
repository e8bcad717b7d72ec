"""Sums of products of decimals, which are faster as ints of their last place."""

from collections.abc import Collection
from dataclasses import replace

from tjc.ir.expressions import Call, Expr, Field, Spelling
from tjc.ir.operators import Measure
from tjc.ir.types import INT, Kind

# So many digits cannot overflow midway; see MOST_MERGED_ROWS in the support code.
WIDEST_SUMMED = 29
_UNITS_OF_TEXT = Spelling("int(a.replace('.', ''))")


def unit_factors(measure: Measure) -> list[Field]:
    """The decimal columns of such a sum. It needs only their written form."""
    match measure:
        case Measure(
            function="sum",
            value=Call(
                spelling=Spelling(python="a * b"),
                parts=(Field() as left, Field() as right),
            ) as product,
        ) if (
            product.type.scale is not None and product.type.precision <= WIDEST_SUMMED
        ):
            decimals = [it for it in (left, right) if it.type.kind is Kind.DECIMAL]
            return [] if any(it.type.optional for it in decimals) else decimals
    return []


def in_units(measure: Measure, written: Collection[str]) -> Expr | None:
    """The product as an int, if a factor has stayed text."""
    factors = unit_factors(measure)
    if not any(it.name in written for it in factors):
        return None

    def units(part: Expr) -> Expr:
        if not isinstance(part, Field) or part not in factors:
            return part
        scaled = Spelling(f"int(a.scaleb({part.type.scale}))")
        return Call(INT, (part,), _UNITS_OF_TEXT if part.name in written else scaled)

    assert isinstance(measure.value, Call)
    return replace(measure.value, parts=tuple(map(units, measure.value.parts)))
