"""What the reshaping components share: naming input columns, and lowering to Select."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.analysis.expressions import check
from tjc.components.columns import Computed, passed_on
from tjc.components.declaration import REQUIRED, Option, counter
from tjc.components.formats import reject_schema
from tjc.functions.declaration import Misuse
from tjc.ir.expressions import LET, Expr, Field, Literal
from tjc.ir.operators import MAIN, REJECT, Let, Output, Port, Select, Unnest
from tjc.ir.types import BOOL, UNKNOWN, Column, Kind
from tjc.runtime import failure
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

ROWS_GIVEN = counter("NB_LINE", MAIN, "Rows given.")
ROWS_REJECTED = counter("NB_LINE_REJECT", REJECT, "Rows sent to `.reject`.")
TEXT_COLUMN = Option("column", "column", REQUIRED, "The text, as in `row.tags`.")


def flag(name: str, doc: str, default: bool = False) -> Option:
    return Option(name, BOOL, default, doc, fixed=True)


def set_flags(site: Site, *names: str) -> str:
    """The keyword arguments, for a spelling, of those flags that are set."""
    return "".join(f", {name}=True" for name in names if site.constant(name))


def input_column(site: Site, node: tree.Node | None) -> Column:
    """The column that `row.x` names, or an unknown one after an error."""
    match node:
        case tree.Name(text=name) | tree.String(value=name) if any(
            column.name == name for column in site.source.schema
        ):
            written = name if name.isidentifier() else f"`{name}`"
            site.report.error(node.span, "expected a column", f"write `row.{written}`")
        case tree.Node():
            value = check(node, site.scope)
            if isinstance(value, Field):
                return next(it for it in site.source.schema if it.name == value.name)
            if not value.type.unknown:
                hint = "name one, as in `row.id`; compute values in a tMap"
                site.report.error(node.span, "expected a column", hint)
    return Column("", UNKNOWN)


def text_column(site: Site, node: tree.Node | None) -> Column:
    column = input_column(site, node)
    if node and column.type.kind not in (Kind.STR, Kind.UNKNOWN):
        message = f"`{column.name}` is {column.type}, and this takes text"
        site.report.error(node.span, message, "convert it first, with tConvertType")
        return Column("", UNKNOWN)
    return column


def input_columns(site: Site, option: str) -> list[Column]:
    found: list[Column] = []
    spans: dict[str, Span] = {}
    for node in site.items(option):
        column = input_column(site, node)
        if column.name and column.name in spans:
            site.report.twice(node.span, "column", column.name, spans[column.name])
        else:
            found.append(column)
            spans[column.name] = node.span
    return found


def value_of(column: Column) -> Expr:
    return passed_on((column,))[0]


def literal_text(value: Expr) -> str | None:
    text = value.value if isinstance(value, Literal) else None
    return text if isinstance(text, str) else None


@contextmanager
def tried_now(site: Site, node: tree.Node | None) -> Iterator[None]:
    """Support code is tried on literal options, and its failure is a compile error."""
    try:
        yield
    except failure.JobFailure as error:
        site.report.error(node.span if node else site.span, str(error))


class Reshaping:
    """One Select in the making. Its columns start as the input's."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.source = site.source
        self.steps: list[Let | Unnest] = []
        self.columns: dict[str, Computed] = {
            column.name: (column, value_of(column)) for column in site.source.schema
        }

    def let(self, name: str, value: Expr) -> Expr:
        """A step runs, and may reject the row, even if nothing takes the main rows."""
        if isinstance(value, Field) or value.type.unknown:
            return value
        taken = {step.name for step in self.steps if isinstance(step, Let)}
        wishes = (name, *(f"{name} {number}" for number in range(2, len(taken) + 2)))
        name = next(wish for wish in wishes if wish not in taken)
        self.steps.append(Let(name, value))
        return Field(value.type, LET, name)

    def put(self, column: Column, build: Callable[[], Expr]) -> None:
        """Set a column: in the place of the one by that name, or else last."""
        try:
            value = self.let(column.name, build())
        except Misuse as misuse:
            span = column.span or self.site.span
            self.site.report.error(span, f"`{column.name}`: {misuse}", misuse.hint)
            value = value_of(column)
        self.columns[column.name] = column, value

    def unnest(self, alias: str, items: Expr, columns: Sequence[Column]) -> list[Expr]:
        self.steps.append(Unnest(alias, items, tuple(columns)))
        return list(passed_on(tuple(columns), alias))

    def keep_only(self, columns: Iterable[Column]) -> None:
        self.columns = {
            it.name: self.columns.get(it.name, (it, value_of(it))) for it in columns
        }

    def lower(self, operator: str = "", condition: Expr | None = None) -> Select:
        """`operator` is its id, if another operator gives the component's rows."""
        site, operator = self.site, operator or self.site.name
        schema = tuple(column for column, _ in self.columns.values())
        port = site.ports[MAIN] = Port(operator, MAIN, schema or UNKNOWN_SCHEMA)
        values = tuple(value for _, value in self.columns.values())
        reject = None
        if site.is_linked(REJECT):
            reject = site.ports[REJECT] = Port(operator, REJECT, reject_schema(site))
        select = Select(
            operator,
            site.name,
            self.source,
            tuple(self.steps),
            (Output(port, values, "where", condition),),
            reject,
            is_continuation=bool(site.operators),
        )
        site.operators.append(select)
        return select
