"""Arithmetic and number texts with Java's rules, which imported jobs rely on."""

from tjc.functions.conversions import FIT_FLOAT, FLOAT32, FLOAT_TEXTS
from tjc.functions.declaration import Function, Misuse, failing
from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import DECIMAL, FLOAT, INT, STR, Kind
from tjc.runtime import java_decimal_format

_DIVISION = {"x": DECIMAL, "by": DECIMAL}


def _format_float(value: Expr, style: Expr) -> Expr:
    name = style.value if isinstance(style, Literal) else None
    if name not in ("Double", "Float"):
        raise Misuse("this is no format for a float", 'write "Double" or "Float"')
    if name == "Float" and value.type.pattern != name:
        value = call(FLOAT32, FLOAT, value)
    return call(FLOAT_TEXTS[str(name)], STR, value)


def _format_by_pattern(value: Expr, pattern: Expr) -> Expr:
    try:
        java_decimal_format.DecimalFormat(str(getattr(pattern, "value", "")))
    except ValueError:
        raise Misuse("this is no number pattern", 'write it as in "#,##0.00"') from None
    if value.type.kind is Kind.FLOAT:
        value = call(FIT_FLOAT, FLOAT, value)
    return call(Spelling("decimal_format(b).format(a)"), STR, value, pattern)


FUNCTIONS = (
    Function(
        "quotient",
        {"x": INT, "by": INT},
        INT,
        failing("fit_int(truncated_quotient(a, b))"),
        "Whole division towards zero: `quotient(-7, 2)` is -3, where `//` gives -4.",
    ),
    *(
        Function(
            "remainder",
            {"x": kind, "by": kind},
            kind,
            failing(python),
            "What division towards zero leaves. It has the sign of `x`.",
        )
        for kind, python in (
            (INT, "truncated_remainder"),
            (DECIMAL, "a % divisor(b)"),
            (FLOAT, "truncated_remainder"),
        )
    ),
    Function(
        "wrap_int",
        {"x": INT, "bits": INT},
        INT,
        failing("wrap_int"),
        "Its lowest bits, as a signed number: `wrap_int(200, 8)` is -56.",
    ),
    *(
        Function(
            f"bit_{name}",
            {"x": INT, "y": INT},
            INT,
            failing(f"fit_int(a {sign} b)"),
            f"Bitwise {name}.",
        )
        for name, sign in (("and", "&"), ("or", "|"), ("xor", "^"))
    ),
    Function(
        "int_in_base",
        {"text": STR, "base": INT},
        INT,
        failing("int_in_base"),
        'Reads digits: `int_in_base("ff", 16)` is 255.',
    ),
    Function(
        "decode_int",
        {"text": STR},
        INT,
        failing("decode_int"),
        "Reads `0x1F` and `#1F` in base 16, and `010` in base 8.",
    ),
    *(
        Function(
            "format_by_pattern",
            {"x": kind, "pattern": STR},
            STR,
            _format_by_pattern,
            "As Java's DecimalFormat in English, such as `#,##0.00`; it rounds half even. "
            "The pattern is a literal, with no exponent, quote or `;`.",
        )
        for kind in (DECIMAL, FLOAT)
    ),
    Function(
        "nearest_int",
        {"x": FLOAT},
        INT,
        failing("nearest_int"),
        "As `round`, but a half goes to the larger number: -2.5 gives -2.",
    ),
    Function("float32", {"x": FLOAT}, FLOAT, FLOAT32, "Rounded to single precision."),
    Function(
        "format_float",
        {"x": FLOAT, "style": STR},
        STR,
        _format_float,
        'As Java writes a "Double" or a "Float": `1.0E7`.',
    ),
    *(
        Function(
            name, {"x": FLOAT}, FLOAT, failing(f"real_result(math.{name}, a)"), doc
        )
        for names, doc in (
            (("sin", "cos", "tan"), "Of an angle in radians."),
            (("asin", "acos", "atan"), "The angle, in radians."),
            (("sinh", "cosh", "tanh"), "The hyperbolic function."),
        )
        for name in names
    ),
    Function(
        "scale",
        {"x": DECIMAL},
        INT,
        Spelling("decimal_scale"),
        "How many places it has.",
    ),
    Function(
        "strip_zeros",
        {"x": DECIMAL},
        DECIMAL,
        failing("fit_any_scale(strip_zeros(a))"),
        "Without zeros at the end of its fraction.",
    ),
    Function(
        "exact_decimal",
        {"x": FLOAT},
        DECIMAL,
        failing("Decimal(fit_float(a))"),
        "All the digits of its binary value: 55 for 0.1. Round it before computing.",
    ),
    Function(
        "exact_quotient",
        _DIVISION,
        DECIMAL,
        failing("fit_any_scale(exact_quotient(a, b))"),
        "With just the places that it needs; a row error if they never end.",
    ),
    Function(
        "rounded_quotient",
        {**_DIVISION, "scale": INT, "mode": STR},
        DECIMAL,
        failing("fit_any_scale(rounded_quotient(a, b, c, d))"),
        'As `divide`, with a computed scale or mode. The mode "exact" refuses to round.',
    ),
    Function(
        "significant_quotient",
        {**_DIVISION, "digits": INT, "mode": STR},
        DECIMAL,
        failing("fit_any_scale(significant_quotient(a, b, c, d))"),
        "The quotient, rounded to so many significant digits.",
    ),
)
