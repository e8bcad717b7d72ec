"""Functions on text with Java's rules, which imported jobs rely on."""

from tjc.functions.conversions import literal, retyped, stored
from tjc.functions.declaration import PATTERN, Function, failing, proven
from tjc.functions.general import MORE
from tjc.functions.text import TEXTS
from tjc.ir.expressions import Expr, Literal, OnNone, Spelling, call
from tjc.ir.types import BOOL, DATETIME, INT, OBJECT, STR
from tjc.runtime import java_regexes, regex_functions

_TEXT = {"text": STR}


def _respelling(name: str, parameter: str, doc: str) -> Function:
    def rule(text: Expr) -> Expr:
        respelt = getattr(java_regexes, name)
        if proven(respelt, text, hint="write it in Python's syntax"):
            assert isinstance(text, Literal)
            if len(python := respelt(text.value)) < 500:
                return literal(python)
        return call(failing(name), STR, text)

    return Function(name, {parameter: STR}, STR, rule, doc)


def _pieces(text: Expr, pattern: Expr, limit: Expr) -> Expr:
    hint = "the syntax is Python's"
    is_sound = proven(regex_functions.compiled_regex, pattern, hint=hint)
    spelling = Spelling("split_pieces", fails=not is_sound)
    return call(spelling, TEXTS, text, pattern, limit)


def _substring(text: Expr, *bounds: Expr) -> Expr:
    known = [it.value for it in bounds if isinstance(it, Literal)]
    numbers = [it for it in known if isinstance(it, int) and 0 <= it < 2**31]
    polars = None
    if len(numbers) == len(bounds) and numbers == sorted(numbers):
        length = numbers[1] - numbers[0] if numbers[1:] else None
        polars = (
            f"exact.settle(checked_substring, lambda it, *_: pl.when(it.str.len_chars()"
            f" >= {numbers[-1]}).then(it.str.slice({numbers[0]}, {length})),"
            f" {', '.join('abc'[: len(bounds) + 1])})"
        )
    return call(Spelling("checked_substring", polars, fails=True), STR, text, *bounds)


def _printf(layout: Expr, *values: Expr) -> Expr:
    given = tuple(range(1, len(values) + 1))
    return call(Spelling("printf", fails=True, takes_none=given), STR, layout, *values)


def _stripping(name: str, side: str, characters: str, doc: str) -> Function:
    polars = {"": "strip_chars", "l": "strip_chars_start", "r": "strip_chars_end"}[side]
    spelling = Spelling(f"a.{side}strip({characters})", f"a.str.{polars}({characters})")
    return Function(name, _TEXT, STR, spelling, doc)


FUNCTIONS = (
    Function(
        "substring",
        {**_TEXT, "start": INT},
        STR,
        _substring,
        "As a slice, but a bound outside the text is a row error.",
    ),
    Function(
        "substring",
        {**_TEXT, "start": INT, "end": INT},
        STR,
        _substring,
    ),
    _stripping(
        "trim",
        "",
        "UP_TO_SPACE",
        "Without spaces and control characters (up to U+0020) around it.",
    ),
    _stripping("trim_start", "l", "UP_TO_SPACE", "As `trim`, at the start only."),
    _stripping("trim_end", "r", "UP_TO_SPACE", "As `trim`, at the end only."),
    _stripping(
        "strip_blanks",
        "",
        "BREAKING_SPACES",
        "As `.strip()`, but keeps no-break spaces.",
    ),
    Function(
        "text_difference",
        {"first": STR, "second": STR},
        INT,
        Spelling("text_difference"),
        "Of the codes of the first characters that differ, or else of the lengths.",
    ),
    Function(
        "ord", {"character": STR}, INT, failing("character_code"), "Its Unicode number."
    ),
    Function("chr", {"code": INT}, STR, failing("coded_character"), "The reverse."),
    Function(
        "printf",
        {"layout": STR, MORE: OBJECT},
        STR,
        _printf,
        "Fills in `%s`, `%d`, `%f`, `%x`, `%o`, `%c` and `%b` as Java's `String.format` "
        "does in English. None is `null`.",
    ),
    Function(
        "format_object",
        {"x": OBJECT},
        STR,
        Spelling("format_object"),
        "As Java's `toString()`: `1.0E7` for a float, `1E-7` for a decimal, and "
        "`Fri Mar 07 16:05:09 CET 2025` for a datetime.",
    ),
    Function(
        "object",
        {"x": OBJECT},
        OBJECT,
        lambda value: retyped(value, OBJECT),
        "Forgets its type, so that a choice can mix it with another.",
    ),
    Function(
        "as_datetime",
        {"x": OBJECT},
        DATETIME.or_none(),
        lambda value: stored(value, DATETIME.or_none()),
        "The datetime that an object holds; a row error if it holds something else.",
    ),
    Function(
        "is_formatted_date",
        {**_TEXT, "pattern": PATTERN},
        BOOL,
        Spelling("is_formatted_date", fails=True, on_none=OnNone.FALSE),
        "Whether `format_date` could have written it, letter case aside. False for None.",
    ),
    _respelling(
        "java_regex",
        "pattern",
        "A regular expression of Java's as Python's. Possessive quantifiers, atomic "
        "groups, nested classes and flags after the start are errors.",
    ),
    _respelling("java_replacement", "new", "A replacement with `$1` as Python's."),
    Function(
        "split_pieces",
        {**_TEXT, "pattern": STR, "limit": INT},
        TEXTS,
        _pieces,
        "As `regex_split`, without empty pieces at the end. A positive `limit` is the "
        "most pieces, and any but 0 keeps the empty ones.",
        {"limit": 0},
    ),
    Function(
        "file_exists",
        {"path": STR},
        BOOL,
        Spelling("os.path.exists(a)", impure=True),
        "Whether there is such a file or folder now.",
    ),
    Function(
        "file_size",
        {"path": STR},
        INT,
        Spelling("os.path.getsize(a) if os.path.exists(a) else 0", impure=True),
        "In bytes, or 0 if there is no such file.",
    ),
)
