"""Random values, which differ from call to call and from run to run."""

from tjc.functions.declaration import Function, Misuse
from tjc.functions.general import MORE, unified
from tjc.ir.expressions import Expr, Items, Shared, Spelling, call
from tjc.ir.types import DATE, FLOAT, INT, OBJECT, STR, Kind, Type, list_of


def _drawing(python: str, fails: bool = False) -> Spelling:
    return Spelling(python, fails=fails, impure=True, shares=Shared.RANDOM_NUMBERS)


def _random(
    name: str, result: Type, python: str, doc: str = "", **parameters: Type
) -> Function:
    return Function(name, parameters, result, _drawing(python, bool(parameters)), doc)


def _choice(*values: Expr) -> Expr:
    common, parts = unified("random_choice", *values)
    if common.kind is Kind.LIST:
        raise Misuse("random_choice takes values, not a list", "remove the `[...]`")
    return call(_drawing("random.choice(a)"), common, Items(list_of(common), parts))


FUNCTIONS = (
    _random("random", FLOAT, "random.random()", "From 0 up to, but not, 1."),
    _random("random_int", INT, "random_int", "Both ends count.", low=INT, high=INT),
    _random(
        "random_date", DATE, "random_date", "Both ends count.", first=DATE, last=DATE
    ),
    _random(
        "random_string",
        STR,
        "random_string",
        "Of ASCII letters and digits, or of these characters.",
        length=INT,
    ),
    _random("random_string", STR, "random_string", length=INT, alphabet=STR),
    Function(
        "random_choice",
        {"a": OBJECT, MORE: OBJECT},
        OBJECT,
        _choice,
        "One of the values, which may be None.",
    ),
    _random("uuid", STR, "random_uuid", "A random UUID, of version 4."),
    *(
        _random(f"random_{name}", STR, f"random_sample_name(SAMPLE_{names})", doc)
        for name, names, doc in (
            ("first_name", "FIRST_NAMES", "For sample data, from a short list."),
            ("last_name", "LAST_NAMES", "For sample data."),
            ("street", "STREETS", "For sample data."),
            ("city", "CITIES", "A US city, for sample data."),
            ("state", "STATES", "A US state, for sample data."),
            ("state_code", "STATE_CODES", "A US state's two letters."),
        )
    ),
)
