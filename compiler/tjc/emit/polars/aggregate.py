"""The Aggregate operator on a data frame."""

from dataclasses import replace

from tjc.emit.polars.expressions import column, dtype, named
from tjc.emit.quoting import quote
from tjc.ir.expressions import ROW, Expr, Field
from tjc.ir.operators import Aggregate, Measure, Operator
from tjc.ir.types import Kind
from tjc.planning.cores import MERGED_FUNCTIONS
lazy from tjc.emit.polars.flow import PolarsFlow

# Up to this precision, no number of rows that fits in memory makes a sum overflow.
SAFE_SUM_DIGITS = 26


class FrameAggregate:
    """An operand that is no plain column gets one, named by its number."""

    def __init__(self, flow: PolarsFlow, aggregate: Aggregate) -> None:
        self.flow, self.code, self.aggregate = flow, flow.code, aggregate
        self.inputs: dict[str, tuple[Expr, str]] = {}
        keys = {key.name: self.operand(key.value, "") for key in aggregate.keys}
        self.operands = {
            it: self.operand(it.value, it.name) if it.value else ""
            for it in aggregate.measures
        }
        figures = {
            it.name: _figure(it, column(name)) for it, name in self.operands.items()
        }
        self.arguments = f"{keys!r}, {_listed(figures)}"
        wide = [name for it, name in self.operands.items() if _may_overflow(it)]
        self.wide = f", wide={wide!r}" * bool(wide)
        self.parts = ""  # The local that takes each frame, if they come one by one.

    def operand(self, value: Expr, label: str) -> str:
        if isinstance(value, Field):
            return value.name
        self.inputs[name := f"#{len(self.inputs)}"] = value, label
        return name

    def rows(self) -> str:
        self.flow.describe(self.aggregate.component)
        self.code.working_on(self.aggregate.component)
        polars = self.flow.on_input(self.aggregate)
        made = named((name, polars.text(*it)) for name, it in self.inputs.items())
        return polars.frame + f".with_columns({', '.join(made)})" * bool(made)

    def start_parts(self) -> None:
        self.parts = self.code.names.fresh(self.aggregate.component)
        merges = _listed({it.name: _merge(it) for it in self.aggregate.measures})
        made = f"GroupedInParts({self.arguments}, merges={merges}{self.wide})"
        self.code.line(f"{self.parts} = {made}")

    def add_part(self) -> None:
        self.code.line(f"{self.parts}.add({self.rows()})")

    def groups(self) -> str:
        """Code for the frame of groups."""
        if not self.parts:
            return f"grouped({self.rows()}, {self.arguments}{self.wide})"
        self.code.working_on(self.aggregate.component)
        return f"{self.parts}.merged()"


def goes_in_parts(operator: Operator) -> bool:
    """Whether it is an aggregate whose figures follow from those of each frame."""
    if not isinstance(operator, Aggregate):
        return False
    # With no keys, a frame with no rows would still give a first row.
    functions = MERGED_FUNCTIONS + (("first_row", "last_row") if operator.keys else ())
    return all(it.function in functions for it in operator.measures)


def _listed(figures: dict[str, str]) -> str:
    return "{" + ", ".join(f"{quote(k)}: {it}" for k, it in figures.items()) + "}"


def _may_overflow(measure: Measure) -> bool:
    if not measure.value or measure.function != "sum":
        return False
    summed = measure.value.type
    return summed.scale is not None and summed.precision > SAFE_SUM_DIGITS


def _merge(measure: Measure) -> str:
    function = "sum" if measure.function == "count" else measure.function
    part = Field(measure.type, ROW, measure.name)
    return _figure(replace(measure, function=function, value=part), column(part.name))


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
