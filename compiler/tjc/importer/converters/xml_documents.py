"""XML, in files and in columns."""

from collections.abc import Mapping
from dataclasses import replace

from tjc.importer.columns import by_name
from tjc.importer.converters.document_paths import (
    Paths,
    add_extractor,
    add_file_reader,
    may_have_paths,
    paths_of,
)
from tjc.importer.converters.document_trees import (
    document_name,
    give_document,
    group_keys,
    keys_of,
    spots_of,
)
from tjc.importer.converters.file_rows import add_writer, spell_columns
from tjc.importer.converters.file_settings import (
    Options,
    count,
    encoding_of,
    file_of,
    number_marks,
    read_encoding,
    refuse_streams,
    ticked_columns,
)
from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

_NO_EFFECT_ON_READING = ("IGNORE_NS", "IGNORE_DTD", "CHECK_DATE")
# The first two say only which kind of FILE_VALID is meant.
_NO_EFFECT_ON_WRITING = ("DTD_VALID", "XSL_VALID", "CREATE", "FLUSHONROW")
_SPELLING = (
    "XML is written with the same content, but its spacing and escapes may differ."
)


def _reading(draft: Draft, names: dict[str, str]) -> Options:
    whole = ticked_columns(draft, "MAPPING", "NODECHECK")
    whole |= {it.name for it in draft.schema() if it.type == "Document"}
    draft.differs(
        "An element that holds only elements makes a bad row; Talend joined their texts."
    )
    return {
        "loop": draft.value("LOOP_QUERY"),
        "nodes": [new for old, new in names.items() if old in whole] or None,
        "first_match": True,
        "allow_missing": True,
        "allow_empty": True,
    }


@converts("tFileInputXML", ignores=_NO_EFFECT_ON_READING)
def _read(draft: Draft) -> None:
    paths = paths_of(draft, "MAPPING")
    options = {
        "file": file_of(draft),
        **_reading(draft, {it: it for it in paths}),
        "limit": count(draft, "LIMIT"),
        "encoding": read_encoding(draft),
        **number_marks(draft),
    }
    add_file_reader(draft, "tFileInputXML", paths, options)


@converts("tExtractXMLField", ignores=_NO_EFFECT_ON_READING)
def _extract(draft: Draft) -> None:
    if count(draft, "LIMIT") is not None:
        raise Untranslatable("the option LIMIT of tExtractXMLField")
    field, paths = draft.text("XMLFIELD"), paths_of(draft, "MAPPING")
    add_extractor(
        draft, "tExtractXMLField", field, paths, lambda it: _reading(draft, it)
    )


def _tag(draft: Draft, code: str) -> str:
    if not isinstance(name := draft.java(code, "String").constant, str):
        raise Untranslatable(f"a computed tag in {draft.component.kind}")
    return name


def _flat_paths(draft: Draft) -> Paths:
    paths = {it.name: it.name for it in draft.schema()}
    for column, row in zip(draft.schema(), draft.table("MAPPING")):
        is_own = row.get("SCHEMA_COLUMN_NAME") != "false"
        name = column.name if is_own else _tag(draft, row["LABEL"])
        paths[column.name] = "@" * (row.get("AS_ATTRIBUTE") == "true") + name
    return paths


def _said(draft: Draft, paths: Mapping[str, str | None]) -> Mapping[str, object] | None:
    says_all = may_have_paths(draft)
    return {name: it for name, it in paths.items() if says_all or it != name} or None


def _write_document(draft: Draft) -> None:
    column = by_name(draft.incoming).get(draft.text("DOCUMENT_COL"))
    if not column or draft.is_linked():
        raise Untranslatable("the option INPUT_IS_DOCUMENT of tFileOutputXML")
    draft.adapt(to=(column,))
    draft.add("tFileOutputDelimited", file=file_of(draft), header=False, quoting="raw")
    draft.differs("A whole XML document is written as it is, in UTF-8.")


@converts(
    "tFileOutputXML",
    "tFileOutputXML",
    "tAdvancedFileOutputXML",
    "tFileOutputDelimited",
    ignores=[*_NO_EFFECT_ON_WRITING, "TRIM"],  # TRIM is for whole documents.
)
def _write_flat(draft: Draft) -> None:
    if draft.flag("INPUT_IS_DOCUMENT"):
        return _write_document(draft)
    roots = [_tag(draft, it["TAG"]) for it in draft.table("ROOT_TAGS")] or ["root"]
    row, paths = _tag(draft, draft.text("ROW_TAG", '"row"')), _flat_paths(draft)
    groups = draft.table("GROUP_BY") if draft.flag("USE_DYNAMIC_GROUPING") else []
    if groups:
        raise Untranslatable("the option USE_DYNAMIC_GROUPING of tFileOutputXML")
    is_deep = len(roots) > 1
    add_writer(
        draft,
        "tAdvancedFileOutputXML" if is_deep else "tFileOutputXML",
        file=file_of(draft),
        **(
            {"loop": "/".join(["", *roots, row])}
            if is_deep
            else {"root": roots[0], "row": row}
        ),
        paths=_said(draft, paths),
        none="blank",
        encoding=encoding_of(draft),
        indent_width=0,
        skip_empty=draft.flag("DELETE_EMPTYFILE"),
    )
    draft.differs(_SPELLING)


def _tree(draft: Draft, kept: list[str]) -> Options:
    """Adds a tMap that gives a column for each place, as elements follow their order."""
    spots, loop = spots_of(draft)
    known, paths, namespaces = by_name(draft.incoming), {}, {}
    made: dict[str, tuple[Column, tree.Node]] = {}
    for spot in spots:
        is_bare = spot.kind == "branch" and not any(
            it.steps[: len(spot.steps)] == spot.steps for it in spots if it is not spot
        )
        if spot.kind == "ns":
            namespaces[spot.name or "default"] = spot.value
        elif spot.column or spot.value or is_bare:
            name = spot.column or "constant"
            while name in made or (name != spot.column and name in known):
                name += "_"
            value = (
                nodes.member("row", spot.column)
                if spot.column
                else nodes.node(spot.value)
            )
            column = known.get(spot.column, Column(name, "String", False))
            made[name] = replace(column, name=name), value
            paths[name] = _relative(
                spot.steps, loop, spot.name * (spot.kind == "attri")
            )
    for name in kept:
        made.setdefault(name, (known[name], nodes.member("row", name)))
    if list(made) != list(known):
        record = nodes.record(nodes.entry(name, it) for name, (_, it) in made.items())
        draft.add_columns(record, tuple(column for column, _ in made.values()))
    draft.differs(_SPELLING)
    creates = draft.flag("CREATE_EMPTY_ELEMENT", True)
    is_expanded = draft.flag("EXPAND_EMPTY_ELM")
    if creates and any("@" in it for it in paths.values()):
        draft.differs("An attribute that is None is written empty, not left out.")
    return {
        "loop": "/".join(["", *loop]),
        "paths": _said(draft, {it: paths.get(it) for it in made}),
        "namespaces": {name: it for name, it in namespaces.items() if it} or None,
        "nodes": [it for it in paths if made[it][0].type == "Document"] or None,
        "none": ("blank" if is_expanded else "empty") if creates else None,
    }


def _relative(steps: tuple[str, ...], loop: tuple[str, ...], attribute: str) -> str:
    shared = next(it for it in range(len(loop), -1, -1) if steps[:it] == loop[:it])
    parts = [*[".."] * (len(loop) - shared), *steps[shared:]]
    return "/".join(parts + [f"@{attribute}"] * bool(attribute)) or "."


@converts(
    "tAdvancedFileOutputXML",
    ignores=[*_NO_EFFECT_ON_WRITING, "ADD_EMPTY_ATTRIBUTE", "ADD_DOCUMENT_AS_NODE"],
)
def _write_tree(draft: Draft) -> None:
    refuse_streams(draft)
    if draft.is_linked():
        draft.gives(draft.incoming, part=draft.add("tReplicate"))
    spell_columns(draft)
    draft.add(
        "tAdvancedFileOutputXML",
        file=file_of(draft),
        **_tree(draft, []),
        encoding=encoding_of(draft),
        indent=not draft.flag("PRETTY_COMPACT"),
        append=draft.flag("MERGE"),
        skip_empty=draft.flag("DELETE_EMPTYFILE"),
    )
    if draft.flag("MERGE"):
        draft.differs("Rows added to an XML file form new groups; Talend merged them.")


@converts(
    "tWriteXMLField",
    ignores=[*_NO_EFFECT_ON_WRITING, "REMOVE_HEADER", "COMPACT_FORMAT"],
)
def _write_field(draft: Draft) -> None:
    keys, field = group_keys(draft), draft.text("XMLFIELD")
    options = _tree(draft, list(keys.values()))
    name = document_name(draft, field)
    draft.add("tWriteXMLField", column=name, by=keys_of(keys), **options)
    give_document(draft, field, name, keys)
    if not draft.flag("REMOVE_HEADER"):
        draft.differs("A document in a column has no XML declaration.")
