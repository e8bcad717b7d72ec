"""tJobletInput and tJobletOutput, by which rows enter and leave a joblet."""

from dataclasses import replace

from tjc.analysis.declarations import is_unknown
from tjc.components.declaration import SCHEMA, Declaration, Input
from tjc.diagnostics import closest
from tjc.functions.conversions import WIDENINGS, stored
from tjc.ir.expressions import ROW, Field
from tjc.ir.operators import MAIN, Output, Select
from tjc.ir.types import Kind, Schema, Type
lazy from tjc.analysis.site import Site

INPUT, OUTPUT = "tJobletInput", "tJobletOutput"


def _lower(site: Site) -> None:
    if "schema" not in site.nodes:
        site.ports[MAIN] = site.source
        return
    declared, given = site.schema(), site.source.schema
    if is_unknown(declared) or is_unknown(given):
        site.port(declared)
    elif problems := _mismatches(declared, given):
        site.port(declared)
        _refuse(site, problems)
    else:
        _convert(site, declared)


def _mismatches(declared: Schema, given: Schema) -> list[str]:
    types = {column.name: column.type for column in given}
    names = {column.name for column in declared}
    extra = [name for name in types if name not in names]
    problems = []
    for column in declared:
        name = column.name
        if name in types:
            if not _fits(types[name], column.type):
                problems.append(f"`{name}` is {types[name]}, not {column.type}")
        elif meant := closest(name, extra):
            extra.remove(meant)
            problems.append(f"`{meant}` stands in place of `{name}`")
        else:
            problems.append(f"`{name}` is missing")
    return problems + [f"`{name}` is not declared" for name in extra]


def _fits(given: Type, declared: Type) -> bool:
    """Whether its values keep their meaning; one that is too large is a row error."""
    if given.unknown or declared.unknown:
        return True
    if given.optional and not declared.optional:
        return False
    if given.kind is declared.kind is Kind.DECIMAL and declared.scale is not None:
        return given.scale is not None and given.scale <= declared.scale
    return (
        declared.kind in (given.kind, Kind.OBJECT)
        or given.kind is Kind.NONE
        or (given.kind, declared.kind) in WIDENINGS
    )


def _refuse(site: Site, problems: list[str]) -> None:
    end = "input" if site.node.kind == INPUT else "output"
    listed = "; ".join(problems[:4]) + ("; ..." if problems[4:] else "")
    site.report.error(
        site.node.incoming[0].span,
        f"these rows don't match the joblet's {end}: {listed}",
        "put a tMap between them; without `schema`, any columns pass",
        (site.nodes["schema"].span, f"the {end} is declared here"),
    )


def _convert(site: Site, declared: Schema) -> None:
    given = {column.name: column.type for column in site.source.schema}
    columns, values = [], []
    for column in declared:
        kind = given[column.name]
        is_held = column.type.temporal or column.type.kind is kind.kind
        pattern = column.type.pattern or (kind.pattern if is_held else None)
        wanted = replace(column.type, pattern=pattern)
        columns.append(replace(column, type=wanted))
        values.append(stored(Field(kind, ROW, column.name), wanted))
    port = site.port(tuple(columns))
    output = Output(port, tuple(values), "where", None, (), site.node.syntax.span)
    site.operators.append(
        Select(site.name, site.name, site.source, (), (output,), None)
    )


_SCHEMA = replace(SCHEMA, default=None, doc="The columns; if not given, any.")
JOBLET_ENDS = {
    name: Declaration(name, doc, _lower, Input.REQUIRED, (_SCHEMA,), (MAIN,))
    for name, doc in (
        (INPUT, "Gives a joblet the rows of its caller."),
        (OUTPUT, "Gives the caller the rows of a joblet."),
    )
}
