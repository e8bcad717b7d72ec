"""Slowly changing dimensions."""

from dataclasses import replace

from tjc.importer.converters.db_address import setting
from tjc.importer.converters.db_connections import IDLE_OPTIONS, connection_for
from tjc.importer.converters.db_tables import (
    adapt_to_table,
    definitions,
    give_rejects,
    in_schema,
    note_commits,
    row_columns,
    skips_refused_rows,
    table_action,
)
from tjc.importer.converters.db_vendors import for_each_vendor
from tjc.importer.draft import Draft
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable


def _names(draft: Draft, level: int) -> list[str]:
    is_used = draft.flag(f"USE_L{level}")
    column = "CURRENT_VALUE" if level == 3 else "NAME"
    return [it.get(column, "") for it in draft.table(f"L{level}_FIELDS") if is_used]


def _versions(draft: Draft) -> dict[str, str | None]:
    if draft.text("L2_STARTDATE_VALUE", "JOB_START_TIME") != "JOB_START_TIME":
        raise Untranslatable("a dimension whose versions start at a column's date")
    if draft.text("L2_ENDDATE_VALUE", "NULL_VALUE") != "NULL_VALUE":
        raise Untranslatable("a dimension whose current versions have an end date")
    return {
        "start": draft.text("L2_STARTDATE_FIELD"),
        "end": draft.text("L2_ENDDATE_FIELD"),
        "version": draft.text("L2_VERSION_FIELD") * draft.flag("USE_L2_VERSION")
        or None,
        "active": draft.text("L2_ACTIVE_FIELD") * draft.flag("USE_L2_ACTIVE") or None,
    }


def _surrogate(draft: Draft, creates: bool) -> dict[str, object]:
    name, source = draft.text("SURROGATE_KEY"), draft.text("SK_CREATION", "TABLE_MAX")
    if not name or (source == "AUTO_INCREMENT" and not creates):
        return {}
    if source in ("TABLE_MAX", "AUTO_INCREMENT"):
        return {"surrogate": name}
    if source != "DB_SEQUENCE":
        raise Untranslatable("a surrogate key from a routine or a column")
    return {"expressions": {name: f"{draft.constant('SK_DB_SEQUENCE')}.NEXTVAL"}}


@converts(
    for_each_vendor("SCD"),
    "tDBSCD",
    ignores=(
        *IDLE_OPTIONS,
        "USE_SAVE_MEM_MODE",
        "DEBUG",
        "USE_L2_VERSION",
        "USE_L2_ACTIVE",
    ),
)
def _dimension(draft: Draft) -> None:
    connection = connection_for(draft, writes=True)
    key = [it.get("NAME", "") for it in draft.table("SOURCE_KEYS")]
    fixed, type1, type2, type3 = (_names(draft, it) for it in range(4))
    taken = [*key, *fixed, *type1, *type2, *type3]
    if not key or not {*taken} <= {it.name for it in draft.incoming}:
        raise Untranslatable("a dimension with no key, or a column that its rows lack")
    if draft.is_linked():
        raise Untranslatable("rows that go on from a dimension")
    preparation = table_action(draft)
    creates = "create" in preparation
    stored_as = {it.name: it.stored_as for it in draft.schema()}
    columns = (
        replace(it, stored_as=stored_as.get(it.name))
        for it in draft.incoming
        if it.name in taken
    )
    adapt_to_table(draft, tuple(columns), creates)
    note_commits(draft, connection, draft.schema())
    draft.differs(
        "A dimension refuses a key that comes twice in one run with different values; "
        "Talend applied both."
    )
    previous = {
        it["CURRENT_VALUE"]: it["PREV_VALUE"]
        for it in draft.table("L3_FIELDS")
        if type3
    }
    draft.add(
        "tDBSCD",
        connection=connection.name,
        table=in_schema(draft, connection, setting(draft, "TABLE")),
        table_action=preparation,
        key=row_columns(key),
        type1=row_columns(type1),
        type2=row_columns(type2),
        type3=previous or None,
        **_surrogate(draft, creates),
        **_versions(draft) if type2 else {},
        definitions=definitions(draft.schema(), connection.vendor) if creates else None,
        skip_bad_rows=skips_refused_rows(draft) or None,
    )
    give_rejects(draft)
