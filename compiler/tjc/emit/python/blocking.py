"""Aggregate, which takes in every row before it gives any."""

from tjc.emit.code import targets, tuple_of
from tjc.emit.python.spilling import can_spill, holder
from tjc.emit.quoting import printable, quote
from tjc.ir.expressions import ROW
from tjc.ir.operators import MAIN, Aggregate, Measure, Port
from tjc.ir.types import Kind
from tjc.planning.units import places_in_units
lazy from tjc.emit.python.flow import PythonFlow, Row

_STARTS = {
    "count_distinct": "set()",
    "join": "[]",
    "join_distinct": "{}",
    "first_row": "()",
    "std_dev": "RunningDeviation()",
}


def _spills(aggregate: Aggregate) -> bool:
    return can_spill(it.type for it in aggregate.expressions)


def _shift(flow: PythonFlow, aggregate: Aggregate, measure: Measure) -> int:
    return places_in_units(measure, flow.plan.units.get(aggregate.source, ()))


def empty_groups(aggregate: Aggregate) -> str:
    def start(measure: Measure) -> str:
        if measure.function == "count" or (
            measure.function == "sum" and not measure.type.optional
        ):
            return "0"
        return _STARTS.get(measure.function, "None")

    figures = f"[{', '.join(map(start, aggregate.measures))}]"
    if not aggregate.keys:
        return figures
    blank = f"lambda: {figures}" if aggregate.measures else "list"
    if _spills(aggregate):
        return holder("GroupFigures", aggregate.component, blank)
    return f"defaultdict({blank})"


def add_to_group(flow: PythonFlow, aggregate: Aggregate, row: Row) -> None:
    code, name, fields = flow.code, aggregate.component, flow.fields(row, ROW)
    flow.describe(name)
    group = flow.handles[aggregate]
    if aggregate.keys:
        key = flow.key(name, "", tuple(key.value for key in aggregate.keys), fields)
        group = code.names.fresh("group", name)
        code.line(f"{group} = {flow.handles[aggregate]}[{key}]")
    for at, measure in enumerate(aggregate.measures):
        value = ""
        if measure.value:
            value = flow.local(name, measure.name, measure.value, fields)
        is_decimal_sum = measure.function == "sum" and measure.type.kind is Kind.DECIMAL
        if is_decimal_sum and not _shift(flow, aggregate, measure):
            code.working_on(name)
        test, update = _update(measure, f"{group}[{at}]", value)
        update += f"  # {printable(measure.name)}"
        skips_none = measure.function not in ("first_row", "last_row")
        if measure.value and measure.value.type.optional and skips_none:
            test = f"{value} is not None" + (
                f" and ({test})" if " or " in test else test and f" and {test}"
            )
        if test:
            with code.block(code.test(test)):
                code.line(update)
        else:
            code.line(update)


def _update(measure: Measure, figure: str, value: str) -> tuple[str, str]:
    """The test for a value that changes the figure, if any, and the change."""
    match measure.function:
        case "count":
            return "", f"{figure} += 1"
        case "sum" if measure.type.optional:
            first = f"0.0 + {value}" if measure.type.kind is Kind.FLOAT else value
            return "", f"{figure} = {first} if {figure} is None else {figure} + {value}"
        case "sum":
            return "", f"{figure} += {value}"
        case "count_distinct" | "std_dev":
            return "", f"{figure}.add({value})"
        case "join":
            return "", f"{figure}.append({value})"
        case "join_distinct":
            return "", f"{figure}[{value}] = None"
        case "first_row":
            return f"not {figure}", f"{figure} = ({value},)"
        case "min" | "max":
            beats = "<" if measure.function == "min" else ">"
            return (
                f"{figure} is None or {value} {beats} {figure}",
                f"{figure} = {value}",
            )
    return (
        f"{figure} is None" if measure.function == "first" else ""
    ), f"{figure} = {value}"


def give_groups(flow: PythonFlow, aggregate: Aggregate) -> None:
    code, groups = flow.code, flow.handles[aggregate]
    keys, figures = (
        {it.name: code.names.fresh(it.name, "group") for it in named}
        for named in (aggregate.keys, aggregate.measures)
    )
    names, rows = targets(figures.values()), f"[{groups}]"
    if keys:
        key = tuple_of(keys.values()) if len(keys) > 1 else next(iter(keys.values()))
        names, rows = (
            f"{key}, {tuple_of(figures.values()) if figures else '_'}",
            f"{groups}.{'first_seen' if _spills(aggregate) else 'items'}()",
        )
    results = [
        _result(it, figures[it.name], _shift(flow, aggregate, it))
        for it in aggregate.measures
    ]
    row = keys | figures
    if (finished := [*keys.values(), *results]) != list(figures.values()):
        source, rows = rows, code.names.fresh(f"{aggregate.component}_rows")
        code.line(f"{rows} = ({tuple_of(finished)} for {names} in {source})")
    with flow.loop(targets(row.values()), f"flow.paced({rows})"):
        flow.give(Port(aggregate.id, MAIN, ()), row, True)


def _result(measure: Measure, figure: str, shift: int) -> str:
    """The measure's value, from its running figure."""
    match measure.function:
        case "count_distinct":
            return f"len({figure})"
        case "join" | "join_distinct":
            return f"{quote(measure.separator)}.join({figure}) if {figure} else None"
        case "first_row":
            return f"{figure}[0] if {figure} else None"
        case "std_dev":
            return f"{figure}.std_dev()"
    return f"from_units({figure}, {shift})" if shift else figure
