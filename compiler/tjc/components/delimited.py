"""Components that read and write delimited files."""

from tjc.components import aggregate
from tjc.components.declaration import (
    BY_ITSELF,
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.components.formats import (
    ENCODING,
    FILE,
    NUMBER_MARKS,
    ROWS_READ,
    ROWS_WRITTEN,
    add_scan,
    check_header_names,
)
from tjc.components.support import named_code
from tjc.components.text_options import (
    APPEND,
    CHECK_HEADER,
    COMPRESSION,
    FILE_NAME,
    OUTPUT_OPTIONS,
    ROW_SEPARATOR,
    SKIP,
    SLICE,
    reading_options,
    writing_options,
)
from tjc.functions.conversions import literal
from tjc.ir.operators import MAIN, REJECT, Sink
from tjc.ir.types import BOOL, STR, has_dynamic
from tjc.runtime import delimited_dialects, failure
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_MARKS = ("separator", "quote", "escape", "row_separator")


def _check_marks(site: Site) -> None:
    known = {it: site.constant(it) for it in _MARKS}
    marks = {name: it for name, it in known.items() if isinstance(it, str)}
    # A quote that only the run will know clashes with nothing yet.
    unquoted = (literal("none"), literal("raw"))
    if "quote" not in marks or site.values.get("quoting") in unquoted:
        marks["quote"] = ""
    try:
        delimited_dialects.check_marks("", **marks)
    except failure.JobFailure as error:
        node = next(site.nodes[it] for it in _MARKS if it in site.nodes)
        hint = 'examples: separator=";", separator="||", quote="\'", quote="" for none'
        site.report.error(node.span, str(error), hint)


def _is_plain(site: Site, *others: Option) -> bool:
    """Whether the small classes for CSV will do: none of `others` is written."""
    separator = site.constant("separator")
    is_short = isinstance(separator, str) and len(separator) == 1
    is_known = is_short or "separator" not in site.values
    return is_known and not site.given(*(it.name for it in others))


def _read(site: Site) -> None:
    schema, options = site.schema(), reading_options(site)
    _check_marks(site)
    if site.constant("header") is not False:
        check_header_names(site, schema[:-1] if has_dynamic(schema) else schema)
    reader = "DynamicReader" if has_dynamic(schema) else "DelimitedReader"
    if not has_dynamic(schema) and not _is_plain(site, *_QUOTES, ROW_SEPARATOR, *SLICE):
        options = (("cutter", named_code("DialectFile")), *options)
    add_scan(site, reader, schema, options, True)


def _write(site: Site) -> None:
    _check_marks(site)
    is_plain = _is_plain(site, *_QUOTES, *OUTPUT_OPTIONS)
    is_plain = is_plain and site.constant("quoting") in ("needed", "raw")
    writer = "DelimitedWriter" if is_plain else "DialectWriter"
    options = writing_options(site)
    respells = "respell" in dict(options)
    as_text = frozenset(
        it.name for it in site.source.schema if not (respells and it.type.numeric)
    )
    site.add(Sink(site.name, site.name, site.source, writer, options, as_text))


def _pivot(site: Site) -> None:
    """Group by the keys and the pivot; the writer then turns the groups."""
    _check_marks(site)
    keys, pivot = site.items("by"), site.nodes.get("pivot")
    if pivot:
        site.nodes["by"] = tree.Items(pivot.span, (*keys, pivot))
    aggregate.COMPONENTS[0].lower(site)
    options = (("keys", literal(len(keys))), *writing_options(site))
    groups = site.ports.pop(MAIN)
    site.operators.append(
        Sink(f"{site.name} file", site.name, groups, "PivotWriter", options)
    )


_QUOTES = (
    Option("quote", STR, '"', 'The character around a field; `""` for none.'),
    Option(
        "escape",
        STR,
        "",
        "The character that makes a mark plain text. Without one, a quote is doubled.",
    ),
)
_QUOTING = Option(
    "quoting",
    STR,
    "needed",
    "Which fields are quoted; `data` is all but the header's. One that needs it is an "
    "error with `none`, and written as it is with `raw`.",
    choices=("needed", "all", "data", "none", "raw"),
)
_WRITING = (
    FILE,
    Option("header", BOOL, True, "Start a new file with the column names."),
    Option("separator", STR, ",", "One or more characters."),
    ENCODING,
    APPEND,
    CHECK_HEADER,
    *_QUOTES,
    _QUOTING,
    COMPRESSION,
    *OUTPUT_OPTIONS,
)

COMPONENTS: tuple[Declaration, ...] = (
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
            SKIP,
            Option(
                "separator",
                STR,
                None,
                "One or more characters. If not given: the one that fits the header, or `,`.",
            ),
            ENCODING,
            Option("trim", BOOL, False, "Remove the spaces around each field."),
            Option(
                "ragged",
                BOOL,
                False,
                "Pad short rows and cut long ones; else they are bad.",
            ),
            Option(
                "drop_empty",
                STR,
                "rows",
                "What is passed over: `rows` whose fields are all empty, only `lines` "
                "with no characters, or `none`.",
                choices=("rows", "lines", "none"),
            ),
            *NUMBER_MARKS,
            *_QUOTES,
            ROW_SEPARATOR,
            *SLICE,
            COMPRESSION,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputDelimited",
        "Writes a delimited file, which appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=_WRITING,
        ports=(MAIN,),
        variables=(ROWS_WRITTEN, FILE_NAME),
    ),
    Declaration(
        "tPivotToColumnsDelimited",
        "Writes a delimited file with a row for each group and a column for each value "
        "of the pivot, both in first-seen order.",
        _pivot,
        Input.REQUIRED,
        options=(
            Option("by", "list of keys", None, "The rows' keys, as in `[row.shop]`."),
            Option(
                "pivot",
                "column",
                REQUIRED,
                "Its values name the columns, as in `row.month`.",
            ),
            Option(
                "values",
                "columns",
                REQUIRED,
                "As for tAggregateRow: `{total = sum(row.x)}`. Several give `VALUE_name` each.",
            ),
            *_WRITING,
        ),
        variables=(
            counter("NB_LINE", "input", "Rows taken."),
            counter("NB_LINE_OUT", BY_ITSELF, "Rows written."),
            FILE_NAME,
        ),
    ),
)
