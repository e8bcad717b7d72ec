"""Regular expressions, which are Python's. Literal ones are checked when compiling."""

import re
from collections.abc import Callable

from tjc.functions.declaration import Function, Misuse, proven
from tjc.functions.text import TEXTS
from tjc.ir.expressions import Expr, Spelling, call
from tjc.ir.types import BOOL, INT, STR, Type
from tjc.runtime import regex_functions

_HINT = r"the syntax is Python's: (?P<name>...) names a group, and [^\W\d_] is a letter"


def _check_replacement(pattern: str, new: str) -> None:
    regex_functions.regex_replace("", pattern, new)
    groups = regex_functions.compiled_regex(pattern).groups
    for found in re.finditer(r"\$(\d)", new):
        if int(found[1]) <= groups:
            hint = rf'write r"\g<{found[1]}>"; a dollar sign before a digit is r"\044"'
            raise Misuse(f"`{found[0]}` is how Java names a group", hint)


def _regex(
    name: str,
    result: Type,
    python: str,
    doc: str = "",
    check: Callable[..., object] | None = None,
    **more: Type,
) -> Function:
    """`check` is for the pattern together with the parameters that follow it."""

    def rule(text: Expr, pattern: Expr, *rest: Expr) -> Expr:
        is_sound = proven(regex_functions.compiled_regex, pattern, hint=_HINT)
        if check:
            hint = "groups count from 1, in the order of their opening brackets"
            is_sound = proven(check, pattern, *rest, hint=hint)
        return call(Spelling(python, fails=not is_sound), result, text, pattern, *rest)

    return Function(name, {"text": STR, "pattern": STR, **more}, result, rule, doc)


def _check_group(pattern: str, group: int | str) -> None:
    regex_functions.regex_group("", pattern, group)


FUNCTIONS = (
    _regex(
        "regex_fullmatch",
        BOOL,
        "regex_fullmatch",
        "Whether the whole text matches. Patterns are those of Python's `re`; one that "
        "is wrong is a compile error or, if it is computed, a row error.",
    ),
    _regex(
        "regex_search",
        BOOL,
        "regex_search",
        "Whether a part of the text matches.",
    ),
    _regex(
        "regex_extract",
        STR.or_none(),
        "regex_extract",
        "A group of the first match, or None. By default it is the first group, or the "
        "whole match if the pattern has none.",
    ),
    *(
        _regex(
            "regex_extract", STR.or_none(), "regex_group", check=_check_group, group=it
        )
        for it in (INT, STR)
    ),
    _regex(
        "regex_extract_all",
        TEXTS,
        "regex_extract_all",
        "As `regex_extract`, for each match.",
    ),
    _regex(
        "regex_replace",
        STR,
        "regex_replace",
        r"Replaces each match. In `new`, `\1` and `\g<name>` are groups, and `\\` is a "
        "backslash.",
        _check_replacement,
        new=STR,
    ),
    _regex(
        "regex_replace_first",
        STR,
        "regex_replace(a, b, c, 1)",
        "Replaces the first match.",
        _check_replacement,
        new=STR,
    ),
    _regex(
        "regex_split",
        TEXTS,
        "regex_split",
        "The pieces between the matches, empty ones included.",
    ),
    Function(
        "regex_escape",
        {"text": STR},
        STR,
        Spelling("re.escape(a)"),
        "A pattern that matches just this text.",
    ),
)
