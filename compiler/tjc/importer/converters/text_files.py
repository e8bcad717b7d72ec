"""Text files that are not delimited, the pivot, and Parquet."""

from tjc.importer.columns import by_name, our_type, schema_of
from tjc.importer.converters.delimited import placing, writing_marks
from tjc.importer.converters.file_rows import (
    add_reader,
    add_writer,
    fields_of,
    read_schema,
)
from tjc.importer.converters.file_settings import (
    MISSING_FILE,
    Options,
    encoding_of,
    file_of,
    mark,
    no_compression,
    number_marks,
    read_encoding,
    slice_of,
    ticked_columns,
    written_encoding,
)
from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes

_SIDES = {"L": "left", "R": "right", "C": "center"}
_PIVOT_FUNCTIONS = ("sum", "count", "min", "max", "first", "last")


def _lines(draft: Draft, drops_empty: bool) -> Options:
    file, end = file_of(draft), mark(draft, "ROWSEPARATOR", "\n")
    if end == "":
        raise Untranslatable(f"{draft.component.kind} with no row separator")
    return {
        "row_separator": None if end == "\r\n" else end,
        "encoding": read_encoding(draft),
        "keep_empty": not drops_empty,
        "keep_spaces": drops_empty,
        "compression": "zip" if draft.flag("UNCOMPRESS") else no_compression(file),
    }


@converts("tFileInputFullRow", ignores=["DIE_ON_ERROR"])
def _full_row(draft: Draft) -> None:
    declared = draft.schema()
    line = Column(declared[0].name if declared else "line", "String", False)
    draft.add(
        "tFileInputFullRow",
        file=file_of(draft),
        schema=None if line.name == "line" else schema_of([line]),
        **slice_of(draft),
        **_lines(draft, draft.flag("REMOVE_EMPTY_ROW", True)),
    )
    draft.incoming = (line,)
    draft.adapt(to=declared or (line,))
    draft.gives(draft.incoming)


@converts("tFileRowCount")
def _row_count(draft: Draft) -> None:
    options = _lines(draft, draft.flag("IGNORE_EMPTY_ROW"))
    draft.add("tFileRowCount", file=file_of(draft), **options)


@converts("tFileInputRaw", ignores=["AS_STRING"])
def _raw(draft: Draft) -> None:
    as_bytes = draft.flag("AS_BYTEARRAY")
    if draft.flag("AS_INPUTSTREAM"):
        raise Untranslatable("a Java stream in tFileInputRaw")
    if not draft.flag("DIE_ON_ERROR"):
        draft.differs(MISSING_FILE)
    encoding = None if as_bytes else encoding_of(draft)
    draft.add(
        "tFileInputRaw", file=file_of(draft), as_bytes=as_bytes, encoding=encoding
    )
    draft.gives((Column("content", "byte[]" if as_bytes else "String", False),))


@converts("tFileInputProperties")
def _properties(draft: Draft) -> None:
    form = draft.text("FILE_FORMAT", "PROPERTIES_FORMAT")
    is_ini = form == "INI_FORMAT"
    if form == "XML_FORMAT" or (is_ini and draft.text("RETRIVE_MODE").endswith("KEY")):
        raise Untranslatable("properties in XML, or found by key")
    draft.add(
        "tFileInputProperties",
        file=file_of(draft),
        format="ini" if is_ini else "properties",
        section=draft.value("SECTION_NAME") if is_ini else None,
        encoding=encoding_of(draft),
    )
    draft.gives(tuple(Column(it, "String", False) for it in ("key", "value")))
    draft.differs("Properties come in the file's order; Talend gave a hash table's.")


def _layout(draft: Draft) -> Options:
    rows = list(zip(draft.schema(), draft.table("FORMATS")))
    sides = {it.name: _SIDES.get(row["ALIGN"].strip("'\""), "left") for it, row in rows}
    pads = {it.name: draft.java(row["PADDING_CHAR"]).constant for it, row in rows}
    return {
        "widths": _widths([row["SIZE"] for _, row in rows]),
        "align": {name: it for name, it in sides.items() if it != "left"} or None,
        "padding": {name: it for name, it in pads.items() if it != " "} or None,
    }


def _widths(sizes: list[str]) -> list[int]:
    """A last `*` is the rest of the line."""
    sizes = [it.strip('" ') for it in sizes]
    sizes = sizes[:-1] if sizes[-1:] == ["*"] else sizes
    if not all(map(str.isdecimal, sizes)):
        raise Untranslatable("a computed width in a positional file")
    return list(map(int, sizes))


@converts("tFileInputPositional", ignores=["CHECK_DATE", "PROCESS_LONG_ROW"])
def _read_positional(draft: Draft) -> None:
    columns, trims = draft.schema(), draft.flag("TRIMALL")
    if draft.text("PATTERN_UNITS") == "BYTES" and encoding_of(draft) == "utf-8":
        draft.differs("The widths of a positional file count characters, not bytes.")
    if draft.flag("ADVANCED_OPTION"):
        layout = _layout(draft)
    else:
        sizes = str(draft.constant("PATTERN", "")).split(",")[: len(columns)]
        layout = {"widths": _widths(sizes)}
    trimmed = () if trims else ticked_columns(draft, "TRIMSELECT", "TRIM")
    fields = fields_of(draft, columns, trimmed=trimmed)
    add_reader(
        draft,
        "tFileInputPositional",
        fields,
        file=file_of(draft),
        schema=read_schema(fields),
        **layout,
        header=False,
        **slice_of(draft),
        trim=trims,
        ragged=True,
        **_lines(draft, draft.flag("REMOVE_EMPTY_ROW", True)),
        **number_marks(draft),
    )


@converts("tFileOutputPositional", ignores=["CREATE", "FLUSHONROW", "ROW_MODE"])
def _write_positional(draft: Draft) -> None:
    file, header = file_of(draft), draft.flag("INCLUDEHEADER")
    rows = zip(draft.schema(), draft.table("FORMATS"))
    kept = {
        row.get("KEEP", "A").strip("'\"") for it, row in rows if it.type == "String"
    }
    if kept - {"A"} and kept != {"L"}:
        raise Untranslatable("cutting some positional fields, or their starts")
    add_writer(
        draft,
        "tFileOutputPositional",
        file=file,
        **_layout(draft),
        header=header,
        truncate=kept == {"L"},
        row_separator=mark(draft, "ROWSEPARATOR", "\n"),
        encoding=written_encoding(draft),
        **placing(draft, header),
        **number_marks(draft),
        compression=no_compression(file),
    )
    draft.differs(
        "A value that overflows its positional field is an error, and zeros go after "
        "a number's sign and never stand for None."
    )


@converts("tPivotToColumnsDelimited", ignores=["CREATE"])
def _pivot(draft: Draft) -> None:
    function = draft.text("AGGREGATION_FUNCTION", "sum")
    pivot, figure = draft.text("PIVOT_COLUMN"), draft.text("AGGREGATION_COLUMN")
    keys = [it["INPUT_COLUMN"] for it in draft.table("GROUPBYS")]
    known = by_name(draft.incoming)
    if function not in _PIVOT_FUNCTIONS or not {pivot, figure, *keys} <= set(known):
        raise Untranslatable("a pivot by a column that its row lacks")
    if draft.is_linked():
        raise Untranslatable("rows that go on from a pivot")
    value = nodes.call(function, *[nodes.member("row", figure)] * (function != "count"))
    draft.add(
        "tPivotToColumnsDelimited",
        file=file_of(draft),
        by=[nodes.member("row", it) for it in keys],
        pivot=nodes.member("row", pivot),
        values={f"{function}_{figure}": value},
        **writing_marks(draft),
        skip_empty=draft.flag("DELETE_EMPTYFILE"),
    )


@converts("tFileInputParquet")
def _read_parquet(draft: Draft) -> None:
    columns = draft.schema()
    draft.add("tFileInputParquet", file=file_of(draft), schema=schema_of(columns))
    if any(our_type(it.type) == "datetime" for it in columns):
        draft.differs("A Parquet timestamp that has a zone needs `time_zone`.")


@converts("tFileOutputParquet")
def _write_parquet(draft: Draft) -> None:
    packing = draft.text("COMPRESSION", "UNCOMPRESSED").lower()
    if draft.text("FILE_ACTION") == "CREATE":
        draft.differs("A Parquet file that exists is replaced; Talend failed.")
    decimals = [it for it in draft.schema() if it.type == "BigDecimal"]
    if any(it.precision is None for it in decimals):
        raise Untranslatable("a BigDecimal with no precision in a Parquet file")
    add_writer(
        draft,
        "tFileOutputParquet",
        file=file_of(draft),
        compression=packing.replace("uncompressed", "none"),
    )
