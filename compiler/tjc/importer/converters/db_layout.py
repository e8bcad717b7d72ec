"""Which of a schema's columns find a row, are written, and make up a new table."""

from dataclasses import replace

from tjc.importer.converters.db_definitions import definition_of
from tjc.importer.converters.db_tables import definitions, stored_name
from tjc.importer.draft import Draft
from tjc.importer.model import Columns
from tjc.importer.values import Untranslatable


class Layout:
    def __init__(self, draft: Draft, columns: Columns, action: str) -> None:
        self.draft, self.columns = draft, columns
        has_identity = draft.flag("SPECIFY_IDENTITY_FIELD") and not draft.flag(
            "IDENTITY_INSERT"
        )
        self.identity = draft.text("IDENTITY_FIELD") if has_identity else ""
        self.primary = [it.name for it in columns if it.key]
        self.key: list[str] = []
        self.insert_only: list[str] = []
        self.sent = self._sent_for(action)
        self.expressions: dict[str, str] = {}
        self.additions = draft.table("ADD_COLS")
        self.added = list(map(self._add, self.additions))

    def _ticked(self, option: str, usual: list[str]) -> list[str]:
        if not self.draft.flag("USE_FIELD_OPTIONS"):
            return usual
        rows = self.draft.table("FIELD_OPTIONS")
        names = {it.get("SCHEMA_COLUMN") for it in rows if it.get(option) == "true"}
        return [it.name for it in self.columns if it.name in names]

    def _sent_for(self, action: str) -> list[str]:
        names = [it.name for it in self.columns]
        inserted, updated = (
            [it for it in self._ticked(option, names) if it != self.identity]
            for option in ("INSERTABLE", "UPDATABLE")
        )
        if action == "insert":
            return inserted
        option = "DELETE_KEY" if action == "delete" else "UPDATE_KEY"
        self.key = self._ticked(option, self.primary)
        if not self.key:
            raise Untranslatable("an update or delete with no key column")
        if action == "delete":
            return names
        needed = {*self.key, *updated}
        if action == "update":
            return [it for it in names if it in needed]
        if not needed <= {*inserted}:
            raise Untranslatable(
                "an upsert that finds or updates a column which it does not insert"
            )
        if action == "upsert":
            self.insert_only = [it for it in inserted if it not in needed]
        return inserted

    def _stored(self, name: str) -> str:
        return next((stored_name(it) for it in self.columns if it.name == name), "")

    def _add(self, row: dict[str, str]) -> str:
        """Note an additional column's SQL, and give its name."""
        name, sql = (
            self.draft.java(row.get(it, "")).constant for it in ("NAME", "SQL")
        )
        if not isinstance(name, str) or not isinstance(sql, str):
            raise Untranslatable("an additional column that Java computes")
        replaced = row.get("REFCOL", "") if row.get("POS") == "REPLACE" else ""
        may_take_value = self._stored(replaced).casefold() == name.casefold()
        if sql.count("?") > may_take_value or replaced in self.key:
            raise Untranslatable(
                "an additional column for a key, or with another column's value"
            )
        if "?" in sql:
            self.expressions[replaced] = sql
        else:
            self.expressions[name] = sql
            self.sent = [it for it in self.sent if it != replaced]
            self.insert_only = [it for it in self.insert_only if it != replaced]
        return name

    def new_table(self, vendor: str) -> dict[str, str]:
        """Its columns' SQL. Its primary key becomes `key`, or is in that SQL."""
        made = definitions(self.columns, vendor)
        for column in (it for it in self.columns if it.name == self.identity):
            plain = definition_of(replace(column, default="", not_null=False), vendor)
            start, step = (self.draft.constant(it, 1) for it in ("START_VALUE", "STEP"))
            made[stored_name(column)] = f"{plain} IDENTITY({start}, {step}) NOT NULL"
        for name, row in zip(self.added, self.additions):
            beside, position = self._stored(row.get("REFCOL", "")), row.get("POS")
            entries = list(made.items())
            at = list(made).index(beside) if beside in made else len(made)
            place = slice(at + (position == "AFTER"), at + (position != "BEFORE"))
            entries[place] = [(name, row.get("DATATYPE", "").strip('"'))]
            made = dict(entries)
        if self.key and self.key != self.primary:
            raise Untranslatable(
                "a new table whose primary key is not what finds its rows"
            )
        if {*self.primary} <= {*self.sent}:
            self.key = self.primary
        elif len(self.primary) == 1 and self._stored(self.primary[0]) in made:
            made[self._stored(self.primary[0])] += " PRIMARY KEY"
        else:
            raise Untranslatable("a new table whose primary key is not written")
        return made
