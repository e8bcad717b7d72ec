"""Components that read, write and find files."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tjc.components.declaration import (
    BY_ITSELF,
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    Option,
    Variable,
    check_not_negative,
    counter,
)
from tjc.components.orchestration import check_positive, check_seconds
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Invoke
from tjc.ir.jobs import Loop
from tjc.ir.operators import ERROR_COLUMNS, LINE_COLUMN, MAIN, REJECT, Scan, Sink
from tjc.ir.types import BOOL, FLOAT, INT, STR, Column, Schema, list_of
from tjc.runtime import delimited_file, delimited_writer, failure

if TYPE_CHECKING:
    from tjc.analysis.site import Site


def _check_dialect(separator: str | None = None, encoding: str = "utf-8") -> None:
    try:
        delimited_writer.check_dialect("", separator, encoding)
    except (failure.JobFailure, ValueError) as error:
        hint = 'examples: separator=";", separator="\\t", encoding="cp1252"'
        raise Misuse(str(error), hint) from None


def _check_mark(mark: str) -> None:
    if len(mark) != 1 or mark.isalnum() or mark in "+-":
        raise Misuse(
            f"{mark!r} cannot be a mark in a number", 'use "." "," "\'" or " "'
        )


def with_error_columns(site: "Site", schema: Schema, extra: Schema) -> Schema:
    """A reject's own columns replace any of the same name."""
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


def _read(site: "Site") -> None:
    schema = site.schema()
    seen: dict[str, Column] = {}
    for column in schema if site.constant("header") is not False else ():
        first = seen.setdefault(delimited_file.header_key(column.name), column)
        if first is not column:
            message = f"a header cannot tell `{column.name}` from `{first.name}`"
            site.report.error(
                column.span or site.span, message, "rename one, or say header=False"
            )
    if "thousands" in site.values and site.value("thousands") == site.value(
        "decimal_mark"
    ):
        message = "the thousands mark is also the decimal mark"
        site.report.error(site.nodes["thousands"].span, message, 'say decimal_mark=","')
    site.add(Scan(site.name, site.name, schema, site.given(*site.options)), schema)
    add_raw_rejects(site, schema)


def add_raw_rejects(site: "Site", schema: Schema) -> None:
    """A source's rejects hold its columns as text."""
    raw = tuple(replace(column, type=STR) for column in schema)
    site.port(with_error_columns(site, raw, (*ERROR_COLUMNS, LINE_COLUMN)), REJECT)


def _write(site: "Site") -> None:
    options = site.given("file", "header", "separator", "encoding", "append")
    site.add(Sink(site.name, site.name, site.source, "DelimitedWriter", options))


def _list(site: "Site") -> None:
    site.work = Loop(Invoke("each_file", site.given(*site.options)))


def _wait(site: "Site") -> None:
    site.work = Loop(Invoke("each_file_event", site.given(*site.options)))


_FOLDER_OPTIONS = (
    Option("directory", STR, REQUIRED, "The folder."),
    Option("masks", list_of(STR), ("*",), "Glob patterns; letter case counts."),
    Option("recursive", BOOL, False, "Look in subfolders too."),
)
_FILE = Option("file", STR, REQUIRED, "The file's path.")
_ENCODING = Option(
    "encoding",
    STR,
    "utf-8",
    "Any that Python knows.",
    check=lambda it: _check_dialect(encoding=it),
)

COMPONENTS = (
    Declaration(
        "tFileInputDelimited",
        "Reads a CSV or other delimited file, and checks every field against its type.",
        _read,
        options=(
            _FILE,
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
                check=_check_dialect,
            ),
            _ENCODING,
            Option("trim", BOOL, False, "Remove the spaces around each field."),
            Option(
                "ragged",
                BOOL,
                False,
                "Pad short rows and cut long ones; else they are bad.",
            ),
            Option(
                "decimal_mark",
                STR,
                ".",
                "The mark before a fraction.",
                check=_check_mark,
            ),
            Option(
                "thousands",
                STR,
                None,
                "The mark between groups of digits.",
                check=_check_mark,
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(counter("NB_LINE", BY_ITSELF, "Rows read, bad ones included."),),
    ),
    Declaration(
        "tFileOutputDelimited",
        "Writes a delimited file, which appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=(
            _FILE,
            Option("header", BOOL, True, "Start a new file with the column names."),
            Option("separator", STR, ",", "One character.", check=_check_dialect),
            _ENCODING,
            Option("append", BOOL, False, "Add to the file, and don't replace it."),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", BY_ITSELF, "Rows written."),),
    ),
    Declaration(
        "tFileList",
        "Iterates over a folder's files, sorted by path. A missing folder is an error.",
        _list,
        options=_FOLDER_OPTIONS,
        controls=("iterate",),
        variables=(
            Variable("CURRENT_FILE", STR, "The file's name."),
            Variable("CURRENT_FILEPATH", STR, "Its absolute path."),
            Variable("CURRENT_FILEDIRECTORY", STR, "Its folder."),
            Variable("CURRENT_FILEEXTENSION", STR, "Its extension, without the dot."),
            Variable("NB_FILE", INT.or_none(), "Files so far."),
        ),
    ),
    Declaration(
        "tWaitForFile",
        "Watches a folder, and iterates when a file is created, modified or deleted.",
        _wait,
        options=(
            *_FOLDER_OPTIONS,
            Option(
                "event",
                STR,
                "created",
                "What to wait for.",
                choices=("created", "modified", "deleted", "any"),
            ),
            Option(
                "include_present",
                BOOL,
                False,
                "Also give the files that are there at the start.",
            ),
            Option(
                "interval", FLOAT, 5, "Seconds between looks.", check=check_positive
            ),
            Option(
                "stable_for",
                FLOAT,
                0,
                "Seconds for which a file must keep its size and time before it is given.",
                check=check_seconds,
            ),
            Option(
                "max_rounds",
                INT.or_none(),
                None,
                "End, without failing, after this many looks.",
                check=check_positive,
            ),
            Option(
                "timeout",
                FLOAT.or_none(),
                None,
                "Fail after this many seconds without a file.",
                check=check_positive,
            ),
            Option("keep_going", BOOL, False, "Go on after the first file."),
        ),
        controls=("iterate",),
        variables=(
            Variable("FILENAME", STR, "The file's name."),
            Variable("CURRENT_FILEPATH", STR, "Its absolute path."),
            Variable(
                "PRESENT_FILE",
                STR.or_none(),
                "That path, if it was there at the start.",
            ),
            Variable("CREATED_FILE", STR.or_none(), "That path, if it was created."),
            Variable("UPDATED_FILE", STR.or_none(), "That path, if it was modified."),
            Variable("DELETED_FILE", STR.or_none(), "That path, if it was deleted."),
            Variable("CURRENT_ITERATION", INT, "The iteration's number, from 1."),
            Variable("NB_FILE", INT.or_none(), "Files so far."),
        ),
    ),
    Declaration(
        "tFileExist",
        "Finds out whether a file or folder exists.",
        lambda site: site.act(site.invoke("check_file", "file")),
        Input.OPTIONAL,
        options=(_FILE,),
        ports=(MAIN,),
        variables=(
            Variable("EXISTS", BOOL, "Whether it exists."),
            Variable("FILENAME", STR, "The path that was looked for."),
        ),
    ),
)
