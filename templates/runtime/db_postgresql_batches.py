"""Finding and updating many of a PostgreSQL table's rows in one statement."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

ARRAY_TYPES = {
    "int": "bigint",
    "float": "float8",
    "decimal": "numeric",
    "bool": "boolean",
    "date": "date",
    "datetime": "timestamp",
}
# For each type of key, the columns in which we can tell which keys may be equal.
PLAIN_KEY_TYPES = {
    "int": ("smallint", "integer", "bigint", "numeric"),
    "date": ("date",),
    "str": ("text", "character varying", "bpchar", "uuid"),
}
# With no length, which a cast would cut a value to.
PLAIN_COLUMNS_QUERY = """
SELECT attname, format_type(atttypid, -1) FROM pg_attribute
JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_collation c ON c.oid = attcollation
WHERE attrelid = %s::regclass AND typtype IN ('b', 'e') AND typarray <> 0
AND typdelim = ',' AND collisdeterministic IS NOT FALSE AND attgenerated = ''
"""
UNIQUE_KEYS_QUERY = """
SELECT ARRAY(
    SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey)
), indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion
FROM pg_index WHERE indrelid = %s::regclass AND (indisunique OR indisexclusion)
"""
SIDE_EFFECTS_QUERY = """
SELECT relhassubclass OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
FROM pg_class c WHERE oid = %s::regclass
"""


class PostgreSQLBatches:
    """A statement's rows are updated in no set order, so that must not matter."""

    def __init__(self, table: Any) -> None:
        def asked(query: str) -> Any:
            return table.session.connection.execute(query, [table.sql]).fetchall()

        self.table, self.types = table, dict(asked(PLAIN_COLUMNS_QUERY))
        indexes = asked(UNIQUE_KEYS_QUERY)
        self.unique_keys = [names for names, is_plain in indexes if is_plain]
        self.unique = {name for names in self.unique_keys for name in names}
        self.keeps_order = (
            not table.copies
            or len(self.unique_keys) < len(indexes)
            or not self.unique <= self.types.keys()
            or asked(SIDE_EFFECTS_QUERY)[0][0]
        )

    def array_type(self, name: str) -> str | None:
        """The type that a lone parameter would have."""
        kind = self.table.columns[name].name.partition("(")[0]
        own = self.types.get(self.table.names[name])
        return own if kind == "str" else ARRAY_TYPES.get(kind)

    def can_count(self, changed: Sequence[str], key: Sequence[str]) -> bool:
        names, columns = self.table.names, self.table.columns
        return all(
            self.types.get(names[it]) in PLAIN_KEY_TYPES.get(columns[it].name, ())
            for it in key
        ) and all(
            not self.keeps_order
            and self.array_type(it)
            and names[it] not in self.unique
            for it in changed
        )

    def count(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        if not values:
            return self.count_distinct(values, key)
        # One statement changes a row once, so a key's later changes follow singly.
        keys = list(zip(*(self.comparable(*it) for it in key.items())))
        if len(set(keys)) == len(keys):
            return self.count_distinct(values, key)
        first: dict[object, int] = {}
        later = [at for at, it in enumerate(keys) if first.setdefault(it, at) != at]
        counts: dict[int, int] = {}
        for places, update in (
            (list(first.values()), self.count_distinct),
            (later, lambda *given: self.table.count_singly("UPDATE", *given)),
        ):
            chosen = (
                {name: [column[at] for at in places] for name, column in it.items()}
                for it in (values, key)
            )
            counts.update(zip(places, update(*chosen)))
        return [counts[at] for at in range(len(keys))]

    def comparable(self, name: str, values: Sequence[Any]) -> Sequence[Any]:
        if self.array_type(name) in ("bpchar", "uuid"):
            return [re.sub("[-{} ]", "", it).lower() for it in values]
        return values

    def count_distinct(
        self, values: Mapping[str, Sequence[Any]], key: Mapping[str, Sequence[Any]]
    ) -> list[int]:
        table, given = self.table, {**values, **key}
        aliases = {name: f"c{at}" for at, name in enumerate(given)}
        pairs = {it: f"{table.listed([it])} = given.{aliases[it]}" for it in given}
        changes = table.dialect.escaped(", ".join(pairs[it] for it in values))
        match = table.dialect.escaped(" AND ".join(f"held.{pairs[it]}" for it in key))
        held = f"{table.dialect.escaped(table.sql)} AS held"
        # Told the arrays' length, the planner may scan the whole table for each batch.
        types = (table.dialect.escaped(self.array_type(it)) for it in given)
        arrays = ", ".join(f"(SELECT %s::{it}[])" for it in types)
        rows = f"unnest({arrays}) WITH ORDINALITY AS given({', '.join(aliases.values())}, n)"
        text = (
            f"UPDATE {held} SET {changes} FROM {rows} WHERE {match} RETURNING given.n"
            if values
            else f"SELECT given.n FROM {held}, {rows} WHERE {match}"
        )
        literals = [array_literal(table.columns[it], given[it]) for it in given]
        counts = [0] * len(next(iter(key.values())))
        # A plan that was kept while the table was small would not use its index.
        found = table.session.connection.execute(text, literals, prepare=False)
        for (number,) in found.fetchall():
            counts[number - 1] += 1
        return counts


def array_literal(kind: Any, values: Sequence[Any]) -> str:
    if kind.name == "str":
        if re.search(r'["\\]', "".join(filter(None, values))):
            values = [it and re.sub(r'["\\]', r"\\\g<0>", it) for it in values]
        items = ["NULL" if it is None else f'"{it}"' for it in values]
    else:
        items = kind.texts(values) if kind.numeric else [str(it) for it in values]
        if kind.optional:
            items = ["NULL" if it in ("", "None") else it for it in items]
    return "{" + ",".join(items) + "}"
