"""What the components that read and write files and tables have in common."""

from dataclasses import replace

from tjc.components.declaration import BY_ITSELF, REQUIRED, Option, counter
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Arguments
from tjc.ir.operators import ERROR_COLUMNS, LINE_COLUMN, REJECT, Scan
from tjc.ir.types import STR, Column, Kind, Schema
from tjc.runtime import delimited_writer, failure, headers
lazy from tjc.analysis.site import Site


def check_dialect(separator: str | None = None, encoding: str = "utf-8") -> None:
    try:
        delimited_writer.check_dialect("", separator, encoding)
    except (failure.JobFailure, ValueError) as error:
        hint = 'examples: separator=";", separator="\\t", encoding="cp1252"'
        raise Misuse(str(error), hint) from None


def check_mark(mark: str) -> None:
    if len(mark) != 1 or mark.isalnum() or mark in "+-":
        raise Misuse(
            f"{mark!r} cannot be a mark in a number", 'use "." "," "\'" or " "'
        )


FILE = Option("file", STR, REQUIRED, "The file's path.")
ENCODING = Option(
    "encoding",
    STR,
    "utf-8",
    "Any that Python knows.",
    check=lambda it: check_dialect(encoding=it),
)
NUMBER_MARKS = (
    Option("decimal_mark", STR, ".", "The mark before a fraction.", check=check_mark),
    Option(
        "thousands", STR, None, "The mark between groups of digits.", check=check_mark
    ),
)
ROWS_READ = counter("NB_LINE", BY_ITSELF, "Rows read, bad ones included.")
ROWS_WRITTEN = counter("NB_LINE", BY_ITSELF, "Rows written.")


def add_scan(
    site: Site,
    reader: str,
    schema: Schema,
    options: Arguments,
    gives_text: bool = False,
    databases: tuple[str, ...] = (),
) -> None:
    """Read by a `TableReader`, into the ports `main` and `reject`."""
    check_number_marks(site)
    scan = Scan(site.name, site.name, schema, reader, options, gives_text, databases)
    site.add(scan, schema)
    add_raw_rejects(site, schema)


def check_number_marks(site: Site) -> None:
    if "thousands" in site.values and site.value("thousands") == site.value(
        "decimal_mark"
    ):
        message = "the thousands mark is also the decimal mark"
        site.report.error(site.nodes["thousands"].span, message, 'say decimal_mark=","')


def add_raw_rejects(site: Site, schema: Schema) -> None:
    """A source's rejects hold its columns as text."""
    raw = tuple(
        it if it.type.kind is Kind.DYNAMIC else replace(it, type=STR) for it in schema
    )
    site.port(with_error_columns(site, raw, (*ERROR_COLUMNS, LINE_COLUMN)), REJECT)


def with_error_columns(site: Site, schema: Schema, extra: Schema) -> Schema:
    names = {column.name for column in extra}
    if site.is_linked(REJECT):
        for column in schema:
            if column.name in names:
                message = (
                    f"the reject rows of `{site.name}` would have `{column.name}` twice"
                )
                site.report.error(
                    column.span or site.span, message, "rename the column"
                )
    return (*schema, *extra)


def reject_schema(site: Site) -> Schema:
    """The incoming columns and the error's. Rows that were rejects lose their old one."""
    errors = [column.name for column in ERROR_COLUMNS]
    kept = tuple(it for it in site.source.schema if it.name not in errors)
    return (*kept, *ERROR_COLUMNS)


def refuse_incoming_names(site: Site, incoming: Schema, added: Schema) -> None:
    for column in added:
        if column.name and any(it.name == column.name for it in incoming):
            message = f"the incoming rows already have `{column.name}`"
            site.report.error(
                column.span or site.span, message, "name the new column otherwise"
            )


def check_header_names(site: Site, schema: Schema) -> None:
    seen: dict[str, Column] = {}
    for column in schema:
        first = seen.setdefault(headers.header_key(column.name), column)
        if first is not column:
            message = f"a header cannot tell `{column.name}` from `{first.name}`"
            site.report.error(
                column.span or site.span, message, "rename one, or say header=False"
            )
