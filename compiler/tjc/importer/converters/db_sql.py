"""SQL that Java put together, as a query whose values are bound where that means the same."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from tjc.components.sql import HOLE, quoted_sql
from tjc.importer import java
from tjc.importer.converters.db_address import known_values
from tjc.importer.draft import Draft
from tjc.importer.java.java_types import WHOLE, unboxed
from tjc.importer.java.spelling import walk
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import sql_text
from tjc.syntax import nodes, tree

_JAVA_STRING = re.compile(
    r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])'|("(?:\\.|[^"\\])*")""", re.DOTALL
)
_TAKES_PARAMETERS = re.compile(
    r"(?i)[\s(]*(select|with|insert|update|delete|merge|replace|call)\b[^;]*[;\s]*"
)
_COMPARING = ("=", "<", ">", "<=", ">=", "<>", "!=", "between", "and")
_BEFORE_TEXT = (*_COMPARING, "like", "ilike", "then", "else", "||", "select")
_BEFORE_NUMBER = (*_COMPARING, "then", "else", "limit", "offset")
# What these enclose has a known type. A parameter of `concat` has none on PostgreSQL.
_ENCLOSING_TEXT = (
    *("values", "in", "select", "cast", "coalesce", "upper", "lower"),
    *("to_date", "to_timestamp", "to_number", "str_to_date", "date"),
)
_BEFORE_NAME = ("from", "join", "into", "update", "table", "truncate", "exists")
_TOKEN = re.compile(r"\w+|<=|>=|<>|!=|\|\||\S")
_CLAUSES = ("select", "where", "on", "having", "by", "set", "values")
# Java that doubles or escapes quotes, so that a value is SQL already.
_ESCAPES_QUOTES = re.compile(r""""\\*'"\s*,\s*"(?:\\*'|\\\\)+'"|escapeSql""")
_ACCOUNT_PASSWORD = re.compile(
    r"""(?i)(\b(?:identified\s+by|password(?=\s+')|password\s*=(?=\s*N?'))\s*N?['"]?)[^\s'"\0;]+"""
)
_WANTED = {
    "Int": "Integer",
    "Bytes": "byte[]",
    "Null": None,
    "Object": None,
    "Time": None,
}


def query_of(draft: Draft, vendor: str, code: str | None = None) -> tree.Node:
    """Of the setting QUERY, unless other Java is given."""
    code = draft.text("QUERY") if code is None else code
    # Only in a query does Studio let a string run over several lines.
    joined = _JAVA_STRING.sub(
        lambda it: it[0].replace("\n", r"\n") if it[1] else it[0],
        code.replace("\r", ""),
    )
    try:
        pieces = java.concatenated(joined, draft.around) if joined else []
    except Untranslatable as error:
        return nodes.formatted(
            [nodes.placeholder(draft.todo(error.cause, code), "sql")]
        )
    text = "".join(it if isinstance(it, str) else HOLE for it in pieces)
    if not (text := text.replace("\r\n", "\n").strip()):
        raise Untranslatable("an empty query")
    values = [it for it in pieces if isinstance(it, Value)]
    if re.match(r"(?i)(create|alter)\s+(user|role|login)\b|grant\b", text):
        text = _without_passwords(draft, text, values)
    return nodes.formatted(
        _Query(draft, vendor, _unescaped(text, vendor), values).parts()
    )


def _without_passwords(draft: Draft, text: str, values: list[Value]) -> str:
    while found := _ACCOUNT_PASSWORD.search(text):
        name = f"{draft.name}_password_{len(values) + 1}".lower()
        values.insert(
            text.count(HOLE, 0, found.start()),
            draft.job.context.password(name, in_text=True),
        )
        text = text[: found.end(1)] + HOLE + text[found.end() :]
    return text


def _unescaped(text: str, vendor: str) -> str:
    """JDBC's drivers rewrite what is in braces."""
    found = re.fullmatch(r"(?is)\{\s*call\s+([\w.$#\0]+)\s*(?:\((.*)\))?\s*\}", text)
    if found and vendor == "mssql":
        return f"exec {found[1]} {found[2] or ''}".strip()
    return f"call {found[1]}({found[2] or ''})" if found else text


class _Query:
    def __init__(
        self, draft: Draft, vendor: str, text: str, values: list[Value]
    ) -> None:
        self.draft, self.vendor, self.text = draft, vendor, text
        self.values = dict(zip((it.start() for it in re.finditer(HOLE, text)), values))
        self.quoted = list(quoted_sql(text, vendor == "mysql"))
        self.bare = text  # With comments blank, and what is in quotes unreadable.
        for it in self.quoted:
            cover = " " if it[0][0] in "-/" else "'"
            self.bare = (
                self.bare[: it.start()] + cover * len(it[0]) + self.bare[it.end() :]
            )
        if re.search(r"(?i)\{\s*(\?|call|fn|d|t|ts|oj|escape)\b", self.bare):
            raise Untranslatable("a JDBC escape in a query")
        self.binds = bool(_TAKES_PARAMETERS.fullmatch(self.bare))

    def parts(self) -> Iterator[object]:
        changes = {
            at: (at + 1, self.bare_value(at, it)) for at, it in self.values.items()
        }
        changes |= {at: (at + 1, nodes.placeholder(it)) for at, it in self.parameters()}
        for found in self.quoted:
            if bound := self.bound_text(found):
                changes[found.start()] = found.end(), nodes.placeholder(bound)
        done = 0
        for start, (end, placeholder) in sorted(changes.items()):
            if start >= done:
                yield from (self.text[done:start], placeholder)
                done = end
        yield self.text[done:]

    def parameters(self) -> Iterator[tuple[int, Value]]:
        """Those of a prepared statement, by the places of their marks."""
        draft = self.draft
        if not draft.flag("USE_PREPAREDSTATEMENT"):
            return
        rows = draft.table("SET_PREPAREDSTATEMENT_PARAMETERS")
        by_number = {it.get("PARAMETER_INDEX", "").strip(' "'): it for it in rows}
        for number, mark in enumerate(re.finditer(r"\?", self.bare), 1):
            if not (row := by_number.get(str(number))):
                raise Untranslatable("a prepared statement that lacks a parameter")
            kind = row.get("PARAMETER_TYPE", "")
            code = "null" if kind == "Null" else row.get("PARAMETER_VALUE", "")
            yield mark.start(), draft.java(code, _WANTED.get(kind, kind))

    @cached_property
    def places(self) -> list[tuple[int, str, str, str]]:
        """After each token: its start, itself, the word that opens its list, and its clause."""
        found, openers, clauses, before = [(0, "", "", "")], [""], [""], ""
        for match in _TOKEN.finditer(self.bare):
            token = match[0].lower()
            if token == "(":
                is_next_row = before == "," and clauses[-1] == "values"
                openers.append("values" if is_next_row else before)
                clauses.append(clauses[-1])
            elif token == ")" and openers[1:]:
                del openers[-1], clauses[-1]
            elif token in _CLAUSES:
                openers[-1] = clauses[-1] = token
            found.append((match.start(), token, openers[-1], clauses[-1]))
            before = token
        return found

    @cached_property
    def groups(self) -> bool:
        return bool(re.search(r"(?i)\b(group\s+by|distinct)\b", self.bare))

    def surroundings(self, at: int) -> tuple[str, str, bool]:
        """The word before a place, the one that opens its list, and whether it may be bound."""
        last = max(bisect_left(self.places, (at,)) - 1, 0)
        _, token, opener, clause = self.places[last]
        # A database cannot tell that two parameters make two expressions the same.
        is_grouped = clause in ("select", "by", "having") and self.groups
        return token, opener, self.binds and not is_grouped

    def stands_alone(self, start: int, end: int) -> bool:
        neighbours = self.text[start - 1 : start] + self.text[end : end + 1]
        return not re.search(r"[\w.$#@\0'\[\]]", neighbours)

    def bare_value(self, at: int, value: Value) -> tree.Placeholder:
        before, opener, may_bind = self.surroundings(at)
        kind, is_bare = unboxed(value.type), self.bare[at] == HOLE
        is_listed = before in ("(", ",") and opener in ("values", "in")
        is_operand = before in _BEFORE_NUMBER or is_listed
        is_number = kind in (*WHOLE, "BigDecimal")
        if (
            is_bare
            and is_number
            and may_bind
            and is_operand
            and self.stands_alone(at, at + 1)
        ):
            return nodes.placeholder(value)
        is_name = before in _BEFORE_NAME or "." in (before, self.text[at + 1 : at + 2])
        is_whole = not re.search(r"[\w\0\[]", self.text[at - 1 : at])
        # `extract(year from x)` and `is distinct from x` take values.
        is_name &= opener not in ("extract", "substring", "trim") and not is_operand
        known = filter(None, known_values(self.draft, value))
        is_plain = all(re.fullmatch(sql_text.PLAIN_SQL_NAME, str(it)) for it in known)
        if is_bare and kind == "String" and is_name and is_whole and is_plain:
            return nodes.placeholder(value, "ident")
        return nodes.placeholder(java.as_text(value), "sql")

    def bound_text(self, found: re.Match[str]) -> Value | None:
        """The value of a string that holds values, if a parameter can stand for it."""
        literal, (start, end) = found[0], found.span()
        values = [it for at, it in self.values.items() if start <= at < end]
        if not values or literal[0] != "'" or literal[-1] != "'" or "\\" in literal:
            return None
        before, opener, may_bind = self.surroundings(start)
        is_listed = before in ("(", ",") and opener in _ENCLOSING_TEXT
        if not (may_bind and (before in _BEFORE_TEXT or is_listed)):
            return None
        may_be_many = (
            opener == "in" and before == "(" and self.bare[end:].lstrip()[:1] == ")"
        )
        # Oracle pads a literal to the width of a CHAR column, but not a parameter.
        is_padded = self.vendor == "oracle" and (before in _COMPARING or opener == "in")
        if (
            may_be_many
            or is_padded
            or not self.stands_alone(start, end)
            or any(map(self.is_sql, values))
        ):
            return None
        if any(it.type == "String" for it in values):
            self.draft.differs(
                "Values that Talend pasted between SQL quotes are bound, "
                "so a quote or a backslash in one is only text."
            )
        texts = literal[1:-1].replace("''", "'").split(HOLE)
        pieces = [it for pair in zip(texts, map(java.as_text, values)) for it in pair]
        first, *rest = (nodes.node(it) for it in (*pieces, texts[-1]) if it != "")
        for piece in rest:
            first = nodes.binary(first, "+", piece)
        return Value(first, "String")

    def is_sql(self, value: Value) -> bool:
        """Whether its author may have put quotes in it on purpose."""
        texts = [it.value for it in walk(value.node) if isinstance(it, tree.String)]
        known = map(str, known_values(self.draft, value))
        is_escaped = value.type == "String" and _ESCAPES_QUOTES.search(
            self.draft.job.process.java
        )
        return bool(is_escaped) or any(
            "''" in it or "','" in it for it in (*texts, *known)
        )
