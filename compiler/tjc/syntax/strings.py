"""String literals: escapes, and the placeholders of f-strings."""

import re
import sys
from collections.abc import Callable

from tjc.diagnostics import Report
from tjc.source import Span
from tjc.syntax import tree

_ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL
)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "0": "\0", "\n": ""}
_QUOTED = r"""(?:"[^"]*+"|'[^']*+'|`[^`]*+`)"""
_INSIDE = rf"(?:{_QUOTED}|[^{{}}])*+"
_NESTED_FORMAT = r"\{[^{}:]++:[^{}]*+(?:\{[^{}]*+\}[^{}]*+)++\}"
_PIECE = re.compile(rf"\{{\{{|\}}\}}|\{{{_INSIDE}\}}|{_NESTED_FORMAT}|[{{}}]|[^{{}}]+")

ParseExpression = Callable[[Span], tree.Node | None]


def string_literal(span: Span, report: Report, parse: ParseExpression) -> tree.Node:
    prefix = span.text[: len(span.text) - len(span.text.lstrip("rf"))]
    quotes = 3 if span.text[len(prefix) :].startswith(('"""', "'''")) else 1
    body = Span(span.file, span.start + len(prefix) + quotes, span.end - quotes)
    unescape: Callable[[str], str] = str if "r" in prefix else _unescape
    if "r" not in prefix:
        _warn_of_windows_path(body, report)
    if "f" not in prefix:
        return tree.String(
            span, unescape(body.text), body.text if quotes == 3 else None
        )
    parts: list[str | tree.Placeholder] = []
    for found in _PIECE.finditer(body.text):
        piece = Span(span.file, body.start + found.start(), body.start + found.end())
        if piece.text in ("{{", "}}"):
            parts.append(piece.text[0])
        elif piece.text in ("{", "}"):
            hint = f"write `{piece.text * 2}` for the character itself"
            report.error(piece, f"this `{piece.text}` has no partner", hint)
        elif piece.text[0] != "{":
            parts.append(unescape(piece.text))
        else:
            parts.append(_placeholder(piece, report, parse))
    return tree.FormatString(span, tuple(parts))


def _placeholder(
    piece: Span, report: Report, parse: ParseExpression
) -> tree.Placeholder:
    inside = piece.text[1:-1]
    length, depth = len(inside), 0
    for found in re.finditer(rf"{_QUOTED}|[][():]", inside):
        depth += (found[0] in ("(", "[")) - (found[0] in (")", "]"))
        if found[0] == ":" and not depth:
            length = found.start()
            break
    value = None
    if nested := re.search(r"\{[^{}]*\}", inside[length:]):
        report.error(
            piece.part(1 + length + nested.start(), len(nested[0])),
            "a format cannot hold a placeholder",
            "write a fixed one, as in {x:>10}, or pad text with `.rjust(width)`",
        )
    elif inside[:length].partition("#")[0].strip():
        value = parse(piece.part(1, length))
    else:
        hint = "put a value in them, or write `{{}}` for the characters"
        report.error(piece, "these braces are empty", hint)
    return tree.Placeholder(piece, value or tree.Invalid(piece), inside[length + 1 :])


def _warn_of_windows_path(body: Span, report: Report) -> None:
    if re.match(r"[A-Za-z]:\\(?!\\)", body.text) and (
        escape := re.search(r"(?<!\\)\\[ntrf0]", body.text)
    ):
        report.warning(
            body.part(escape.start(), 2),
            f"`{escape[0]}` in this path is a control character",
            'use `/`, or a raw string: r"C:\\data"',
        )


def _unescape(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) > 1:
            point = int(code[1:], 16)
            is_character = point <= sys.maxunicode and not 0xD800 <= point <= 0xDFFF
            return chr(point) if is_character else found[0]
        return code if code in "\\\"'" else _SIMPLE_ESCAPES.get(code, found[0])

    return _ESCAPE.sub(replace, text)
