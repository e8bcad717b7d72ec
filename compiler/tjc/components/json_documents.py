"""Components that read and write JSON, in files and in columns."""

from dataclasses import replace

from tjc.analysis.expressions import check
from tjc.components.columns import passed_on
from tjc.components.declaration import (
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
    refuse_incoming_names,
    reject_schema,
)
from tjc.components.json_templates import (
    Members,
    add_member,
    write_field,
    written_keys,
)
from tjc.components.support import listed, made, mapped
from tjc.components.text_options import (
    COMPRESSION,
    reading_options,
    writing_options,
)
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.functions.json_values import parsed_path
from tjc.ir.actions import Arguments
from tjc.ir.expressions import (
    POISON,
    ROW,
    Call,
    Expr,
    Field,
    Once,
    OnNone,
    RuntimeSchema,
    Spelling,
)
from tjc.ir.operators import MAIN, REJECT, Output, Select, Sink, Unnest
from tjc.ir.types import BOOL, OBJECT, STR, Kind, Schema
from tjc.runtime import json_stream, json_writer
lazy from tjc.analysis.site import Site

_EXTRACT = Spelling("a(flow, b)", fails=True, on_none=OnNone.CALLED)


def _check_loop(text: str) -> None:
    if text.strip() == ".." or text.strip().startswith("../"):
        raise Misuse("a loop starts at the top of the document", "start it with `$`")
    parsed_path(text)


def _as_option(paths: dict[str, Expr]) -> Arguments:
    return (("paths", mapped(paths)),) if paths else ()


def _read_paths(site: Site, schema: Schema) -> Arguments:
    for column in schema:
        try:
            if column.path and column.type.kind is Kind.DYNAMIC:
                raise Misuse(
                    "a dynamic column takes the row's other keys", "remove @path"
                )
            if column.path:
                parsed_path(column.path)
        except Misuse as misuse:
            site.report.error(column.span or site.span, str(misuse), misuse.hint)
    return _as_option({it.name: literal(it.path) for it in schema if it.path})


def _read(site: Site) -> None:
    schema = site.schema()
    options = reading_options(site) + _read_paths(site, schema)
    add_scan(site, "JsonReader", schema, options)


def _write(site: Site) -> None:
    members: Members = {}
    paths: dict[str, Expr] = {}
    for column in site.source.schema:
        if column.type.kind is not Kind.DYNAMIC:
            add_member(site, members, column, POISON)
            if (keys := written_keys(column)) != [column.name]:
                paths[column.name] = listed(keys)
    _check_form(site)
    options = writing_options(site) + _as_option(paths)
    site.add(Sink(site.name, site.name, site.source, "JsonWriter", options))


def _check_form(site: Site) -> None:
    file, lines = site.constant("file"), site.constant("lines")
    if isinstance(file, str) and "lines" not in site.values:
        lines = json_stream.is_json_lines(file, None)
    if lines is False and site.constant("append"):
        span = site.nodes["append"].span
        site.report.error(span, json_writer.APPENDS_JSON_LINES, "say lines=True")
    if lines and "block" in site.values:
        span = site.nodes["block"].span
        site.report.error(span, json_writer.NO_BLOCK_IN_JSON_LINES, "say lines=False")


def _extractor(site: Site, schema: Schema) -> Expr:
    given = dict(_read_paths(site, schema) + site.given("loop", "unmatched", "sparse"))
    if marks := site.given("decimal_mark", "thousands"):
        given["numbers"] = made("NumberMarks", **dict(marks))
    columns = RuntimeSchema(OBJECT, schema)
    extractor = made("JsonExtractor", literal(site.name), columns, **given)
    return Once(OBJECT, (extractor,), site.name)


def _extract(site: Site) -> None:
    schema, incoming, node = site.schema(), site.source.schema, site.nodes.get("field")
    field = check(node, site.scope) if node else POISON
    is_usable = field.type.kind in (Kind.STR, Kind.OBJECT, Kind.UNKNOWN)
    if node and (field.type.secret or not is_usable):
        message = f"`field` takes JSON text or an object, not {field.type}"
        site.report.error(node.span, message, "name a column, as in `field=row.body`")
    refuse_incoming_names(site, incoming, schema)
    rows = Call(OBJECT, (_extractor(site, schema), field), _EXTRACT)
    # Messages about a bad row start with this name.
    alias = field.name if isinstance(field, Field) and field.name != ROW else "field"
    values = passed_on(incoming) + passed_on(schema, alias)
    output = Output(site.port(incoming + schema), values)
    steps = (Unnest(alias, rows, schema),)
    reject = site.port(reject_schema(site), REJECT) if site.is_linked(REJECT) else None
    site.operators.append(
        Select(site.name, site.name, site.source, steps, (output,), reject)
    )


_LINES = Option(
    "lines",
    BOOL,
    None,
    "JSON Lines, a value on each line. If not given: whether the name ends in "
    "`.jsonl` or `.ndjson`.",
)
_SPARSE = Option(
    "sparse",
    BOOL,
    False,
    "Allow a column or loop that matches nothing anywhere.",
    fixed=True,
)
_GIVEN = counter("NB_LINE", MAIN, "Rows given.")

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileInputJSON",
        "Reads a [JSON](json.md) document or JSON Lines. A column is found by its "
        "name, or by its `@path`.",
        _read,
        options=(
            FILE,
            SCHEMA,
            Option(
                "loop",
                STR,
                None,
                "A JSONPath to the rows. If not given: each line, the top-level "
                "array, or an object's only array.",
                check=_check_loop,
            ),
            _LINES,
            COMPRESSION,
            _SPARSE,
            ENCODING,
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputJSON",
        "Writes each row as a JSON object, nested by the columns' `@path`. The file "
        "appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=(
            FILE,
            Option("block", STR, None, "Put the array in an object, under this key."),
            _LINES,
            COMPRESSION,
            Option("append", BOOL, False, "Add to a file of JSON Lines."),
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
    Declaration(
        "tExtractJSONFields",
        "Adds columns from the JSON in a column, and repeats the row for each match "
        "of `loop`.",
        _extract,
        Input.REQUIRED,
        options=(
            Option("field", "text or object", REQUIRED, "As in `row.body`."),
            replace(SCHEMA, doc="The columns to add."),
            Option(
                "loop",
                STR,
                "$",
                "A JSONPath to the rows. `$` is an object, or an array's items.",
                check=_check_loop,
            ),
            Option(
                "unmatched",
                STR,
                "keep",
                "For a row with no JSON or no match. A kept row gets None.",
                choices=("keep", "reject", "drop"),
            ),
            _SPARSE,
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(_GIVEN,),
    ),
    Declaration(
        "tWriteJSONField",
        "Adds a column of JSON text. With `by`, gives one row for each group: its "
        "keys and that column.",
        write_field,
        Input.REQUIRED,
        options=(
            Option("column", STR, "json", "The new column's name.", fixed=True),
            Option(
                "value",
                "template",
                None,
                "As in `{row.id, address = {row.city}}`. If not given: `{row.*}`.",
            ),
            Option(
                "by",
                "list of columns",
                None,
                "As in `[row.id]`; `[]` makes one group. A `[...]` of one item in "
                "`value` gets an item for each row.",
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(_GIVEN,),
    ),
)
