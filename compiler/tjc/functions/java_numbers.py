"""Arithmetic and number texts with Java's rules, which imported jobs rely on."""

from tjc.functions.conversions import FLOAT32
from tjc.functions.declaration import Function, failing
from tjc.ir.types import FLOAT, INT, STR

FUNCTIONS = [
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
            failing("truncated_remainder"),
            "What `quotient` leaves. It has the sign of `x`.",
        )
        for kind in (INT, FLOAT)
    ),
    Function(
        "float32",
        {"x": FLOAT},
        FLOAT,
        FLOAT32,
        "Rounded to single precision.",
    ),
    Function(
        "format_float",
        {"x": FLOAT, "style": STR},
        STR,
        failing("format_float"),
        'As Java writes a "Double" or a "Float": `1.0E7`.',
    ),
]
