"""Components that read and write XML files."""

from dataclasses import replace

from tjc.components.declaration import (
    SCHEMA,
    Declaration,
    Input,
    InTests,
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
)
from tjc.components.text_options import SKIP_EMPTY, empty_file_option
from tjc.components.xml_options import (
    NAMESPACES,
    NODES,
    READ_LOOP,
    READING,
    WRITING,
    WRITTEN_LOOP,
    check_tag,
    node_columns,
    reading_options,
    writing_options,
)
from tjc.ir.operators import MAIN, REJECT, Sink
from tjc.ir.types import BOOL, INT, STR
lazy from tjc.analysis.site import Site


def _read(site: Site) -> None:
    schema = site.schema()
    options = (
        *reading_options(site, schema, node_columns(site, schema)),
        *site.given("file", "limit", "encoding", "decimal_mark", "thousands"),
    )
    add_scan(site, "XmlReader", schema, options)


def _write(site: Site, loop: str, is_flat: bool = False) -> None:
    schema = site.source.schema
    nodes = node_columns(site, schema)
    options, shape = writing_options(site, schema, loop, nodes, is_flat)
    writer = "GroupedXmlWriter" if shape and shape.levels[2:] else "XmlWriter"
    if site.constant("append"):
        writer = f"Appending{writer}"
        if shape and (shape.root.has_columns() or not shape.levels[1:]):
            message = "a file whose root holds columns cannot be appended to"
            hint = "write a constant into the loop: \"/orders[@version='1']/order\""
            site.report.error(site.nodes["append"].span, message, hint)
    options += site.given("file", "encoding", "indent_width")
    options += empty_file_option(site, bool(site.constant("append")))
    site.add(Sink(site.name, site.name, site.source, writer, options))


def _write_flat(site: Site) -> None:
    _write(site, f"/{site.constant('root')}/{site.constant('row')}", is_flat=True)


_OUTPUT = (
    *WRITING,
    NAMESPACES,
    NODES,
    ENCODING,
    Option("indent", BOOL, True, "Put each element on a line of its own."),
    Option("indent_width", INT, 2, "Spaces for each level.", check=check_not_negative),
    replace(SKIP_EMPTY, fixed=True),
    Option("append", BOOL, False, "Add the rows after the file's own.", fixed=True),
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileInputXML",
        "Reads a row for each element that `loop` matches. A column is the child or "
        "attribute of its name, or what its `@path` finds. See [XML](xml.md).",
        _read,
        options=(
            replace(FILE, doc="The file's path. One that ends in `.gz` is unpacked."),
            READ_LOOP,
            SCHEMA,
            NAMESPACES,
            NODES,
            *READING,
            Option(
                "limit", INT, None, "The most rows to read.", check=check_not_negative
            ),
            replace(
                ENCODING, default=None, doc="In place of the one that it declares."
            ),
            *NUMBER_MARKS,
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputXML",
        "Writes an element for each row, under one root. See [XML](xml.md#writing).",
        _write_flat,
        Input.REQUIRED,
        options=(
            FILE,
            Option("root", STR, "root", "The root's tag.", fixed=True, check=check_tag),
            Option("row", STR, "row", "Each row's tag.", fixed=True, check=check_tag),
            *_OUTPUT,
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
    Declaration(
        "tAdvancedFileOutputXML",
        "Writes a tree. Columns whose paths lead to an ancestor of the loop's element "
        "group the rows. See [XML](xml.md#writing).",
        lambda site: _write(site, str(site.constant("loop"))),
        Input.REQUIRED,
        options=(FILE, WRITTEN_LOOP, *_OUTPUT),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
)
