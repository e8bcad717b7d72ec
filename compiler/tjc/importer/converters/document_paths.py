"""What reading XML and JSON share: columns that paths find, in a file or in a column."""

import re
from collections.abc import Callable
from dataclasses import replace

from tjc.importer import java
from tjc.importer.columns import by_name
from tjc.importer.converters.file_rows import (
    add_reader,
    add_rejects,
    add_values,
    fields_of,
    read_schema,
)
from tjc.importer.converters.file_settings import Options
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

Paths = dict[str, str]


def paths_of(draft: Draft, table: str) -> Paths:
    """By column. One with a blank path is not read."""
    paths = {}
    for column, row in zip(draft.schema(), draft.table(table)):
        if code := row.get("QUERY", "").strip():
            path = java.translate(code, draft.around, "String").constant
            if path is None:
                raise Untranslatable(f"a computed path in {draft.component.kind}")
            paths[column.name] = str(path).strip()
    if not any(paths.values()):
        raise Untranslatable(f"{draft.component.kind} with no paths")
    return {name: path for name, path in paths.items() if path}


def may_have_paths(draft: Draft) -> bool:
    """Whether a reader's `@path` may reach this writer, which would follow it."""
    kinds = (it.kind for it in draft.job.components.values())
    return any(
        re.fullmatch("t(FileInput|Extract)(XML|JSON).*|tXMLMap", it) for it in kinds
    )


def add_file_reader(draft: Draft, kind: str, paths: Paths, options: Options) -> None:
    columns = tuple(it for it in draft.schema() if it.name in paths)
    fields = fields_of(draft, columns, empty_is_null=True)
    add_reader(draft, kind, fields, **options, schema=read_schema(fields, paths))
    draft.incoming = tuple(it.given for it in fields)
    draft.adapt()
    draft.gives(draft.incoming)


def add_extractor(
    draft: Draft,
    kind: str,
    field: str,
    paths: Paths,
    options: Callable[[dict[str, str]], Options],
) -> None:
    """`options` gets each column's name while it stands beside the incoming ones."""
    incoming, declared = draft.incoming, draft.schema()
    if field not in by_name(incoming):
        raise Untranslatable("a column that its row lacks")
    taken = {it.name for it in (*incoming, *declared)}
    names = {it: _beside(it, taken) if it in by_name(incoming) else it for it in paths}
    columns = tuple(
        replace(it, name=names[it.name]) for it in declared if it.name in paths
    )
    fields = fields_of(draft, columns, empty_is_null=True)
    source: tree.Node = nodes.member("row", field)
    if by_name(incoming)[field].type not in ("String", "Document"):
        source = nodes.call("str", source)
    dies, rejects = draft.flag("DIE_ON_ERROR"), draft.is_linked("REJECT")
    extractor = draft.add(
        kind,
        field=source,
        **options(names),
        schema=read_schema(fields, {names[name]: it for name, it in paths.items()}),
        unmatched="drop",
        skip_bad_rows=not (dies or rejects) or None,
    )
    add_values(draft, fields, incoming)
    known = by_name((*incoming, *(it.given for it in fields)))
    draft.incoming = tuple(known.values())
    if any(old != new for old, new in names.items()):
        moved = [
            (known[names.get(it.name, it.name)], it.name)
            for it in declared
            if it.name in known
        ]
        record = nodes.record(
            nodes.entry(name, nodes.member("row", it.name)) for it, name in moved
        )
        draft.add_columns(record, tuple(replace(it, name=name) for it, name in moved))
    draft.adapt()
    draft.gives(draft.incoming)
    if rejects:
        add_rejects(draft, extractor, _rejected(draft, incoming, paths, source))
    draft.differs(
        "One bad value makes a whole document a bad row; Talend kept its other rows."
    )


def _beside(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"new_{name}"
    taken.add(name)
    return name


def _rejected(
    draft: Draft, incoming: Columns, paths: Paths, source: tree.Node
) -> list[tuple[Column, tree.Node]]:
    known = {it.name: it for it in incoming if it.name not in paths}
    made: list[tuple[Column, tree.Node]] = []
    for column in draft.schema("REJECT"):
        if column.name in ("errorXMLField", "errorJSONField"):
            made.append((column, source))
        elif column.name in known:
            made.append((known[column.name], nodes.member("row", column.name)))
        elif column.name not in ("errorCode", "errorMessage"):
            made.append((replace(column, optional=True), nodes.node(None)))
    return made
