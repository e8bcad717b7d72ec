"""tAggregateRow: running figures for each group, then expressions over them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tjc.analysis.calls import AGGREGATES
from tjc.analysis.declarations import UNKNOWN_SCHEMA, entries_of
from tjc.analysis.expressions import check, reported
from tjc.components.columns import computed, key_value
from tjc.components.declaration import Declaration, Input, Option, counter
from tjc.components.reshape_steps import flag
from tjc.functions.conversions import column_type, literal, stored
from tjc.functions.declaration import Misuse
from tjc.functions.operators import COMPUTED_FLOAT, arithmetic, comparison
from tjc.ir import types
from tjc.ir.expressions import POISON, ROW, Expr, Field
from tjc.ir.operators import MAIN, Aggregate, Let, Measure, Output, Port, Select
from tjc.ir.types import INT, Column, Kind, Type
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

MOST_ROWS_BITS = 40
_FOR_ANY_TYPE = ("count", "first", "last", "first_row", "last_row")
_JOINS = ("join", "join_distinct")


class _Aggregation:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.keys: list[Let] = []
        self.measures: list[Measure] = []
        self.entry_name = ""
        self.lacks_key = False  # So any column may be one of the result's.

    def lower(self) -> None:
        site = self.site
        self.read_keys()
        made = [
            (Column(k.name, k.value.type, k.span), self.field(k)) for k in self.keys
        ]
        scope = replace(site.plain_scope, intercept=self.intercept)
        values = site.record("values")
        for entry in entries_of(values, "column", site.report) if values else ():
            self.entry_name = entry.name.text
            self.refuse_if_key(entry.name, "column")
            made.append(computed(entry, scope))
        if not made and not site.failed:
            site.report.error(
                site.span, "this needs `by` or `values`", "write `values={n = count()}`"
            )
        schema = tuple(column for column, _ in made) or UNKNOWN_SCHEMA
        schema += UNKNOWN_SCHEMA if made and self.lacks_key else ()
        has_rows = None
        if site.constant("skip_empty") and not self.keys:
            self.entry_name = "rows"
            has_rows = comparison(">", self.measure("count", None, INT), literal(0))
        figures = (
            *(Column(key.name, key.value.type) for key in self.keys),
            *(Column(measure.name, measure.type) for measure in self.measures),
        )
        groups = Port(f"{site.name} groups", MAIN, figures)
        output = Output(
            site.port(schema), tuple(value for _, value in made), "where", has_rows
        )
        site.operators += [
            Aggregate(
                groups.operator,
                site.name,
                site.source,
                tuple(self.keys),
                tuple(self.measures),
            ),
            Select(site.name, site.name, groups, (), (output,), is_continuation=True),
        ]

    def read_keys(self) -> None:
        site = self.site
        for name, node in self.named_keys():
            self.refuse_if_key(name, "key")
            self.keys.append(Let(name.text, key_value(node, site.scope), name.span))

    def named_keys(self) -> Iterator[tuple[tree.Name, tree.Node]]:
        site, by = self.site, self.site.nodes.get("by")
        if isinstance(by, tree.Record):
            for entry in entries_of(by, "key", site.report):
                yield entry.name, entry.value or entry.name
            return
        for node in site.items("by"):
            if isinstance(node, tree.Attribute):
                yield node.name, node
                continue
            self.lacks_key = True
            if not key_value(node, site.scope).type.unknown:
                message = "this key has no name for its column"
                hint = "name the keys: `by={year = row.day.year, row.shop}`"
                site.report.error(node.span, message, hint)

    def refuse_if_key(self, name: tree.Name, what: str) -> None:
        for key in self.keys:
            if key.name == name.text and key.span:
                self.site.report.twice(name.span, what, key.name, key.span)

    def field(self, key: Let) -> Expr:
        return Field(key.value.type, ROW, key.name)

    def intercept(self, node: tree.Node) -> Expr | None:
        match node:
            case tree.Call(callee=tree.Name(text=name), arguments=arguments) if (
                name in AGGREGATES
            ):
                if name not in ("min", "max") or len(arguments) == 1:
                    return reported(
                        node, self.site.scope, lambda: self.figure(name, arguments)
                    )
            case tree.Name(text=name):
                return next(
                    (self.field(key) for key in self.keys if key.name == name), None
                )
            case tree.Attribute(owner=tree.Name(text="row")):
                value = check(node, self.site.scope)
                for key in self.keys:
                    if key.value == value:
                        return self.field(key)
                if not value.type.unknown:
                    hint = f"add it to `by`, or aggregate it, as in `first({node.span.text})`"
                    self.site.report.error(
                        node.span, "a group has many values of this", hint
                    )
                return POISON
        return None

    def figure(self, function: str, arguments: Sequence[tree.Argument]) -> Expr:
        given = [argument.value for argument in arguments]
        match function, arguments:
            case "first" | "last", [
                _,
                tree.Argument(
                    name=tree.Name(text="skip_none"),
                    value=tree.Constant(value=bool(skips)),
                ),
            ]:
                function, given = function if skips else f"{function}_row", given[:1]
        if function == "count" and not given:
            return self.measure("count", None, INT)
        separator = ","
        if function in _JOINS and len(given) == 2 and isinstance(given[1], tree.String):
            separator, given = given[1].value, given[:1]
        if len(given) != 1:
            raise Misuse(f"`{function}` takes one value", f"write `{function}(row.x)`")
        value = check(given[0], self.site.scope)
        if value.type.unknown:
            return POISON
        value = stored(value, column_type(value))
        kind = value.type
        if kind.kind is Kind.OBJECT and function not in _FOR_ANY_TYPE:
            raise Misuse(
                f"`{function}` cannot take an object", "convert it, as with int(...)"
            )
        if function in ("count", "count_distinct"):
            return self.measure(function, value, INT)
        if function in _JOINS and kind.kind is not Kind.STR:
            raise Misuse(
                f"`{function}` takes text, not {kind}", "convert it with str(...)"
            )
        may_be_empty = kind.optional or not self.keys
        if function not in ("sum", "avg", "std_dev"):
            return self.measure(function, value, kind.or_none(may_be_empty), separator)
        if not kind.numeric:
            raise Misuse(f"`{function}` takes numbers, not {kind}", "convert it first")
        if function == "std_dev":
            return self.measure(function, value, types.FLOAT.or_none())
        total = self.measure("sum", value, _sum_type(kind).or_none(may_be_empty))
        if function == "sum":
            return total
        return arithmetic(
            "/", total, self.measure("count", value if kind.optional else None, INT)
        )

    def measure(
        self, function: str, value: Expr | None, kind: Type, separator: str = ""
    ) -> Expr:
        wanted = Measure("", function, value, kind, separator)
        for measure in self.measures:
            if replace(measure, name="") == wanted and not (value and value.impure):
                return Field(kind, ROW, measure.name)
        name = self.entry_name
        while name in [it.name for it in self.keys] + [it.name for it in self.measures]:
            name += f"_{function}"
        self.measures.append(replace(wanted, name=name))
        return Field(kind, ROW, name)


def _sum_type(kind: Type) -> Type:
    if kind.kind is Kind.INT:
        return replace(INT, bits=kind.bits + MOST_ROWS_BITS)
    return (
        COMPUTED_FLOAT
        if kind.kind is Kind.FLOAT
        else types.decimal(types.MOST_DIGITS, kind.scale)
    )


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tAggregateRow",
        "Gives a row for each group, in first-seen order; with no `by`, always one row. "
        "`count()` counts rows. `count`, `count_distinct`, `sum`, `avg`, `min`, `max`, "
        '`first`, `last`, `std_dev`, `join(x, ",")` and `join_distinct(x, ",")` take a '
        "value and skip None; `first(x, skip_none=False)`, and `last` likewise, do not. "
        "`std_dev` is the sample's, as a `float`, and None for fewer than two values.",
        lambda site: _Aggregation(site).lower(),
        Input.REQUIRED,
        options=(
            Option(
                "by",
                "list of keys",
                None,
                "As in `[row.a]`, or named: `{year = row.day.year}`.",
            ),
            Option(
                "values",
                "columns",
                None,
                "As in `{n = count(), mean = round(avg(row.x), 2)}`.",
            ),
            flag("skip_empty", "Give no row if none came, even with no `by`."),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Groups given."),),
    ),
)
