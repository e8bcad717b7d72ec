"""The Aggregate operator on Spark."""

from tjc.emit.quoting import quote
from tjc.emit.spark.expressions import aliased, column
from tjc.emit.spark.frames import GrowingFrame
from tjc.emit.spellings import method
from tjc.ir.operators import Aggregate, Measure
from tjc.ir.types import Kind


def aggregated(rows: GrowingFrame, aggregate: Aggregate) -> str:
    """Code for the frame of groups."""
    keys = {key.name: rows.stored(key.value, "") for key in aggregate.keys}
    figures = [
        aliased(
            _figure(it, column(rows.stored(it.value, it.name)) if it.value else ""),
            it.name,
        )
        for it in aggregate.measures
    ]
    code = f"in_groups({', '.join([rows.finished(), repr(keys), *figures])})"
    for measure in (it for it in aggregate.measures if it.function == "std_dev"):
        code = f"with_deviation({code}, {quote(measure.name)})"
    return code


def _figure(measure: Measure, values: str) -> str:
    function, kind = measure.function, measure.type
    is_optional = measure.value and measure.value.type.optional
    match function:
        case "count":
            return f"F.count({values or quote('*')})"
        case "min" | "max" if kind.kind is Kind.FLOAT:
            return f"first_least({values}, {1 if function == 'min' else -1})"
        case "first" | "last" | "first_row" | "last_row":
            skips = is_optional and function in ("first", "last")
            order = f"order_of_present({values})" if skips else "ORDER"
            return f"F.{'min' if 'first' in function else 'max'}_by({values}, {order})"
        case "std_dev":
            return f"F.collect_list({values})"
        case "join" | "join_distinct":
            distinct = ", distinct=True" * (function == "join_distinct")
            return f"joined_texts({values}, {quote(measure.separator)}{distinct})"
        case "sum" if kind.kind is not Kind.FLOAT:
            wide = quote(f"decimal(38,{kind.scale or 0})")
            return f"F.sum({method(values, f'cast({wide})')})"
    return f"F.{function}({values})"
