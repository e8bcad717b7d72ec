"""What Java's names mean inside a tMap."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from tjc.importer.columns import by_name
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import literal
from tjc.importer.java.java_types import BOXES
from tjc.importer.java.spelling import is_repeatable, spelt
from tjc.importer.model import Column, Columns
from tjc.importer.projections import Rows, field, source_of, unset
from tjc.importer.surroundings import Place
from tjc.importer.type_conversions import converted
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


@dataclass(frozen=True)
class Lookup:
    alias: str
    columns: Columns

    is_missed: bool = False  # Whether a row may come with no match.
    counts_if: tree.Node | None = None  # Otherwise the match is taken as a miss.

    def value(self, name: str) -> Value:
        if (column := by_name(self.columns).get(name)) is None:
            raise Untranslatable("a column that its row lacks")
        value = field(column, self.alias)
        if self.counts_if:
            value = replace(value, node=nodes.choice(self.counts_if, value, None))
        if self.is_missed and column.type in BOXES:
            return replace(value, node=spelt("coalesce(a, b)", value, unset(column)))
        return replace(value, optional=value.optional or self.is_missed)


class MapScope(Place):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft.job, draft)
        self.owner = draft
        self.lookups: dict[str, Lookup] = {}
        self.tables: dict[str, dict[str, Value]] = {}  # Var, and the outputs so far.
        self.after_miss = False  # Even an inner join may have found nothing.
        self.converts_types = draft.flag("ENABLE_AUTO_CONVERT_TYPE")
        self.taken = {"row", "context", "globalMap", "jobName", "contextStr", "pid"}
        self.taken |= {"fatherPid", "rootPid", *draft.job.project.source.routines}
        java = draft.job.process.java
        self.taken |= {it for key, it in draft.job.names.items() if f'"{key}_' in java}

    @property
    def rows(self) -> Rows:
        lookups = {it.alias: it.columns for it in self.lookups.values()}
        return {"row": self.owner.incoming, **lookups}

    def claim(self, wish: str) -> str:
        """A name for an alias or a `let`, which hides nothing that the job reads."""
        self.taken.add(name := free_name(wish, self.taken))
        return name

    def member(self, owner: str, name: str) -> Value | None:
        if lookup := self.lookups.get(owner):
            is_missed = lookup.is_missed or self.after_miss
            return replace(lookup, is_missed=is_missed).value(name)
        if owner not in self.tables:
            return super().member(owner, name)
        value = self.tables[owner].get(name)
        if not value or not is_repeatable(value.node):
            raise Untranslatable("a tMap's column that cannot be read there")
        return value

    def condition(self, java: str) -> tree.Node:
        return self.owner.java(java, "boolean", self).node

    def filling(self, column: Column, java: str) -> Value:
        if not _COMMENT.sub("", java).strip():
            return literal(" ", "char") if column.type == "char" else unset(column)
        if self.converts_types and re.fullmatch(r"\w+\.\w+", java):
            value = self.owner.java(java, None, self)
            source = source_of(value.node, self.rows)
            is_date = source and value.type == "Date"
            pattern = source[1].pattern if source and is_date else column.pattern
            return converted(value, column.type, pattern, self)
        return self.owner.java(java, column.type, self)


def free_name(wish: str, taken: Collection[str]) -> str:
    while wish in taken:
        wish += "_"
    return wish
