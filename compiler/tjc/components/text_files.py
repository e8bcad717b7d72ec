"""Components for text files that are not delimited: positional, lines, properties."""

from dataclasses import replace

from tjc.analysis.declarations import entries_of
from tjc.components.declaration import (
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
)
from tjc.components.formats import (
    ENCODING,
    FILE,
    NUMBER_MARKS,
    ROWS_READ,
    ROWS_WRITTEN,
    add_scan,
)
from tjc.components.orchestration import check_positive
from tjc.components.support import mapped
from tjc.components.text_options import (
    APPEND,
    CHECK_HEADER,
    COMPRESSION,
    FILE_NAME,
    OUTPUT_OPTIONS,
    ROW_SEPARATOR,
    SKIP,
    SLICE,
    name_ending,
    reading_options,
    writing_options,
)
from tjc.functions.conversions import literal
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import Items, Literal
from tjc.ir.operators import MAIN, REJECT, Produce, Scan, Sink
from tjc.ir.types import (
    BOOL,
    BYTES,
    INT,
    STR,
    Column,
    Schema,
    has_dynamic,
    list_of,
)
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_INI_ONLY = ("section", "inline_comments")
_SIDES = ("left", "right", "center")


def _widths(site: Site, schema: Schema) -> list[int]:
    node, given = site.nodes.get("widths"), site.values.get("widths")
    widths: list[object] = [it.length for it in schema]
    if given:
        parts = given.parts if isinstance(given, Items) else (given,)
        widths = [it.value if isinstance(it, Literal) else None for it in parts]
    elif len(widths) > 1 and widths[-1] is None:
        widths.pop()
    sound = [it for it in widths if isinstance(it, int) and it > 0]
    is_known = not site.failed and not any(it.type.unknown for it in schema)
    if has_dynamic(schema):
        message = "a positional file cannot have a dynamic column"
        site.report.error(site.span, message, "declare each column, with its width")
    elif is_known and (sound != widths or len(schema) - len(sound) not in (0, 1)):
        site.report.error(
            node.span if node else site.span,
            f"each of the {len(schema)} columns needs a width; only the last may have none",
            "give them `@length(n)`, or write plain numbers: `widths=[5, 20]`",
        )
    return sound


def _by_column(site: Site, option: str, schema: Schema) -> dict[str, str]:
    """One text for all the columns, or `{name = "text"}` for some."""
    node, names = site.nodes.get(option), [it.name for it in schema]
    nodes: dict[str, tree.Node] = dict.fromkeys(names, node) if node else {}
    if isinstance(node, tree.Record):
        nodes = {}
        for entry in entries_of(node, "column", site.report):
            nodes[entry.name.text] = entry.value or entry
            if entry.name.text not in names and "" not in names:
                site.report.unknown(entry.name.span, "column", entry.name.text, names)
    found = {}
    for name, it in nodes.items():
        text = it.value if isinstance(it, tree.String) else ""
        if option == "align" and text not in _SIDES:
            hint = 'write "left", "right" or "center"'
        elif option == "padding" and (len(text) != 1 or text in "\r\n"):
            hint = "write one character, in quotes"
        else:
            found[name] = text
            continue
        site.report.error(it.span, f"this is no `{option}`", hint)
        break
    return found


def _layout(site: Site, schema: Schema) -> Arguments:
    widths = tuple(map(literal, _widths(site, schema)))
    settings = {it: _by_column(site, it, schema) for it in ("align", "padding")}
    for column in schema:
        pad = settings["padding"].get(column.name, " ")
        is_zeros = pad == "0" and settings["align"].get(column.name, "right") == "right"
        if column.type.numeric and pad in "0123456789+-.," and not is_zeros:
            message = f"this padding would change the number in `{column.name}`"
            hint = 'pad a number with spaces, or with "0" and aligned right'
            site.report.error(site.nodes["padding"].span, message, hint)
    given = ((name, mapped(it)) for name, it in settings.items() if it)
    return (("widths", Items(list_of(INT), widths)), *given)


def _read_positional(site: Site) -> None:
    schema = site.schema()
    options = (*_layout(site, schema), *reading_options(site, "widths"))
    add_scan(site, "PositionalReader", schema, options, gives_text=True)


def _write_positional(site: Site) -> None:
    options = (*_layout(site, site.source.schema), *writing_options(site, "widths"))
    site.add(Sink(site.name, site.name, site.source, "PositionalWriter", options))


def _read_lines(site: Site) -> None:
    schema = site.schema() if "schema" in site.nodes else (Column("line", STR),)
    if len(schema) > 1 or has_dynamic(schema):
        message = "a whole line goes into one column"
        site.report.error(site.nodes["schema"].span, message, "write `{line: str}`")
    add_scan(site, "LineReader", schema, reading_options(site))


def _read_raw(site: Site) -> None:
    schema = (Column("content", BYTES if site.constant("as_bytes") else STR),)
    call = Invoke("read_whole_file", site.given(*site.options))
    site.add(Produce(site.name, site.name, schema, call), schema)


def _read_properties(site: Site) -> None:
    has_section, kind = "section" in site.values, site.constant("format")
    ini_options = [it for it in _INI_ONLY if it in site.values]
    is_ini = (
        kind == "ini" if kind else ini_options or name_ending(site).endswith(".ini")
    )
    for name in () if is_ini else ini_options:
        message = f"`{name}` is only for an .ini file"
        site.report.error(site.nodes[name].span, message, 'say format="ini"')
    names = ["key", "value", *["section"] * bool(is_ini and not has_section)]
    schema = tuple(Column(it, STR) for it in names)
    reader = "IniReader" if is_ini else "PropertiesReader"
    options = site.given("file", "encoding", *_INI_ONLY)
    site.add(Scan(site.name, site.name, schema, reader, options), schema)


_LAYOUT = (
    Option(
        "widths",
        list_of(INT),
        None,
        "In characters; else each `@length`. With none, the last column has no bound.",
    ),
    Option(
        "align",
        "text, or one for each column",
        None,
        '`"left"` (the default), `"right"` or `"center"`; or as in `{qty = "right"}`.',
    ),
    Option(
        "padding",
        "text, or one for each column",
        None,
        'What fills a field: a space, unless given; or as in `{qty = "0"}`.',
    ),
)
_TEXT = (ROW_SEPARATOR, ENCODING, COMPRESSION)
_KEEP_EMPTY = Option(
    "keep_empty", BOOL, False, "Take lines that are empty or all spaces too."
)
_KEEP_SPACES = Option("keep_spaces", BOOL, False, "Take lines of only spaces too.")

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileInputPositional",
        "Reads a file of fixed-width fields, and checks each against its type.",
        _read_positional,
        options=(
            FILE,
            SCHEMA,
            *_LAYOUT,
            Option(
                "header",
                BOOL,
                None,
                "Whether a line of the columns' names comes first. If not given, it may.",
            ),
            SKIP,
            *SLICE,
            _KEEP_EMPTY,
            _KEEP_SPACES,
            Option("trim", BOOL, True, "Remove the spaces around each field."),
            Option(
                "ragged",
                BOOL,
                False,
                "Pad short lines and cut long ones; else they are bad.",
            ),
            *_TEXT,
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputPositional",
        "Writes a file of fixed-width fields. A value that is too long is an error.",
        _write_positional,
        Input.REQUIRED,
        options=(
            FILE,
            *_LAYOUT,
            Option("header", BOOL, False, "Start with the column names, cut to fit."),
            Option("truncate", BOOL, False, "Cut a `str` that is too long."),
            ENCODING,
            APPEND,
            CHECK_HEADER,
            COMPRESSION,
            *OUTPUT_OPTIONS,
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN, FILE_NAME),
    ),
    Declaration(
        "tFileInputFullRow",
        "Gives each line of a file as a row.",
        _read_lines,
        options=(
            FILE,
            replace(
                SCHEMA, default=None, doc="One column; `{line: str}` if not given."
            ),
            SKIP,
            *SLICE,
            _KEEP_EMPTY,
            _KEEP_SPACES,
            *_TEXT,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileInputRaw",
        "Gives a whole file as one row, in the column `content`.",
        _read_raw,
        options=(
            FILE,
            Option("as_bytes", BOOL, False, "Give `bytes`, not `str`.", fixed=True),
            ENCODING,
            Option(
                "max_bytes",
                INT,
                256_000_000,
                "A larger file is an error.",
                check=check_positive,
            ),
        ),
        ports=(MAIN,),
        variables=(Variable("FILENAME_PATH", STR, "The file's path, as given."),),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileInputProperties",
        "Reads a Java .properties or an .ini file as rows of `key` and `value`.",
        _read_properties,
        options=(
            FILE,
            Option(
                "format",
                STR,
                None,
                "If not given: `ini` with `section`, or a name written with `.ini` at its end.",
                choices=("properties", "ini"),
            ),
            Option(
                "section",
                STR,
                None,
                "The section to read; else all, with a column `section`.",
            ),
            Option(
                "inline_comments",
                BOOL,
                None,
                "Whether ` #` or ` ;` ends an .ini value. If not given, such a value is an error.",
            ),
            ENCODING,
        ),
        ports=(MAIN,),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileRowCount",
        "Counts a file's lines, a header among them. Quotes mean nothing to it.",
        lambda site: site.act(Invoke("count_rows", reading_options(site))),
        Input.OPTIONAL,
        options=(FILE, replace(_KEEP_EMPTY, default=True), _KEEP_SPACES, *_TEXT),
        ports=(MAIN,),
        variables=(Variable("COUNT", INT, "The number of lines."),),
        in_tests=InTests.RUNS,
    ),
)
