"""Components that read and write delimited files."""

from typing import TYPE_CHECKING

from tjc.components.declaration import (
    SCHEMA,
    Declaration,
    Input,
    Option,
    check_not_negative,
)
from tjc.components.formats import (
    ENCODING,
    FILE,
    NUMBER_MARKS,
    ROWS_READ,
    ROWS_WRITTEN,
    add_scan,
    check_dialect,
    check_header_names,
)
from tjc.ir.operators import MAIN, REJECT, Sink
from tjc.ir.types import BOOL, INT, STR

if TYPE_CHECKING:
    from tjc.analysis.site import Site


def _read(site: "Site") -> None:
    schema = site.schema()
    if site.constant("header") is not False:
        check_header_names(site, schema)
    add_scan(site, "DelimitedReader", schema, site.given(*site.options), True)


def _write(site: "Site") -> None:
    options = site.given("file", "header", "separator", "encoding", "append")
    every = frozenset(column.name for column in site.source.schema)
    site.add(Sink(site.name, site.name, site.source, "DelimitedWriter", options, every))


COMPONENTS = (
    Declaration(
        "tFileInputDelimited",
        "Reads a CSV or other delimited file, and checks every field against its type.",
        _read,
        options=(
            FILE,
            SCHEMA,
            Option(
                "header", BOOL, True, "Find the columns by name; otherwise by position."
            ),
            Option(
                "skip", INT, 0, "Lines to pass over first.", check=check_not_negative
            ),
            Option(
                "separator",
                STR,
                None,
                "One character. If not given: the one that fits the header, or `,`.",
                check=check_dialect,
            ),
            ENCODING,
            Option("trim", BOOL, False, "Remove the spaces around each field."),
            Option(
                "ragged",
                BOOL,
                False,
                "Pad short rows and cut long ones; else they are bad.",
            ),
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
    ),
    Declaration(
        "tFileOutputDelimited",
        "Writes a delimited file, which appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=(
            FILE,
            Option("header", BOOL, True, "Start a new file with the column names."),
            Option("separator", STR, ",", "One character.", check=check_dialect),
            ENCODING,
            Option("append", BOOL, False, "Add to the file, and don't replace it."),
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
)
