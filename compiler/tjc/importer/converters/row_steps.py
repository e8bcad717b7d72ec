"""Steps that the converters of row components share."""

from collections.abc import Iterable

from tjc.importer.columns import by_name
from tjc.importer.draft import Draft
from tjc.importer.java.texts import printed
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Part
from tjc.importer.projections import (
    Filled,
    copied,
    is_passed_on,
    our_kind,
    projected,
    taken,
)
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

ERROR_COLUMNS = (
    Column("errorCode", "String", False),
    Column("errorMessage", "String", False),
)
OWN_MESSAGES = "A rejected row has our errorCode and errorMessage, and none of the values that were being made for it."
DECIMAL_KEYS = "CHANGE_HASH_AND_EQUALS_FOR_BIGDECIMAL"


def column_named(columns: Columns, name: str) -> Column:
    if (column := by_name(columns).get(name)) is None:
        raise Untranslatable("a column that its row lacks")
    return column


def note_decimal_key(draft: Draft, column: Column) -> None:
    if column.type == "BigDecimal" and not draft.flag(DECIMAL_KEYS):
        draft.differs(
            "As keys, the decimals 1.0 and 1.00 are equal; in Talend they differed."
        )


def as_key(value: Value) -> Value:
    """An object is told from others by its text."""
    return printed(value) if value.is_object else value


def mapping(
    draft: Draft, filled: Iterable[Filled], incoming: Columns, name: str = ""
) -> tuple[Part | None, Columns]:
    """A tMap that gives these columns, unless the incoming ones are just those."""
    record, columns = projected(filled, {"row": incoming})
    is_alike = [it.name for it in columns] == [it.name for it in incoming]
    if is_alike and all(map(is_passed_on, record.entries)):
        return None, columns
    output = tree.Output(nodes.NOWHERE, None, "", None, record)
    name = draft.job.fresh(f"{draft.name}_{name or 'columns'}")
    return Part("tMap", name, block=(output,)), columns


def fill(draft: Draft, filled: Iterable[Filled]) -> None:
    """Give the main rows these columns."""
    part, draft.incoming = mapping(draft, filled, draft.incoming)
    if part:
        draft.append(part)


def settle(draft: Draft) -> None:
    """Give the main rows the columns of the component's own schema, by name."""
    if draft.schema() and draft.is_linked():
        fill(draft, copied(draft.incoming, draft.schema()))


def fields(names: Iterable[str]) -> list[tree.Node]:
    return [nodes.member("row", it) for it in names]


def lookup_of(draft: Draft) -> tuple[tree.Node, Columns]:
    """As a `lookup` option names it, and its columns."""
    if not draft.lookups:
        raise Untranslatable(f"a {draft.component.kind} with no lookup")
    outlet = draft.job.outlet(draft.lookups[0])
    name = nodes.name(outlet.part.name)
    return nodes.member(name, outlet.port) if outlet.port else name, outlet.columns


def add_rejecting(
    draft: Draft, kind: str, dies: bool, can_fail: bool, /, **options: object
) -> None:
    """A component whose bad rows end the job, go to REJECT, or are dropped."""
    is_linked, incoming = draft.is_linked("REJECT"), (*draft.incoming, *ERROR_COLUMNS)
    skips = can_fail and not dies and not is_linked
    part = draft.add(kind, **options, skip_bad_rows=skips or None)
    source: tuple[Part, str | None] = part, "reject"
    if is_linked and dies:
        stop = draft.aside("tDie", message=nodes.member("row", "errorMessage"), code=1)
        draft.link(*source, stop)
        source = stop, None
    elif is_linked:
        draft.differs(OWN_MESSAGES)
    declared = draft.schema("REJECT")
    known = by_name(incoming)
    filled = [
        taken(it, old if old and our_kind(old) == our_kind(it) else None)
        for it, old in ((it, known.get(it.name)) for it in declared)
    ]
    fill_port(draft, "REJECT", source, incoming, filled)


def fill_port(
    draft: Draft,
    connector: str,
    source: tuple[Part, str | None],
    incoming: Columns,
    filled: Iterable[Filled] | None = None,
) -> None:
    """Give a side port's rows these columns or, by name, those that Talend declares."""
    if not any(connector in (it.connector, it.output) for it in draft.outputs):
        return
    filled = filled or copied(incoming, draft.schema(connector) or incoming)
    part, columns = mapping(draft, filled, incoming, connector.lower())
    if part:
        draft.spare.append(part)
        draft.link(*source, part)
        source = part, None
    draft.gives(columns, connector, source[1], source[0])


def drop_rejects(draft: Draft, part: Part) -> None:
    """For a tMap, which has no option to skip bad rows."""
    dropped = Part("tReplicate", draft.job.fresh(f"{draft.name}_dropped"))
    dropped.comments.append("As in Talend, a row that has an error is dropped.")
    draft.spare.append(dropped)
    draft.link(part, "reject", dropped)
