"""Decimals that are only summed, which is faster as ints of their last place."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tjc.ir.expressions import ROW, Call, Expr, Field, Spelling
from tjc.ir.operators import MAIN, Aggregate, Measure, Operator, Port, Scan, Select
from tjc.planning.plan import Use

# So many digits cannot overflow midway; see MOST_MERGED_ROWS in the support code.
WIDEST_SUMMED = 29

Uses = Mapping[Port, list[Use]]
Place = tuple[Port, str]


def _summed_factors(measure: Measure) -> tuple[Field, ...]:
    """The column that a measure sums, or the two whose product it sums."""
    value = measure.value
    if measure.function != "sum" or not value or value.type.scale is None:
        return ()
    if value.type.precision > WIDEST_SUMMED:
        return ()
    match value:
        case Field():
            return (value,)
        case Call(
            spelling=Spelling(python="a * b"), parts=(Field() as a, Field() as b)
        ):
            return a, b
    return ()


def _counts_a_column(measure: Measure) -> bool:
    return measure.function == "count" and isinstance(measure.value, Field)


def places_in_units(measure: Measure, units: Collection[str]) -> int:
    """By how many places the running sum is shifted."""
    factors = _summed_factors(measure)
    return sum(it.type.scale or 0 for it in factors if it.name in units)


def _reads(value: Expr, name: str) -> bool:
    return any(it.key == (ROW, name) for it in value.fields)


def _copies(use: Use, name: str, scale: int) -> list[Place] | None:
    """Where an operator copies the column to; None if it needs the true value."""
    match use:
        case Use(Aggregate() as aggregate):
            others = [it.value for it in aggregate.keys]
            others += [
                it.value
                for it in aggregate.measures
                if it.value and not (_summed_factors(it) or _counts_a_column(it))
            ]
            return None if any(_reads(it, name) for it in others) else []
        case Use(Select(reject=None) as select, None):
            copies = [
                (output.port, column.name)
                for output in select.outputs
                for column, value in zip(output.port.schema, output.values)
                if isinstance(value, Field)
                and _reads(value, name)
                and value.type.scale == column.type.scale == scale
            ]
            readings = sum(_reads(it, name) for it in select.expressions)
            return copies if readings == len(copies) else None
    return None


def _way_to_sums(start: Place, scale: int, uses: Uses) -> list[Place]:
    """All the places that a column reaches, if nothing but sums ever reads it."""
    places = [start]
    for port, name in places:  # It grows.
        for use in uses.get(port, ()):
            if (copies := _copies(use, name, scale)) is None:
                return []
            places += copies
    return places


def _is_summed(place: Place, uses: Uses) -> bool:
    port, name = place
    aggregates = (it.operator for it in uses.get(port, ()))
    return any(
        places_in_units(measure, [name])
        for aggregate in aggregates
        if isinstance(aggregate, Aggregate)
        for measure in aggregate.measures
    )


def _places(scan: Scan, uses: Uses) -> Iterator[Place]:
    port = Port(scan.id, MAIN, scan.schema)
    for column in scan.schema:
        if column.type.scale and not column.type.pattern:
            places = _way_to_sums((port, column.name), column.type.scale, uses)
            if any(_is_summed(it, uses) for it in places):
                yield from places


def columns_in_units(
    operators: Sequence[Operator], uses: Uses
) -> dict[Port, frozenset[str]]:
    found: dict[Port, frozenset[str]] = {}
    for scan in operators:
        if isinstance(scan, Scan) and scan.reader == "DelimitedReader":
            for port, name in _places(scan, uses):
                found[port] = found.get(port, frozenset()) | {name}
    return found
