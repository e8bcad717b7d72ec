"""Matches a call with a function of the language, or with a routine."""

from collections.abc import Iterable, Sequence

from tjc.analysis.declarations import pattern_is_sound
from tjc.analysis.routines import Routines
from tjc.analysis.scope import Scope
from tjc.diagnostics import suggestion
from tjc.functions import FUNCTIONS
from tjc.functions.conversions import can_widen, literal, stored, widened
from tjc.functions.declaration import PATTERN, Function, Misuse
from tjc.functions.general import MORE
from tjc.ir.expressions import (
    POISON,
    Expr,
    Literal,
    Routine,
    RuntimeType,
    Spelling,
    call,
)
from tjc.ir.types import OBJECT, Kind, Type
from tjc.syntax import tree

Given = Sequence[tuple[tree.Argument, Expr]]

AGGREGATES = (
    "count",
    "count_distinct",
    "sum",
    "avg",
    "min",
    "max",
    "first",
    "last",
    "join",
    "join_distinct",
    "std_dev",
)
# These never show a secret in a form that a log would fail to mask.
_SAFE_FOR_SECRETS = {
    "reveal",
    "coalesce",
    "len",
    "str",
    "getenv",
    ".startswith",
    ".endswith",
}
_JAVA_METHODS = {
    ".toUpperCase": "write `.upper()`",
    ".toLowerCase": "write `.lower()`",
    ".trim": "write `.strip()`",
    ".length": "write `len(x)`",
    ".equals": "write `a == b`",
    ".contains": "write `part in text`",
    ".substring": "write a slice, as in `x[1:3]`",
    ".indexOf": "write `.find(part)`",
    ".toString": "write `str(x)`",
    ".strftime": 'write `format_date(x, "yyyy-MM-dd")`',
    ".format": "write an f-string, or `format_number(x, 2)`",
    ".concat": "write an f-string",
    ".equalsIgnoreCase": "write `a.casefold() == b.casefold()`",
    ".isEmpty": "write `not x`",
    ".charAt": "write `x[0]`",
    ".lastIndexOf": "write `.rfind(part)`",
    ".size": "write `len(x)`",
    ".getBytes": "write `.encode()`",
    ".matches": "write `regex_fullmatch(x, pattern)`",
    ".replaceAll": "write `regex_replace(x, pattern, new)`",
    ".replaceFirst": "write `regex_replace_first(x, pattern, new)`",
    ".compareTo": "write `a < b`, or `compare(a, b)`",
    ".before": "write `a < b`",
    ".after": "write `a > b`",
    ".getTime": "write `epoch_millis(x)`",
    ".intValue": "write `int(x)`",
    ".longValue": "write `int(x)`",
    ".doubleValue": "write `float(x)`",
    ".floatValue": "write `float(x)`",
    ".add": "write `a + b`",
    ".subtract": "write `a - b`",
    ".multiply": "write `a * b`",
    ".divide": "write `a / b`, or `divide(a, b, scale, mode)`",
    ".setScale": "write `round(x, digits, mode)`",
    ".negate": "write `-x`",
    ".signum": "write `sign(x)`",
}


def call_function(name: str, where: tree.Name, given: Given, scope: Scope) -> Expr:
    if name not in FUNCTIONS:
        if not (name[0] == "." and given[0][1].type.unknown):
            what = "method" if name[0] == "." else "function"
            scope.report.error(
                where.span, f"unknown {what} `{where.text}`", _hint(name)
            )
        return POISON
    values = [value for _, value in given]
    if any(value.type.unknown for value in values):
        return POISON
    if name not in _SAFE_FOR_SECRETS and any(value.type.secret for value in values):
        message = f"`{where.text}` would change a secret into text that logs don't mask"
        raise Misuse(message, "if that is meant, write reveal(...)")
    if name == "reset_sequence" and is_in_resumable_job(scope):
        hint = 'give each series its own name, as in sequence(f"line {row.id}")'
        raise Misuse("a resumable job cannot reset a sequence", hint)
    for function in FUNCTIONS[name]:
        if (bound := _bind(function, _completed(function, where, given))) is not None:
            for (argument, value), kind in zip(bound, function.parameters.values()):
                if (
                    kind is PATTERN
                    and isinstance(value, Literal)
                    and value.value is not None
                ):
                    pattern_is_sound(argument.value, str(value.value), scope.report)
            kinds = _parameter_types(function, len(bound))
            return function.apply([_passed(v, k) for (_, v), k in zip(bound, kinds)])
    found = ", ".join(str(value.type) for value in values) or "no arguments"
    signatures = "; ".join(map(str, FUNCTIONS[name]))
    raise Misuse(f"`{where.text}` cannot take {found}", f"it is {signatures}")


def is_in_resumable_job(scope: Scope) -> bool:
    """Read from the syntax, as a job's settings are checked after its components."""
    job = getattr(scope.around, "syntax", None)
    return isinstance(job, tree.Job) and any(
        it.name and it.name.text == "resumable" and getattr(it.value, "value", False)
        for it in job.settings
    )


def _hint(name: str) -> str:
    if name in AGGREGATES:
        return f"`{name}` belongs in the `values` of tAggregateRow"
    if name in ("desc", "asc"):
        return f"`{name}` belongs in the `by` of tSortRow"
    alike = [
        known.lstrip(".")
        for known in FUNCTIONS
        if (known[0] == ".") == (name[0] == ".")
    ]
    return _JAVA_METHODS.get(name) or suggestion(name.lstrip("."), alike)


def _passed(value: Expr, parameter: Type) -> Expr:
    return (
        value
        if value.type.kind is parameter.kind or parameter is OBJECT
        else widened(value, parameter)
    )


def _parameter_types(function: Function, count: int) -> list[Type]:
    kinds = list(function.parameters.values())
    return (
        kinds[:-1] + kinds[-1:] * (count - len(kinds) + 1)
        if MORE in function.parameters
        else kinds
    )


def _completed(function: Function, where: tree.Name, given: Given) -> Given:
    """The arguments, and the defaults of the parameters that they leave out."""
    named = [argument.name.text for argument, _ in given if argument.name]
    filled = [*named, *list(function.parameters)[: len(given) - len(named)]]
    span = where.span
    return [
        *given,
        *(
            (tree.Argument(span, tree.Name(span, name), where), literal(default))
            for name, default in function.defaults.items()
            if name not in filled
        ),
    ]


def _bind(function: Function, given: Given) -> Given | None:
    kinds = _parameter_types(function, len(given))
    ordered = _in_order(function.parameters, given)
    if ordered is None or len(ordered) != len(kinds):
        return None
    fits = all(can_widen(value, kind) for (_, value), kind in zip(ordered, kinds))
    return ordered if fits else None


def _in_order(parameters: Iterable[str], given: Given) -> Given | None:
    """The arguments by position, if the named ones leave no gap."""
    ordered = [pair for pair in given if not pair[0].name]
    named = {pair[0].name.text: pair for pair in given if pair[0].name}
    wanted = list(parameters)[len(ordered) : len(given)]
    if set(wanted) != set(named) or len(ordered) + len(named) != len(given):
        return None
    return ordered + [named[name] for name in wanted]


def call_routine(
    routines: Routines, name: tree.Name, given: Given, scope: Scope
) -> Expr:
    routine = routines.signature(name, scope.report)
    if routine is None:
        return POISON
    ordered = _in_order(routine.parameters, given)
    if ordered is None or not routine.required <= len(ordered) <= len(
        routine.parameters
    ):
        listed = ", ".join(f"{key}: {kind}" for key, kind in routine.parameters.items())
        raise Misuse(f"wrong arguments for `{name.text}`", f"it takes ({listed})")
    arguments, takes_none = [], []
    for (argument, value), kind in zip(ordered, routine.parameters.values()):
        try:
            arguments.append(stored(value, kind.or_none()))
        except Misuse as misuse:
            scope.report.error(argument.span, str(misuse), misuse.hint)
            return POISON
        if (given_type := arguments[-1].type).kind is Kind.DECIMAL:
            arguments[-1] = call(Spelling("unsigned_zero"), given_type, arguments[-1])
        if kind.optional and kind.kind is not Kind.UNKNOWN:
            takes_none.append(len(arguments) + 1)
    spelling = Spelling(
        "call_routine", fails=True, impure=True, takes_none=(0, 1, *takes_none)
    )
    target = Routine(OBJECT, routines.file.name, name.text)
    return call(
        spelling,
        routine.result,
        target,
        RuntimeType(OBJECT, routine.result),
        *arguments,
    )
