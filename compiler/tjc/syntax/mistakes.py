"""Plain explanations for syntax errors."""

import re

from tjc.diagnostics import Report, suggestion
from tjc.source import Span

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
    (r"[=-]\s*$", r">", "a link is written `->`"),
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
    (r"[{\n]\s*$", r"join$", "write `inner join` or `left join`"),
    (r"\bjoin\s+[\w.]+\s*$", r"on$", "name the lookup: `join SOURCE as ALIAS on ...`"),
    (r"\boutput\b[^}]*[{,\n]\s*[\w.]+\s*$", r"[-+*/(\[.]", "name it: `name = ...`"),
    (r"[{,\n]\s*\w+\s*$", r"\w", "write `name: type` or `name = value`"),
    (
        r"[^\s,(\[]\s*\n\s*$",
        r"[\w\"']",
        "a comma or a closing bracket may be missing above",
    ),
)
_TOP_LEVEL = ("import", "context", "schema", "job")
_DESCRIPTIONS = {
    "NUMBER": "a value",
    "NAME": "a name",
    "STRING": "a string",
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


def explain_character(span: Span, report: Report) -> None:
    is_quote = span.text in "\"'"
    message = "this string is never closed" if is_quote else f"unexpected {span.text!r}"
    report.error(span, message, _SPELLINGS.get(span.text, "remove it, or quote it"))


def explain_token(span: Span, before: str, expected: set[str], report: Report) -> None:
    """`before` is the text of the statement up to the unexpected token."""
    found = "line end" if span.text == "\n" else f"`{span.text[:40]}`"
    report.error(span, f"unexpected {found}", _hint(span.text, before[-300:], expected))


def _hint(text: str, before: str, expected: set[str]) -> str:
    if text in _SPELLINGS:
        return _SPELLINGS[text]
    if "JOB" in expected and "NAME" not in expected:
        return suggestion(text, _TOP_LEVEL)
    if "OUTPUT" in expected and "NAME" not in expected and text != "join":
        return "a tMap holds `inner join`, `left join`, `let` and `output` entries"
    for lead, token, remedy in _KNOWN_SLIPS:
        if re.match(token, text) and re.search(lead, before):
            return remedy
    names = [words for name, words in _DESCRIPTIONS.items() if name in expected]
    if "NUMBER" in expected:
        names = ["a value"]
    return "expected " + " or ".join(names) if names else ""
