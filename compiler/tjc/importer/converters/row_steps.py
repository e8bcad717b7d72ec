"""Steps that the converters of row components share."""

from collections.abc import Iterable

from tjc.importer.columns import by_name
from tjc.importer.draft import Draft
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Part
from tjc.importer.projections import Filled, copied, is_passed_on, projected
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree

ERROR_COLUMNS = (
    Column("errorCode", "String", False),
    Column("errorMessage", "String", False),
)
OWN_MESSAGES = "A rejected row's errorCode and errorMessage are not worded as Talend's."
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
