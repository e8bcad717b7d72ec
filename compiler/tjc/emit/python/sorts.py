"""Sort, which takes in every row before it gives any."""

from tjc.emit.code import tuple_of
from tjc.emit.python.spilling import can_spill, holder
from tjc.ir.expressions import Field
from tjc.ir.operators import MAIN, Port, Sort
from tjc.ir.types import MOST_DIGITS, Column, Kind, Schema, Type
from tjc.planning.lines import Links
lazy from tjc.emit.python.flow import PythonFlow, Row

# Decimals of up to so many digits keep their order as floats, which compare faster.
EXACT_FLOAT_DIGITS = 15
# The support function that turns values into ints, and the most digits of those.
_RANKS = {
    Kind.INT: ("int_ranks", 19),
    Kind.BOOL: ("int_ranks", 1),
    Kind.FLOAT: ("float_ranks", 19),
    Kind.DATE: ("date_ranks", 7),
    Kind.DATETIME: ("datetime_ranks", 18),
}


def _held(flow: PythonFlow, sort: Sort) -> tuple[Schema, list[int]]:
    """The columns of a held row, and the position of each key among them."""
    columns = list(flow.carried(Port(sort.id, MAIN, ())))
    positions = []
    for at, key in enumerate(sort.keys):
        name = key.name if isinstance(key, Field) else f"#key {at}"
        if all(column.name != name for column in columns):
            columns.append(Column(name, key.type))
        positions.append([column.name for column in columns].index(name))
    return tuple(columns), positions


def hold_row(flow: PythonFlow, sort: Sort, row: Row) -> None:
    columns, positions = _held(flow, sort)
    held = dict(row)
    for key, position in zip(sort.keys, positions):
        held[columns[position].name] = flow.local(
            sort.component, "key", key, flow.fields(row)
        )
    flow.code.line(
        f"{flow.handles[sort]}.add({tuple_of(held[c.name] for c in columns)})"
    )


def _chosen(**options: bool) -> list[str]:
    return [f"{name}=True" for name, is_wanted in options.items() if is_wanted]


def _row_key(position: int, kind: Type, descending: bool) -> str:
    options = _chosen(descending=descending, optional=kind.optional)
    if kind.scale is not None and kind.precision <= EXACT_FLOAT_DIGITS:
        options.append("by=float")
    return f"SortKey({', '.join([str(position), *options])})"


def _line_key(position: int, kind: Type, descending: bool, is_written: bool) -> str:
    if kind.kind is Kind.STR:
        return f"TextKey({', '.join([str(position), *_chosen(descending=descending)])})"
    rank, digits = _RANKS.get(kind.kind, (f"decimal_ranks({kind.scale})", MOST_DIGITS))
    if is_written and kind.numeric:
        rank, digits = "written_ranks", min(digits, kind.precision)
    options = _chosen(descending=descending, optional=kind.optional)
    return (
        f"NumberKey({', '.join([str(position), rank, f'digits={digits}', *options])})"
    )


def empty_sort(flow: PythonFlow, sort: Sort) -> str:
    columns, positions = _held(flow, sort)
    keys = list(zip(positions, (it.type for it in sort.keys), sort.descending))
    if legend := ", ".join(
        f"{at} is {key.name if isinstance(key, Field) else 'computed'}"
        for at, key in zip(positions, sort.keys)
    ):
        flow.code.comment(f"Keys go by their places in a row: {legend}.")
    if sink := Links.of(flow.plan).sorted_into(sort):
        written = flow.plan.written[sort.source]
        arguments = [_line_key(*it, columns[it[0]].name in written) for it in keys]
        if computed := len(columns) - len(flow.carried(sink.source)):
            arguments.append(f"computed={computed}")
        return holder("SortedLines", sort.component, flow.handles[sink], *arguments)
    arguments = [_row_key(*it) for it in keys]
    if not can_spill(column.type for column in columns):
        arguments.append("spills=False")
    return holder("SortedRows", sort.component, *arguments)


def give_sorted(flow: PythonFlow, sort: Sort) -> None:
    if sort.keys:
        flow.describe(sort.component)
    if Links.of(flow.plan).sorted_into(sort):
        flow.code.line(f"{flow.handles[sort]}.write_in_order()")
        return
    rows = f"flow.paced({flow.handles[sort]})"
    flow.each_row(Port(sort.id, MAIN, ()), _held(flow, sort)[0], rows, "sorted")
