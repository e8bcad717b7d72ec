"""Gives each expression its type."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from tjc.analysis.calls import call_function, call_routine
from tjc.analysis.declarations import is_unknown
from tjc.analysis.observations import Observations
from tjc.analysis.scope import Scope
from tjc.analysis.todos import TODO_FUNCTION, report_todo
from tjc.diagnostics import suggestion
from tjc.functions import FUNCTIONS, dates, operators
from tjc.functions.conversions import as_text, literal, stored
from tjc.functions.declaration import Misuse
from tjc.functions.general import coalesce, unified
from tjc.functions.operators import truth, unless_empty
from tjc.ir import types
from tjc.ir.expressions import (
    LET,
    POISON,
    ROW,
    Expr,
    Field,
    Format,
    If,
    Items,
    Literal,
    Logic,
    Spelling,
    call,
)
from tjc.ir.types import BOOL, STR, Kind, Type
from tjc.syntax import tree

_OTHER_LANGUAGES = {"true": "True", "false": "False", "null": "None", "none": "None"}
# `a < b < c` holds b twice, so nesting these would double the code at each level.
_LARGEST_REPEATED = 200
_SAMPLES = {Kind.STR: "", Kind.INT: 1, Kind.FLOAT: 1.0, Kind.DECIMAL: Decimal(1)}


def check(node: tree.Node, scope: Scope) -> Expr:
    found = scope.intercept(node) if scope.intercept else None
    found = found or reported(node, scope, lambda: scope.narrowed(_check(node, scope)))
    if isinstance(report := scope.report, Observations):
        report.expressions.setdefault(node.span, (scope, found.type))
    return found


def check_as(node: tree.Node, scope: Scope, target: Type) -> Expr:
    value = check(node, scope)
    return reported(node, scope, lambda: stored(value, target))


def check_condition(node: tree.Node, scope: Scope) -> Expr:
    value = check(node, scope)
    return reported(node, scope, lambda: operators.condition(value))


def reported(node: tree.Node, scope: Scope, build: Callable[[], Expr]) -> Expr:
    try:
        return build()
    except Misuse as misuse:
        scope.report.error(node.span, str(misuse), misuse.hint)
        return POISON


def _check(node: tree.Node, scope: Scope) -> Expr:
    match node:
        case tree.Constant(value=value) | tree.String(value=value):
            return literal(value)
        case tree.Invalid():
            return POISON
        case tree.FormatString():
            return _format(node, scope)
        case tree.Name():
            return _name(node, scope)
        case tree.Attribute():
            return _attribute(node, scope)
        case tree.Call():
            return _call(node, scope)
        case tree.Index():
            return _index(node, scope)
        case tree.Slice():
            return _slice(node, scope)
        case tree.Items(items=items):
            common, parts = unified(
                "this list", *(check(item, scope) for item in items)
            )
            return POISON if common.unknown else Items(types.list_of(common), parts)
        case tree.Unary(operator="not"):
            return call(operators.NOT, BOOL, truth(check(node.operand, scope)))
        case tree.Unary():
            operand = check(node.operand, scope)
            negated = operators.negation(operand)
            return negated if node.operator == "-" else operand
        case tree.Binary():
            return _binary(node, scope)
        case tree.Compare():
            return _compare(node, scope)
        case tree.Logic():
            return _logic(node, scope)
        case tree.Conditional():
            condition = truth(check(node.condition, scope))
            then = check(node.then, scope.assuming(condition))
            return _choice(
                condition, then, check(node.otherwise, scope.assuming(condition, False))
            )
    raise Misuse("braces cannot be used as a value here", "give a single value")


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    common, parts = unified("this choice", then, otherwise)
    return POISON if common.unknown else If(common, (condition, *parts))


def _name(node: tree.Name, scope: Scope) -> Expr:
    name = node.text
    if name in scope.lets:
        return Field(scope.lets[name], LET, name)
    if found := scope.around.job_value(node):
        return found
    if scope.around.may_be_skipped(name):
        return POISON
    if name in scope.rows or name in scope.around.names:
        part = '["key"]' if name == "globalMap" else ".name"
        raise Misuse(f"`{name}` is not a value", f"name a part of it: `{name}{part}`")
    if name.lower() in _OTHER_LANGUAGES:
        raise Misuse(
            f"unknown name `{name}`", f"write `{_OTHER_LANGUAGES[name.lower()]}`"
        )
    for owner, schema in scope.rows.items():
        if any(column.name == name for column in schema):
            raise Misuse(f"unknown name `{name}`", f"did you mean `{owner}.{name}`?")
    if name in scope.around.context_names:
        raise Misuse(f"unknown name `{name}`", f"did you mean `context.{name}`?")
    known = [*scope.lets, *scope.rows, *scope.around.names]
    raise Misuse(f"unknown name `{name}`", suggestion(name, known))


def column(owner: str, name: tree.Name, scope: Scope) -> Expr:
    schema = scope.rows[owner]
    for found in schema:
        if found.name == name.text:
            return Field(found.type, owner, name.text)
    if not is_unknown(schema):
        scope.report.unknown(name.span, "column", name.text, (c.name for c in schema))
    return POISON


def _attribute(node: tree.Attribute, scope: Scope) -> Expr:
    owner, name = node.owner, node.name
    if isinstance(owner, tree.Name) and owner.text not in scope.lets:
        if owner.text in scope.rows:
            return column(owner.text, name, scope)
        if owner.text == "context":
            return scope.around.context_variable(name)
        if owner.text == ROW:
            raise Misuse(
                "there is no row here", "only what runs for each row can use one"
            )
        if found := scope.around.component_variable(owner, name, scope.component):
            return found
    if isinstance(owner, tree.Binary) and (owner.operator, name.text) == ("-", "days"):
        sides = [
            check_as(it, scope, types.DATE.or_none())
            for it in (owner.left, owner.right)
        ]
        return call(dates.DAYS_SINCE, dates.SMALL_INT, *sides)
    value = check(owner, scope)
    parts = dates.PARTS.get(value.type.kind, {})
    if name.text in parts:
        return call(parts[name.text], dates.SMALL_INT, value)
    if value.type.unknown:
        return POISON
    is_method = f".{name.text}" in FUNCTIONS
    hint = f"call it: `.{name.text}()`" if is_method else suggestion(name.text, parts)
    raise Misuse(f"{value.type} has no part `{name.text}`", hint)


def _call(node: tree.Call, scope: Scope) -> Expr:
    callee = node.callee
    if isinstance(callee, tree.Name) and callee.text == TODO_FUNCTION:
        report_todo(callee.span, node.arguments, scope.report)
        return POISON
    given = [(argument, check(argument.value, scope)) for argument in node.arguments]
    if isinstance(callee, tree.Name):
        return call_function(callee.text, callee, given, scope)
    if not isinstance(callee, tree.Attribute):
        raise Misuse("this cannot be called", "remove the brackets after it")
    owner = callee.owner
    if isinstance(owner, tree.Name) and owner.text not in scope.lets:
        if owner.text in scope.around.routines:
            return call_routine(
                scope.around.routines[owner.text], callee.name, given, scope
            )
        if (owner.text, callee.name.text, len(given)) == ("globalMap", "get", 1):
            return scope.around.global_value(given[0][0].value, given[0][1])
    given.insert(0, (tree.Argument(owner.span, None, owner), check(owner, scope)))
    return call_function(f".{callee.name.text}", callee.name, given, scope)


def _index(node: tree.Index, scope: Scope) -> Expr:
    owner, index = node.owner, node.index
    if isinstance(owner, tree.Name) and owner.text == "globalMap":
        return scope.around.global_value(index, check_as(index, scope, STR))
    if isinstance(owner, tree.Name) and isinstance(index, tree.String):
        name = tree.Name(index.span, index.value)
        return _attribute(tree.Attribute(node.span, owner, name), scope)
    value = check(owner, scope)
    if value.type.kind is Kind.DYNAMIC:
        key = check_as(index, scope, STR.or_none())
        return call(Spelling("dynamic_value", fails=True), types.OBJECT, value, key)
    value = _sequence(value)
    position = check_as(index, scope, types.WIDE_INT.or_none())
    return call(
        Spelling("item_at"), (value.type.item or STR).or_none(), value, position
    )


def _sequence(value: Expr) -> Expr:
    if value.type.secret:
        raise Misuse(
            "a secret cannot be taken apart", "if it is meant, use reveal(...)"
        )
    if value.type.kind not in (Kind.STR, Kind.LIST, Kind.UNKNOWN):
        raise Misuse(f"{value.type} has no positions", "convert it with str(...)")
    return value


def _slice(node: tree.Slice, scope: Scope) -> Expr:
    value = _sequence(check(node.owner, scope))
    bounds = [
        check_as(b, scope, types.INT.or_none()) if b else None for b in node.bounds
    ]
    step = bounds[2]
    if (
        step
        and not (isinstance(step, Literal) and step.value)
        and not step.type.unknown
    ):
        raise Misuse(
            "a slice's step is a plain number, and not 0", "write it as in [::-1]"
        )
    names = iter("bcd")
    python = ":".join(next(names) if bound else "" for bound in bounds).rstrip(":")
    start, stop = (b.value if isinstance(b, Literal) else b for b in bounds[:2])
    polars = spark = None
    if not step and isinstance(start or 0, int) and isinstance(stop or 0, int):
        polars = f"text_slice(a, {start}, {stop})"
        spark = f"text_between(a, {start}, {stop})"
    spelling = Spelling(
        f"a[{python if ':' in python else python + ':'}]", polars, spark=spark
    )
    return call(spelling, value.type.never_none(), value, *filter(None, bounds))


def _binary(node: tree.Binary, scope: Scope) -> Expr:
    left, right = check(node.left, scope), check(node.right, scope)
    for side, value in ((node.left, left), (node.right, right)):
        is_own = not isinstance(side, tree.Binary)
        if node.operator == "+" and is_own and _is_optional_text(value):
            scope.report.warning(
                side.span,
                "if this text is None, `+` makes the whole result None",
                'an f-string treats None as empty, as does coalesce(x, "")',
            )
    return operators.arithmetic(node.operator, left, right)


def _is_optional_text(value: Expr) -> bool:
    return value.type.kind is Kind.STR and value.type.optional


def _compare(node: tree.Compare, scope: Scope) -> Expr:
    values = [check(operand, scope) for operand in node.operands]
    for middle in values[1:-1]:
        if middle.impure or len(list(middle.walk())) > _LARGEST_REPEATED:
            message = "the middle of this comparison would run twice"
            raise Misuse(message, "name it with `let`")
    parts = []
    for operator, pair in zip(node.operators, pairwise(values)):
        is_blank = any(isinstance(it, Literal) and it.value == "" for it in pair)
        if operator in ("==", "!=") and is_blank and any(map(_is_optional_text, pair)):
            scope.report.warning(
                node.span,
                'an empty field is None in a `str?`, and None is not ""',
                f'test for None, or write coalesce(x, "") {operator} ""',
            )
        parts.append(operators.comparison(operator, *pair))
    if len(parts) == 1:
        return parts[0]
    return Logic(BOOL, tuple(map(operators.condition, parts)), "and")


def _logic(node: tree.Logic, scope: Scope) -> Expr:
    values, tests = [], []
    for operand in node.operands:
        values.append(check(operand, scope))
        tests.append(truth(values[-1]))
        scope = scope.assuming(tests[-1], node.operator == "and")
    kinds = {value.type.kind for value in values}
    if kinds & {Kind.BOOL, Kind.UNKNOWN} or kinds <= {Kind.OBJECT, Kind.NONE}:
        return Logic(BOOL, tuple(tests), node.operator)
    if node.operator == "or":
        return coalesce(*map(unless_empty, values[:-1]), values[-1])
    raise Misuse(
        "`and` needs a condition on one side", "compare a value, as in `x > 0`"
    )


def _format(node: tree.FormatString, scope: Scope) -> Expr:
    parts: list[Expr] = []
    for part in node.parts:
        if isinstance(part, str):
            parts.append(literal(part))
        else:
            parts.append(_placeholder(part, scope))
    if any(part.type.unknown for part in parts):
        return POISON
    if all(isinstance(part, str) for part in node.parts):
        return literal("".join(map(str, node.parts)))
    secret = any(part.type.secret for part in parts)
    return Format(replace(STR, secret=secret), tuple(parts))


def _placeholder(node: tree.Placeholder, scope: Scope) -> Expr:
    value = check(node.value, scope)
    if not node.spec or value.type.unknown:
        return reported(node, scope, lambda: as_text(value))
    return reported(node, scope, lambda: _formatted(value, node.spec))


def _formatted(value: Expr, spec: str) -> Expr:
    if value.type.temporal:
        raise Misuse("a date takes no format here", 'use format_date(x, "yyyy-MM-dd")')
    if value.type.secret:
        raise Misuse("a secret takes no format", "remove what follows the colon")
    if not value.type.numeric:
        value = as_text(value)
    widths = "".join(c if c.isdecimal() else " " for c in spec).split()
    try:
        if any(len(width) > 4 for width in widths) or spec[-1] in "cn":
            raise ValueError(spec)
        format(_SAMPLES[value.type.kind], spec)
    except ValueError:
        hint = "formats are Python's, as in {x:.2f}, {n:05d} or {name:>10}"
        raise Misuse(f"`{spec}` is not a format for {value.type}", hint) from None
    exact = value.type.kind is Kind.DECIMAL or (
        value.type.kind is Kind.INT and spec[-1] in "f%"
    )
    return call(
        Spelling("format_decimal" if exact else "format"), STR, value, literal(spec)
    )
