"""Methods that take a regular expression."""

import re
from functools import partial

from tjc.importer.java.methods_text import plain_text
from tjc.importer.java.table import Method
from tjc.importer.values import Untranslatable, Value
from tjc.runtime import failure, java_regexes, regex_functions
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator


def python_regex(java: str) -> str:
    try:
        return java_regexes.java_regex(java)
    except failure.BadValue:
        raise Untranslatable("a regular expression that Python has not") from None


def regex(t: Translator, pattern: Value, whole: bool = False) -> tree.Node:
    """As Python's, unless that is much harder to read than Java's."""
    if not isinstance(java := pattern.constant, str):
        return t.spell("java_regex(a)", pattern)
    if whole and not java.startswith("(?"):  # The anchors add nothing.
        java = re.sub(r"^\^(?![*+?{(])|(?<!\\)\$\Z", "", java)
    python = python_regex(java)
    is_alike = len(python) < len(java) + 16
    return nodes.node(python) if is_alike else t.spell("java_regex(a)", java)


def _matches(t: Translator, text: Value, pattern: Value) -> tree.Node:
    return t.spell("regex_fullmatch(a, b)", text, regex(t, pattern, whole=True))


def replace_all(
    t: Translator, text: Value, pattern: Value, new: Value, first: bool = False
) -> tree.Node:
    if isinstance(new.constant, str):
        try:
            python = java_regexes.java_replacement(new.constant)
            if isinstance(pattern.constant, str):
                regex_functions.regex_replace(
                    "", python_regex(pattern.constant), python
                )
        except failure.BadValue:
            raise Untranslatable("a replacement that Java refuses") from None
        if (old := plain_text(pattern.constant)) and r"\g<" not in python:
            plain = re.sub(r"(?s)\\(.)", r"\1", new.constant)
            return nodes.method(text, "replace", old, plain, *[1] * first)
        replacement = nodes.node(python)
    else:
        replacement = t.spell("java_replacement(a)", new)
    template = f"regex_replace{'_first' * first}(a, b, c)"
    return t.spell(template, text, regex(t, pattern), replacement)


def _split(t: Translator, text: Value, pattern: Value, *limit: Value) -> tree.Node:
    mark = plain_text(pattern.constant)
    if mark and limit and limit[0].constant == -1:
        return nodes.method(text, "split", mark)
    template = "split_pieces(a, b, c)" if limit else "split_pieces(a, b)"
    return t.spell(template, text, regex(t, pattern), *limit)


def _quote(t: Translator, text: Value) -> tree.Node:
    if isinstance(text.constant, str):
        return nodes.node(re.escape(text.constant))
    return t.spell("re.escape(a)" if t.python else "regex_escape(a)", text)


def _held(matcher: Value) -> list[Value]:
    """Its text and its pattern."""
    if not isinstance(matcher.node, tree.Items):
        raise Untranslatable("a Matcher that is kept")
    return [Value(it, "String") for it in reversed(matcher.node.items)]


def _find(t: Translator, text: Value, pattern: Value) -> tree.Node:
    return t.spell("regex_search(a, b)", text, regex(t, pattern))


METHODS = [
    Method("String.matches(String) -> boolean", _matches),
    Method(
        "static Pattern.matches(String, String) -> boolean",
        lambda t, pattern, text: _matches(t, text, pattern),
    ),
    Method("String.replaceAll(String, String) -> String", replace_all),
    Method(
        "String.replaceFirst(String, String) -> String",
        partial(replace_all, first=True),
    ),
    Method(
        "String.split(String) -> String[]; String.split(String, int) -> String[]",
        _split,
    ),
    Method("static Pattern.quote(String) -> String", _quote),
    Method(
        "static Matcher.quoteReplacement(String) -> String",
        r"a.replace('\\', '\\\\').replace('$', '\\$')",
    ),
    # In an expression of ours a pattern is its text, and a matcher is a pair.
    Method("static Pattern.compile(String) -> Pattern", "a", None),
    Method("Pattern.matcher(String) -> Matcher", "[a, b]", None),
    Method("Matcher.matches() -> boolean", lambda t, it: _matches(t, *_held(it)), None),
    Method("Matcher.find() -> boolean", lambda t, it: _find(t, *_held(it)), None),
]
