"""The option `query`: SQL whose placeholders are bound, and never pasted unasked."""

import re
from collections.abc import Iterator

from tjc.analysis.expressions import check, reported
from tjc.analysis.scope import Scope
from tjc.components.support import made
from tjc.functions.conversions import as_text, literal, stored
from tjc.functions.declaration import Misuse
from tjc.functions.operators import truth
from tjc.ir.expressions import POISON, Expr, Field, If, Literal, State
from tjc.ir.types import OBJECT, SECRET, Kind
from tjc.syntax import tree

HOLE = "\0"
# Text in which a database would not see a parameter. Each may run to the end, unclosed.
_STRING = r"'(?:''|[^'])*+'?"
_ESCAPED_STRING = r"'(?:''|\\.|[^'\\])*+'?"
_OTHER_QUOTES = (
    rf"\b[eE]{_ESCAPED_STRING}",
    r'"[^"]*+"?',
    r"`[^`]*+`?",
    r"--[^\n]*+",
    r"/\*.*?(?:\*/|\Z)",
    r"(?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?(?:\1|\Z)",
)
# Where \x01 can only stand for a table or a column. Sorting by a bound value does nothing.
_NEAR = 300  # Characters around a placeholder that can tell what it stands for.
_NAMES_PLACE = (
    r"(?i)(?:\b(?:into|join|table|update|delete\s+from)|\*\s+from)\s+\x01"
    r"|\b(?:order|group)\s+by\s+\x01\s*(?:[,;)]|\Z|(?:asc|desc|limit)\b)"
)
_BOUND_HINT = (
    'write `f"... {x}"` to bind a value, `{x:ident}` for a name, `{x:sql}` to paste'
)
Piece = str | tree.Placeholder


def quoted_sql(text: str, backslashes: bool) -> Iterator[re.Match[str]]:
    """Its strings, quoted names and comments."""
    quoted = "|".join([*_OTHER_QUOTES, _ESCAPED_STRING if backslashes else _STRING])
    return re.finditer(quoted, text, re.DOTALL)


def check_query(node: tree.Node, scope: Scope, backslashes: bool) -> Expr:
    """`backslashes` says that they escape in strings, as in MySQL."""
    if isinstance(node, tree.OptionValue):
        node = node.value
    if isinstance(node, tree.Conditional):
        condition = truth(check(node.condition, scope))
        then = check_query(node.then, scope.assuming(condition), backslashes)
        otherwise = check_query(
            node.otherwise, scope.assuming(condition, False), backslashes
        )
        return If(OBJECT, (condition, then, otherwise))
    pieces = list(_pieces(node, scope))
    text = "".join(it if isinstance(it, str) else HOLE for it in pieces)
    hidden = [range(*it.span()) for it in quoted_sql(text, backslashes)]
    template, values, at = "", [], 0
    for piece in pieces:
        if isinstance(piece, str):
            template += piece.replace("{", "{{").replace("}", "}}")
            at += len(piece)
        else:
            is_hidden = any(at in span for span in hidden)
            near = f"{text[max(at - _NEAR, 0) : at]}\1{text[at + 1 : at + _NEAR]}"
            is_name = not piece.spec and bool(re.search(_NAMES_PLACE, near))
            values.append(_placeholder(piece, scope, is_hidden, is_name))
            template, at = template + "{}", at + 1
    if not template.strip() and pieces:
        scope.report.error(node.span, "the query is empty", "write a statement")
    return made("Sql", literal(template), *values)


def _pieces(node: tree.Node, scope: Scope) -> Iterator[Piece]:
    match node:
        case tree.String():
            yield node.value
        case tree.FormatString():
            yield from node.parts
        case tree.Binary(operator="+"):
            for side in (node.left, node.right):
                if isinstance(side, tree.String | tree.FormatString | tree.Binary):
                    yield from _pieces(side, scope)
                elif not check(side, scope).type.unknown:
                    message = "adding this to a query would paste it in as SQL"
                    scope.report.error(side.span, message, _BOUND_HINT)
        case _:
            value = check(node, scope)
            if isinstance(value, State | Field | Literal):  # A whole statement.
                yield tree.Placeholder(node.span, node, "sql")
            else:
                scope.report.error(
                    node.span, "a query is text or a variable", _BOUND_HINT
                )


def _placeholder(
    node: tree.Placeholder, scope: Scope, is_hidden: bool, is_name: bool
) -> Expr:
    def spelt() -> Expr:
        if node.spec in ("sql", "ident"):
            text = stored(as_text(value), SECRET)
            return made("Pasted" if node.spec == "sql" else "sql_name", text)
        if is_hidden:
            raise Misuse(
                "inside SQL quotes or a comment, a value cannot be bound",
                "remove the quotes; for a pattern, write `like {'%' + x + '%'}`",
            )
        if is_name and value.type.kind is Kind.STR:
            raise Misuse(
                "SQL needs a name here, and this would be bound as a value",
                f"write `{{{node.value.span.text}:ident}}`",
            )
        if value.type.kind is Kind.DYNAMIC:
            raise Misuse(
                "a dynamic column cannot be bound", 'name one: `{row.rest["id"]}`'
            )
        if node.spec:
            return check(tree.FormatString(node.span, (node,)), scope)
        return value

    value = check(node.value, scope)
    return POISON if value.type.unknown else reported(node, scope, spelt)
