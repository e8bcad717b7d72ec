"""The Aggregate operator on a data frame."""

from tjc.emit.polars.expressions import column, dtype, named
from tjc.emit.quoting import quote
from tjc.ir.expressions import Expr, Field
from tjc.ir.operators import Aggregate, Measure
from tjc.ir.types import Kind
lazy from tjc.emit.polars.flow import PolarsFlow

# Up to this precision, no number of rows that fits in memory makes a sum overflow.
SAFE_SUM_DIGITS = 26


def aggregated(flow: PolarsFlow, aggregate: Aggregate) -> str:
    """Code for the frame of groups."""
    code, polars = flow.code, flow.on_input(aggregate)
    frame = polars.frame
    inputs: dict[str, str] = {}

    def operand(value: Expr, label: str) -> str:
        if isinstance(value, Field):
            return value.name
        inputs[name := f"#{len(inputs)}"] = polars.text(value, label)
        return name

    keys = {key.name: operand(key.value, "") for key in aggregate.keys}
    operands = [
        operand(it.value, it.name) if it.value else "" for it in aggregate.measures
    ]
    if inputs:
        frame = code.names.fresh(f"{aggregate.component}_rows")
        code.line(
            f"{frame} = {polars.frame}.with_columns({', '.join(named(inputs.items()))})"
        )
    figures = []
    for measure, name in zip(aggregate.measures, operands):
        summed = (
            measure.value.type if measure.value and measure.function == "sum" else None
        )
        if summed and summed.scale is not None and summed.precision > SAFE_SUM_DIGITS:
            code.line(f"require_summable({frame}[{quote(name)}])")
        figures.append((measure.name, _figure(measure, column(name))))
    listed = ", ".join(f"{quote(name)}: {figure}" for name, figure in figures)
    return f"grouped({frame}, {keys!r}, {{{listed}}})"


def _figure(measure: Measure, values: str) -> str:
    present = (
        f"{values}.drop_nulls()"
        if measure.value and measure.value.type.optional
        else values
    )
    match measure.function:
        case "count":
            return (
                f"{f'{values}.count()' if measure.value else 'pl.len()'}.cast(pl.Int64)"
            )
        case "count_distinct":
            return f"{present}.n_unique().cast(pl.Int64)"
        case "min" | "max" if measure.type.kind is Kind.FLOAT:
            return f"first_extreme({values}, {values}.{measure.function}())"
        case "min" | "max":
            return f"{values}.{measure.function}()"
        case "first" | "last":
            return f"{present}.{measure.function}()"
        case "first_row" | "last_row":
            return f"{values}.{measure.function.removesuffix('_row')}()"
        case "std_dev":
            return f"group_deviation({present})"
        case "join_distinct":
            distinct = f"{values}.unique(maintain_order=True)"
            total = f"{distinct}.str.join({quote(measure.separator)})"
        case "sum":
            wide = (
                f".cast({dtype(measure.type)})" if measure.type.kind is Kind.INT else ""
            )
            total = f"{values}{wide}.sum()"
        case _:
            total = f"{values}.str.join({quote(measure.separator)})"
    return (
        f"pl.when({values}.count() > 0).then({total})"
        if measure.type.optional
        else total
    )
