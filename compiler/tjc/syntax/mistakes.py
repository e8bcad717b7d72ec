"""Plain explanations for syntax errors."""

import re

from tjc.diagnostics import Report, closest
from tjc.source import Span
from tjc.syntax.layout import CLOSERS, RESERVED
from tjc.syntax.recovery import DEFINITIONS

_SPELLINGS = {
    "&": "write `and`",
    "|": "write `or`",
    "!": "write `not`, or `!=` to compare",
    ";": "end a statement with a line end",
    "?": "write `a if condition else b`; `?` only follows a type",
    "`": "a name in backticks ends on the same line, and is not empty",
    "\\": "a line continues inside brackets, or before `->`, with no backslash",
    "//": "a comment starts with `#`",
    "/": "a comment starts with `#`",
    **dict.fromkeys("“”‘’", "use straight quotes"),
    **dict.fromkeys("\"'", "close the string, or use triple quotes for several lines"),
}
# What a statement looks like up to the error, the token at the error, and the remedy.
_KNOWN_SLIPS = (
    (r"^test\s+(\w+\s*)?$", r"[\"'{(]", 'write `test JobName "what it shows" { ... }`'),
    (r"^(given|expect)\s+[\w.]+\s*$", r"==|[\[(:]", "write `=` and then the value"),
    (r"[=-]\s*$", r">", "a link is written `->`"),
    (r"^import\s*$", r"\w", 'give a path in quotes, as in `import "common.tdsl"`'),
    (r"(?s)^[^{]*:\s*\w+\s*\?\s*$", r"\($", "the `?` comes last: `decimal(10, 2)?`"),
    (r"^\s*$", r"[\"']", "names in braces have no quotes; use backticks for spaces"),
    (r"^$", r"join$", "write `inner join` or `left join`"),
    (r"^\w+\s+$", r"\w", "write `name: type`, `name = value` or `source -> target`"),
    (r"^\w+(\.\w+)?\s*$", r"[-+*/(\[.]", "name it: `name = ...`"),
    (
        r"\w:\s*$",
        r"""[-\d"'\[]|f"|True|False""",
        "`:` declares a type; `=` gives a value",
    ),
    (
        r"[{,\n]\s*$",
        r"[\"']",
        "names in braces have no quotes; use backticks for spaces",
    ),
    (
        r"\(\s*(.*,\s*)?\w+\s*$",
        r":",
        'an option is given with `=`, as in `file="a.csv"`',
    ),
    (r"\b(where|on|run_if|if)\b[^{]*$", r"=$", "compare with `==`"),
    (r"\bjoin\s+[\w.]+\s*$", r"on$", "name the lookup: `join SOURCE as ALIAS on ...`"),
    (r"[{,\n]\s*\w+\s*$", r"\w", "write `name: type` or `name = value`"),
    (
        r"[^\s,(\[]\s*\n\s*$",
        r"[\w\"']",
        "a comma or a closing bracket may be missing above",
    ),
    (r"\([^()]*[\w\"\]}]\s+$", r"[^\W\d]", "a comma may be missing before this"),
)
_DESCRIPTIONS = {
    "NAME": "a name",
    "STRING": "a string",
    "PLUS": "an operator",
    "LBRACE": "`{`",
    "LPAR": "`(`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "RBRACE": "`}`",
    "COMMA": "`,`",
    "_NL": "a line end",
    "ELSE": "`else`",
    "EQUAL": "`=`",
    "AS": "`as`",
    "JOIN": "`join`",
}


def explain_unclosed(span: Span, report: Report) -> None:
    hint = f"add `{CLOSERS[span.text]}`"
    report.error(span, f"this `{span.text}` is never closed", hint)


def explain_stray(span: Span, report: Report) -> None:
    first = span.text[0]
    message = (
        f"unexpected `{first}`" if first.isprintable() else f"unexpected {first!r}"
    )
    hint = _SPELLINGS.get(first, "remove it, or quote it")
    if span.file.text.startswith(("!r}", "!s}"), span.start):
        hint = "an f-string has no conversions; remove it"
    if first in "\"'`":
        message = f"this {'name' if first == '`' else 'string'} is never closed"
    if span.text.startswith(('"""', "'''")):
        hint = f"end it with {span.text[:3]}"
    elif f"\\{first}" in span.text:
        hint = f"`\\{first}` is a quote inside it; write a backslash as `\\\\`"
    report.error(span.part(0, 1), message, hint)


def explain_token(span: Span, before: str, expected: set[str], report: Report) -> None:
    """`before` is the text of the statement up to the unexpected token."""
    shown = span.text.partition("\n")[0][:40].strip("`")
    found = f"`{shown}`" if shown else "line end"
    is_link = span.file.text.startswith(("=>", "- >", "-->", ">"), span.start)
    if is_link and "NUMBER" not in expected:
        hint = "a link is written `->`"
    elif "JOB" in expected and "NAME" not in expected:
        hint = _hint_outside_jobs(span)
    else:
        hint = _hint(span.text, before[-300:], expected)
    report.error(span, f"unexpected {found}", hint)


def _hint_outside_jobs(span: Span) -> str:
    if span.text in CLOSERS.values():
        return "nothing is open here; remove it"
    if meant := closest(span.text, DEFINITIONS):
        return f"did you mean `{meant}`?"
    if span.file.lines[span.line - 1][:1].isspace():
        return "this is outside any job; a `}` above may have closed one too early"
    usual = "a file holds imports, contexts, schemas, jobs and joblets"
    return _SPELLINGS.get(span.text, usual)


def _hint(text: str, before: str, expected: set[str]) -> str:
    if text in _SPELLINGS:
        return _SPELLINGS[text]
    if "OUTPUT" in expected and "NAME" not in expected and text != "join":
        if not (meant := closest(text, ("inner", "left", "let", "output"))):
            return "a tMap holds `inner join`, `left join`, `let` and `output` entries"
        return f"did you mean `{meant}`?"
    if text in RESERVED and "QUOTED_NAME" in expected and "NUMBER" not in expected:
        return f"to use `{text}` as a name here, put it in backticks"
    for lead, token, remedy in _KNOWN_SLIPS:
        if re.match(token, text) and re.search(lead, before):
            return remedy
    if text in RESERVED and "QUOTED_NAME" in expected:
        return f"a value is missing before it; as a name, put {text} in backticks"
    if "NUMBER" in expected:
        return "expected a value"
    if "NAME" in expected:  # Keywords are names too.
        expected = expected - {"AS", "JOIN"}
    if "PLUS" in expected:  # Any value may be followed by a call.
        expected = expected - {"LPAR"}
    names = [words for name, words in _DESCRIPTIONS.items() if name in expected]
    return "expected " + " or ".join(names) if names else "remove it"
