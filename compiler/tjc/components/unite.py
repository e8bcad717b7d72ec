"""tUnite."""

from dataclasses import replace

from tjc.analysis.declarations import UNKNOWN_SCHEMA, is_unknown
from tjc.components.declaration import Declaration, Input, Option, counter
from tjc.diagnostics import closest
from tjc.functions.conversions import common_type, literal, stored
from tjc.ir.actions import Invoke
from tjc.ir.expressions import ROW, Field
from tjc.ir.operators import MAIN, Gather, Gathered, Output, Port, Select, Union
from tjc.ir.types import BOOL, UNKNOWN, Column, Kind, Schema
lazy from tjc.analysis.graph import Edge
lazy from tjc.analysis.site import Site

# One input's columns, by the names that they have in the result.
Named = dict[str, Column]


def _unite(site: Site) -> None:
    links = site.node.row_links
    ports = [site.job.port(edge) for edge in links]
    if not ports or any(is_unknown(port.schema) for port in ports):
        site.port(UNKNOWN_SCHEMA)
        return
    inputs = {
        edge: _named(site, edge, port.schema, ports[0].schema)
        for edge, port in zip(links, ports)
    }
    names = dict.fromkeys(name for named in inputs.values() for name in named)
    columns = (_column(site, name, inputs) for name in names)
    schema = tuple(sorted(columns, key=lambda it: it.type.kind is Kind.DYNAMIC))
    sources = []
    for number, (edge, port) in enumerate(zip(links, ports), 1):
        name = f"{site.name} input {number}"
        if edge in site.job.layout.gathering.edges:
            port = _gathered(site, edge, port, name)
        sources.append(_converted(site, port, inputs[edge], schema, name))
    if sources[1:]:
        site.add(Union(site.name, site.name, tuple(sources), schema), schema)
    else:
        site.ports[MAIN] = sources[0]


def _named(site: Site, link: Edge, schema: Schema, first: Schema) -> Named:
    if not site.constant("by_position"):
        return {column.name: column for column in schema}
    if schema[len(first) :] and not site.constant("drop_extra"):
        message = (
            f"these rows have {len(schema)} columns, and the first input {len(first)}"
        )
        site.report.error(
            link.span, message, "drop some with a tMap, or say drop_extra=True"
        )
    return {ours.name: theirs for ours, theirs in zip(first, schema)}


def _column(site: Site, name: str, inputs: dict[Edge, Named]) -> Column:
    (origin, found), *others = [
        (link, named[name]) for link, named in inputs.items() if name in named
    ]
    first = (origin.span, f"here it is {found.type}")
    for link, column in others:
        kind = common_type([Field(it.type, ROW, name) for it in (found, column)])
        if not kind:
            site.report.error(
                link.span,
                f"`{site.name}` cannot unite `{name}`: in these rows it is {column.type}",
                "convert one side with a tMap",
                first,
            )
        length = found.length and column.length and max(found.length, column.length)
        found = replace(found, type=kind or UNKNOWN, length=length)
    can_fill = found.type.kind is not Kind.DYNAMIC
    for link, named in inputs.items():
        if name in named:
            continue
        found = replace(found, type=found.type.or_none())
        if not (can_fill and site.constant("fill_missing")):
            meant = closest(name, [it for it in named if it not in inputs[origin]])
            hint = f"rename `{meant}`" if meant else "add it"
            site.report.error(
                link.span,
                f"these rows lack `{name}`, which another input of `{site.name}` has",
                f"{hint} with a tMap" + ", or say fill_missing=True" * can_fill,
                first,
            )
    return replace(found, name=name)


def _gathered(site: Site, link: Edge, port: Port, name: str) -> Port:
    """The flow of each pass keeps its rows, and this one reads them all."""
    key = f"{name} gathered"
    arguments = (("key", literal(key)),)
    keeper, reader = Invoke("PassRows", arguments), Invoke("gathered_rows", arguments)
    gathered = Port(key, MAIN, port.schema)
    site.senders[link] = Gather(f"{name} kept", site.name, port, keeper, gathered)
    site.operators.append(Gathered(key, site.name, port.schema, reader))
    return gathered


def _converted(site: Site, port: Port, named: Named, schema: Schema, name: str) -> Port:
    def shape(columns: Schema) -> dict[str, object]:
        return {it.name: it.type.never_none() for it in columns}

    is_renamed = any(key != column.name for key, column in named.items())
    if site.failed or (shape(port.schema) == shape(schema) and not is_renamed):
        return port
    values = tuple(
        stored(
            (
                Field(own.type, ROW, own.name)
                if (own := named.get(it.name))
                else literal(None)
            ),
            it.type,
        )
        for it in schema
    )
    output = Output(Port(name, MAIN, schema), values)
    site.operators.append(Select(name, site.name, port, (), (output,)))
    return output.port


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tUnite",
        "Takes any number of row links, and gives all the rows of each, in the order in "
        "which the links are written. Columns are matched by name. Fed by one flow that a "
        "loop iterates, it gathers the rows of every pass, and gives them after the loop.",
        _unite,
        Input.REQUIRED,
        (
            Option(
                "fill_missing",
                BOOL,
                False,
                "Give None for a column that an input lacks.",
                fixed=True,
            ),
            Option(
                "by_position",
                BOOL,
                False,
                "Match columns by position, under the first input's names.",
                fixed=True,
            ),
            Option(
                "drop_extra",
                BOOL,
                False,
                "By position: leave out the columns beyond the first input's.",
                fixed=True,
            ),
            Option(
                "gather",
                "bool, or a loop",
                None,
                "True gathers over the outermost loop, a loop's name over that one, and "
                "False unites on each pass. Needed if it has several inputs in a loop.",
            ),
        ),
        (MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows given."),),
    ),
)
