"""The methods of `str`, which mean what they do in Python."""

from dataclasses import replace

from tjc.functions.conversions import as_text
from tjc.functions.declaration import Function
from tjc.ir.expressions import Spelling
from tjc.ir.types import BOOL, BYTES, INT, OBJECT, STR, Type, list_of

TEXTS = list_of(STR)
POSITION = replace(INT, bits=40)


def _method(
    name: str,
    result: Type,
    doc: str = "",
    polars: str | None = None,
    python: str | None = None,
    spark: str | None = None,
    **parameters: Type,
) -> Function:
    """`python` is given where the plain method needs a check around it."""
    plain = f"a.{name}({', '.join('bcd'[: len(parameters)])})"
    spelling = Spelling(python or plain, polars, fails=python is not None, spark=spark)
    return Function(f".{name}", {"text": STR, **parameters}, result, spelling, doc)


def _trimming(name: str, polars: str, doc: str) -> tuple[Function, ...]:
    trim = f"F.{name.replace('strip', 'trim')}"
    spaces = f"{trim}(a, F.lit(WHITESPACE))"
    return (
        _method(name, STR, doc, f"a.str.{polars}(WHITESPACE)", spark=spaces),
        _method(
            name,
            STR,
            polars=f"a.str.{polars}(b)",
            spark=f"{trim}(a, b)",
            characters=STR,
        ),
    )


def _padding(name: str, doc: str) -> tuple[Function, ...]:
    filled = f"a.{name}(text_width(b), fill_character(c))"
    return (
        _method(name, STR, doc, python=f"a.{name}(text_width(b))", width=INT),
        _method(name, STR, python=filled, width=INT, filler=STR),
    )


FUNCTIONS = (
    Function("str", {"x": OBJECT}, STR, as_text, "The value as a file would hold it."),
    Function(
        "len",
        {"x": STR},
        POSITION,
        Spelling(
            "len(a)", "a.str.len_chars().cast(dtype)", spark="F.length(a).cast(dtype)"
        ),
        "How many characters, bytes or items.",
    ),
    Function("len", {"x": BYTES}, POSITION, Spelling("len(a)")),
    Function("len", {"x": TEXTS}, POSITION, Spelling("len(a)")),
    _method("upper", STR, "In capitals.", "exact.upper(a)", spark="F.upper(a)"),
    _method("lower", STR, "In small letters.", "exact.lower(a)", spark="F.lower(a)"),
    _method("title", STR, "With each word capitalised."),
    _method("capitalize", STR, "With only its first letter a capital."),
    _method("casefold", STR, "For comparing without regard to case."),
    _method("swapcase", STR, "With capitals and small letters exchanged."),
    *_trimming(
        "strip", "strip_chars", "Without spaces, or these characters, around it."
    ),
    *_trimming("lstrip", "strip_chars_start", "As `strip`, at the start only."),
    *_trimming("rstrip", "strip_chars_end", "As `strip`, at the end only."),
    _method(
        "startswith",
        BOOL,
        "Whether it starts so.",
        "a.str.starts_with(b)",
        spark="a.startswith(b)",
        prefix=STR,
    ),
    _method(
        "endswith",
        BOOL,
        "Whether it ends so.",
        "a.str.ends_with(b)",
        spark="a.endswith(b)",
        suffix=STR,
    ),
    _method(
        "removeprefix", STR, "Without this start.", "a.str.strip_prefix(b)", prefix=STR
    ),
    _method(
        "removesuffix", STR, "Without this end.", "a.str.strip_suffix(b)", suffix=STR
    ),
    _method(
        "replace",
        STR,
        "With each `old`, or the first `count`, replaced.",
        "exact.replace(a, b, c)",
        spark="with_replaced(a, b, c)",
        old=STR,
        new=STR,
    ),
    _method("replace", STR, old=STR, new=STR, count=INT),
    _method(
        "find",
        POSITION,
        "Where the part first is, from 0, or -1.",
        spark="F.instr(a, b).cast(dtype) - 1",
        part=STR,
    ),
    _method("find", POSITION, part=STR, start=INT),
    _method("rfind", POSITION, "Where the part last is, or -1.", part=STR),
    _method("count", POSITION, "How often the part occurs.", part=STR),
    _method("split", TEXTS, "The pieces. An index past the last one gives None."),
    _method("split", TEXTS, python="a.split(separator_text(b))", separator=STR),
    _method(
        "split",
        TEXTS,
        python="a.split(separator_text(b), c)",
        separator=STR,
        maxsplit=INT,
    ),
    _method(
        "rsplit",
        TEXTS,
        "As `split`, from the end.",
        python="a.rsplit(separator_text(b), c)",
        separator=STR,
        maxsplit=INT,
    ),
    *(
        _method(
            name,
            TEXTS,
            f"What is before, at and after the {which} separator.",
            python=f"list(a.{name}(separator_text(b)))",
            separator=STR,
        )
        for name, which in (("partition", "first"), ("rpartition", "last"))
    ),
    _method(
        "index",
        POSITION,
        "As `find`; a missing part is a row error.",
        python="found_at(a.find(b))",
        part=STR,
    ),
    *(
        Function(
            f".{name}",
            {"text": STR, "any": TEXTS},
            BOOL,
            Spelling(f"a.{name}(tuple(b))"),
        )
        for name in ("startswith", "endswith")
    ),
    _method("splitlines", TEXTS, "The lines."),
    _method("join", STR, "The items, with this text between them.", items=TEXTS),
    _method(
        "zfill", STR, "Padded with zeros.", python="a.zfill(text_width(b))", width=INT
    ),
    *_padding("ljust", "Padded on the right."),
    *_padding("rjust", "Padded on the left."),
    *_padding("center", "Padded on both sides."),
    *(
        _method(f"is{name}", BOOL, f"Whether it has characters, and {meaning}.")
        for name, meaning in (
            ("digit", "all are digits"),
            ("decimal", "all are decimal digits"),
            ("numeric", "all are numerals"),
            ("alpha", "all are letters"),
            ("alnum", "all are letters or digits"),
            ("title", "each word is capitalised"),
            ("space", "all are spaces"),
            ("upper", "its letters are capitals"),
            ("lower", "its letters are small"),
        )
    ),
    _method("isascii", BOOL, "Whether all its characters are ASCII."),
    _method("encode", BYTES, "Its bytes in UTF-8."),
    Function(
        ".decode",
        {"data": BYTES},
        STR,
        Spelling("bytes_text", fails=True),
        "The bytes as UTF-8 text.",
    ),
)
