"""Components that combine flows."""

from dataclasses import replace

from tjc.importer.converters.row_steps import (
    column_named,
    fields,
    fill,
    fill_port,
    lookup_of,
    mapping,
    note_decimal_key,
    settle,
)
from tjc.importer.converters.tmap_scope import Lookup, free_name
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Edge
from tjc.importer.projections import Filled, field, projected, taken, united
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree


def _by_position(incoming: Columns, declared: Columns) -> list[Filled]:
    sources: list[Column | None] = [*incoming, *[None] * len(declared)]
    return [taken(it, old) for it, old in zip(declared, sources)]


@converts("tUnite")
def _unite(draft: Draft) -> None:
    if not draft.inputs:
        raise Untranslatable("a tUnite with no input")
    declared, inputs = draft.schema() or draft.incoming, []
    union = draft.add("tUnite")
    for link in draft.inputs:
        incoming = draft.job.columns_of(link)
        part, columns = mapping(
            draft, _by_position(incoming, declared), incoming, link.name
        )
        if part:
            draft.spare.append(part)
            draft.edges.append(Edge(part, None, union, order=link.order))
            draft.inlets[link] = part
        inputs.append(columns)
    draft.incoming = united(inputs)


def _added(
    draft: Draft, lookup: Lookup, wanted: dict[str, str]
) -> tuple[tree.Record | None, dict[str, Column]]:
    """The `columns` option, and what it adds for each output column."""
    used = {it.name for it in draft.incoming}
    filled = []
    for name, source in wanted.items():
        used.add(name := free_name(name, used))
        column = replace(column_named(lookup.columns, source), name=name, optional=True)
        filled.append((column, lookup.value(source)))
    record, columns = projected(filled, {"lookup": lookup.columns})
    return record if filled else None, dict(zip(wanted, columns))


@converts("tJoin")
def _join(draft: Draft) -> None:
    name, columns = lookup_of(draft)
    is_inner, incoming = draft.flag("USE_INNER_JOIN"), draft.incoming
    keys = [
        (
            column_named(columns, it.get("LOOKUP_COLUMN", "").rpartition(".")[2]),
            column_named(incoming, it.get("INPUT_COLUMN", "")),
        )
        for it in draft.table("JOIN_KEY")
    ]
    if not keys:
        raise Untranslatable("a tJoin with no key")
    for key, _ in keys:
        note_decimal_key(draft, key)
    rows = draft.table("LOOKUP_COLS") if draft.flag("USE_LOOKUP_COLS") else []
    wanted = {
        it.get("OUTPUT_COLUMN", ""): it.get("LOOKUP_COLUMN", "").rpartition(".")[2]
        for it in rows
    }
    record, added = _added(draft, Lookup("lookup", columns, not is_inner), wanted)
    tests = (nodes.compare(field(a, "lookup"), "==", field(b)) for a, b in keys)
    part = draft.add(
        "tJoin",
        lookup=name,
        on=nodes.logic("and", tests),
        columns=record,
        inner=is_inner,
        match="last",
        match_none=any(a.optional and b.optional for a, b in keys),
    )

    def placed(looked_up: dict[str, Column]) -> list[Filled]:
        return [
            taken(it, looked_up.get(it.name)) if it.name in wanted else (it, value)
            for it, value in _by_position(incoming, draft.schema())
        ]

    draft.incoming += tuple(added.values())
    if is_inner:
        fill_port(draft, "REJECT", (part, "reject"), incoming, placed({}))
    elif draft.is_linked("REJECT"):
        nothing = draft.aside("tFilterRow", where=False)
        draft.link(part, None, nothing)
        fill_port(draft, "REJECT", (nothing, None), draft.incoming, placed({}))
    fill(draft, placed(added))


@converts("tIntervalMatch")
def _interval(draft: Draft) -> None:
    name, columns = lookup_of(draft)

    def looked_up(setting: str) -> Column:
        return column_named(columns, draft.text(setting).rpartition(".")[2])

    wanted = {"LOOKUP": looked_up("LOOKUP_COLUMN").name}
    record, added = _added(draft, Lookup("lookup", columns, True), wanted)
    draft.add(
        "tIntervalMatch",
        lookup=name,
        value=field(column_named(draft.incoming, draft.text("MAIN_COLUMN"))),
        low=field(looked_up("LOOKUP_MIN"), "lookup"),
        high=field(looked_up("LOOKUP_MAX"), "lookup"),
        bounds="(["[draft.flag("LOOKUP_MIN_BOUNDS")]
        + ")]"[draft.flag("LOOKUP_MAX_BOUNDS")],
        columns=record,
        match="first",
    )
    draft.differs(
        "Of ranges that overlap, the first is taken; Talend took whichever its search met."
    )
    draft.incoming += tuple(added.values())
    settle(draft)


@converts("tReplaceList")
def _replace_list(draft: Draft) -> None:
    name, columns = lookup_of(draft)
    search, new = (
        column_named(columns, draft.text(f"LOOKUP_{it}_COLUMN").rpartition(".")[2])
        for it in ("SEARCH", "REPLACEMENT")
    )
    rows = [it for it in draft.table("COLUMN_OPTIONS") if it.get("REPLACE") == "true"]
    changed = [column_named(draft.incoming, it.get("SCHEMA_COLUMN", "")) for it in rows]
    cases = {it.get("CASE_INSENSITIVE") == "true" for it in rows}
    if len(cases) != 1 or any(it.type != "String" for it in (search, new, *changed)):
        raise Untranslatable("a tReplaceList that is not of texts, all treated alike")
    draft.add(
        "tReplaceList",
        lookup=name,
        columns=fields(it.name for it in changed),
        search=field(search, "lookup"),
        replacement=field(new, "lookup"),
        mode="regex",
        ignore_case=cases.pop(),
        match="last",
    )
    draft.differs(
        "tReplaceList applies its searches in the lookup's order, as Python's regular expressions; Talend's were Java's, in no set order."
    )
    draft.incoming = tuple(
        replace(it, optional=True) if it in changed else it for it in draft.incoming
    )
    settle(draft)
