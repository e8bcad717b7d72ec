"""Functions on any type, and those that reach outside the row."""

from dataclasses import replace

from tjc.functions.conversions import common_type, retyped, widened
from tjc.functions.declaration import Function, Misuse
from tjc.functions.operators import comparable
from tjc.ir.expressions import POISON, Coalesce, Expr, OnNone, Shared, Spelling, call
from tjc.ir.types import BOOL, INT, OBJECT, SECRET, STR, WIDE_INT, Kind, Type

# A last parameter by this name stands for any number of arguments.
MORE = "..."
READ_SECRET = Spelling("read_secret", fails=True, impure=True)


def unified(what: str, *values: Expr) -> tuple[Type, tuple[Expr, ...]]:
    common = common_type(values)
    if common is None:
        listed = " and ".join(dict.fromkeys(str(value.type) for value in values))
        raise Misuse(f"{what} mixes {listed}", "convert them to one type")
    return common, tuple(widened(value, common) for value in values)


def coalesce(*values: Expr) -> Expr:
    common, parts = unified("coalesce", *values)
    certain = [at for at, part in enumerate(parts) if not part.type.optional]
    if common.unknown:
        return POISON
    if certain:
        common, parts = common.never_none(), parts[: certain[0] + 1]
    return retyped(parts[0], common) if len(parts) == 1 else Coalesce(common, parts)


def _extreme(name: str) -> Function:
    def rule(*values: Expr) -> Expr:
        common, parts = unified(name, *values)
        if common.kind in (Kind.OBJECT, Kind.LIST, Kind.NONE):
            raise Misuse(f"{name} cannot order values of type {common}")
        return call(Spelling(name), common.never_none(), *parts)

    doc = f"The {'smallest' if name == 'min' else 'largest'}, or None if any is None."
    return Function(name, {"a": OBJECT, "b": OBJECT, MORE: OBJECT}, OBJECT, rule, doc)


def _null_if(value: Expr, unwanted: Expr) -> Expr:
    value, unwanted = comparable("null_if", value, unwanted)
    is_text = value.type.kind is unwanted.type.kind is Kind.STR
    polars = (
        "pl.when(a != b).then(a)" if is_text and not unwanted.type.optional else None
    )
    spark = "F.nullif(a, b)" if is_text else None
    spelling = Spelling("none_if_equal", polars, on_none=OnNone.CALLED, spark=spark)
    return call(spelling, value.type.or_none(), value, unwanted)


def _compare(first: Expr, second: Expr) -> Expr:
    values = comparable("compare", first, second)
    if any(value.type.kind is Kind.OBJECT for value in values):
        raise Misuse("compare cannot order an object", "convert it, as in int(...)")
    return call(Spelling("compare_values", on_none=OnNone.CALLED), INT, *values)


def _reveal(value: Expr) -> Expr:
    return retyped(value, replace(value.type, secret=False))


def _sequence(*arguments: str) -> Spelling:
    python = f"next_in_sequence(run, {', '.join(arguments)})"
    return Spelling(python, impure=True, shares=Shared.SEQUENCES)


def _reset(*arguments: str) -> Spelling:
    python = f"reset_sequence(run, {', '.join(arguments)})"
    return Spelling(python, fails=True, impure=True, shares=Shared.SEQUENCE_STARTS)


FUNCTIONS = (
    Function(
        "coalesce",
        {"a": OBJECT, MORE: OBJECT},
        OBJECT,
        coalesce,
        "The first value that is not None.",
    ),
    Function(
        "null_if",
        {"x": OBJECT, "unwanted": OBJECT},
        OBJECT,
        _null_if,
        "None if the two are equal, and otherwise `x`.",
    ),
    Function(
        "compare",
        {"a": OBJECT, "b": OBJECT},
        INT,
        _compare,
        "-1, 0 or 1, as `a` sorts before, with or after `b`. None is the smallest.",
    ),
    _extreme("min"),
    _extreme("max"),
    Function(
        "getenv",
        {"name": STR},
        STR.or_none(),
        Spelling("getenv"),
        "An environment variable; if it is not set, the default or None.",
    ),
    Function(
        "getenv",
        {"name": STR, "default": STR},
        STR,
        lambda name, default: call(
            Spelling("getenv", takes_none=(1,), on_none=OnNone.NONE),
            STR.or_none(default.type.optional),
            name,
            default,
        ),
    ),
    Function(
        "read_secret",
        {"path": STR},
        SECRET,
        READ_SECRET,
        "The text of a UTF-8 file, without its last line end.",
    ),
    Function("reveal", {"x": SECRET}, STR, _reveal, "Lets a secret into a row."),
    Function(
        "sequence",
        {"name": STR},
        WIDE_INT,
        _sequence("a"),
        "The next number of a named sequence, from 1. Child jobs share it.",
    ),
    Function("sequence", {"name": STR, "start": INT}, WIDE_INT, _sequence("a", "b")),
    Function(
        "sequence",
        {"name": STR, "start": INT, "step": INT},
        WIDE_INT,
        _sequence("a", "b", "c"),
    ),
    Function(
        "reset_sequence",
        {"name": STR},
        BOOL,
        _reset("a"),
        "Makes a sequence begin again, or go on with `start`; gives whether it was in "
        "use. It is an error in a resumable job, and in the process of a parallel "
        "branch or an independent child.",
    ),
    Function(
        "reset_sequence",
        {"name": STR, "start": INT, "step": INT},
        BOOL,
        _reset("a", "b", "c"),
    ),
)
