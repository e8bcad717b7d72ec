"""Expressions as plain Python, with the tests for None gathered in front."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import reduce

from tjc.emit.code import Code
from tjc.emit.names import is_plain
from tjc.emit.quoting import printable, quote, quote_by_line
from tjc.emit.runtime_types import runtime_schema, runtime_type
from tjc.emit.spellings import atom, fill, joined, negated
from tjc.functions.general import READ_SECRET
from tjc.ir import expressions as ir
from tjc.ir.actions import Arguments
from tjc.ir.expressions import Expr, OnNone

# The local variable that holds each field.
Locals = Mapping[tuple[str, str], str]
# The tests that show a value to be None, and the value for when none of them does.
Guarded = tuple[list[ast.expr], ast.expr]


@dataclass(frozen=True)
class ModuleNames:
    """What the module calls the jobs and routine files that it holds."""

    jobs: Mapping[str, str]
    routines: Mapping[str, str]


def state(variable: ir.State, owner: str = "context") -> str:
    if isinstance(variable, ir.Global):
        return f"globalMap[{quote(variable.name)}]"
    return (
        f"{owner}.{variable.name}"
        if is_plain(variable.name)
        else f"getattr({owner}, {quote(variable.name)})"
    )


def assignment(variable: ir.State, value: str, owner: str = "context") -> str:
    if isinstance(variable, ir.Global) or is_plain(variable.name):
        return f"{state(variable, owner)} = {value}"
    return f"setattr({owner}, {quote(variable.name)}, {value})"


class PythonExpressions:
    def __init__(
        self, code: Code, module: ModuleNames, job_values: str = "run."
    ) -> None:
        self.code, self.module, self.job_values = code, module, job_values
        self.locals: Locals = {}
        self.in_loop = False  # Then constants are made beforehand.

    def text(self, value: Expr, fields: Locals | None = None) -> str:
        self.locals = fields or {}
        return ast.unparse(self.tree(value))

    def opposite(self, condition: Expr, fields: Locals) -> str:
        self.locals = fields
        return ast.unparse(negated(self.tree(condition)))

    def keywords(self, arguments: Arguments, fields: Locals | None = None) -> list[str]:
        return [f"{name}={self.text(value, fields)}" for name, value in arguments]

    def tree(self, value: Expr) -> ast.expr:
        match value:
            case ir.Literal():
                return self.literal(value.value)
            case ir.Field():
                return atom(self.locals[value.key])
            case ir.Global() if value.type.optional:
                return atom(f"globalMap.get({quote(value.name)})")
            case ir.State():
                return atom(state(value))
            case ir.JobValue():
                return atom(self.job_values + value.name)
            case ir.SupportName():
                return atom(value.name)
            case ir.JobClass():
                return atom(self.module.jobs[value.name])
            case ir.Routine():
                # A context's defaults are computed with no run at hand.
                kept = f"{self.job_values}routines" if self.job_values else "{}"
                loaded = f"load_once({self.module.routines[value.module]}, {kept})"
                return atom(f"{self.constant(value.module, loaded)}.{value.name}")
            case ir.RuntimeType():
                return atom(
                    self.constant(f"{value.of.kind}_type", runtime_type(value.of))
                )
            case ir.RuntimeSchema():
                return atom(runtime_schema(value.of))
            case ir.Once(parts=(made,)):
                return atom(self.constant(value.name, ast.unparse(self.tree(made))))
            case ir.Made():
                parts = list(map(self.argument, value.parts))
                at = len(parts) - len(value.keywords)
                named = list(map(ast.keyword, value.keywords, parts[at:]))
                return ast.Call(atom(value.function), parts[:at], named)
            case ir.Call():
                return self.call(value)
            case ir.If(parts=(condition, then, otherwise)):
                return ast.IfExp(
                    self.tree(condition), self.tree(then), self.tree(otherwise)
                )
            case ir.Coalesce(parts=(*tried, last)):
                guarded = [self.guarded(part) for part in tried]
                return reduce(
                    lambda rest, it: _or_else(it, rest), guarded[::-1], self.tree(last)
                )
            case ir.Logic():
                operator = ast.And() if value.operator == "and" else ast.Or()
                return joined(operator, [self.tree(part) for part in value.parts])
            case ir.Format():
                return self.formatted(value)
            case ir.Mapping():
                return ast.Dict(
                    [atom(quote(key)) for key in value.keys],
                    list(map(self.tree, value.parts)),
                )
        return ast.List(list(map(self.tree, value.operands)))

    def constant(self, wish: str, code: str) -> str:
        return self.code.constant(wish, code) if self.in_loop else code

    def argument(self, value: ir.Expr) -> ast.expr:
        """A text of several lines, such as a query, keeps its layout."""
        if isinstance(value, ir.Literal) and isinstance(value.value, str):
            return atom(quote_by_line(value.value))
        return self.tree(value)

    def literal(self, value: object) -> ast.expr:
        match value:
            case str():
                return atom(quote(value))
            case Decimal():
                digits = format(value, "f")
                code = f"Decimal({quote(digits) if '.' in digits else digits})"
                return atom(
                    self.constant(f"decimal_{digits}".replace("-", "minus_"), code)
                )
            case date():
                kind = "datetime" if isinstance(value, datetime) else "date"
                code = repr(value).removeprefix("datetime.")
                return atom(self.constant(f"{kind}_{value:%Y_%m_%d}", code))
        return ast.parse(repr(value), mode="eval").body

    def call(self, value: ir.Call) -> ast.expr:
        guards, result = self.applied(value)
        if value.spelling.on_none is OnNone.FALSE:
            return joined(ast.And(), [*map(negated, guards), result])
        return _or_else((guards, result), atom("None"))

    def applied(self, value: ir.Call) -> Guarded:
        spelling, parts = value.spelling, value.parts
        tested = [
            part.type.optional
            and spelling.on_none is not OnNone.CALLED
            and at not in spelling.takes_none
            for at, part in enumerate(parts)
        ]
        guards: list[ast.expr] = []
        arguments = []
        # A None in one argument must not skip another that may fail or has an effect.
        runs_all = any(
            part.must_run and sum(tested) > tested[at] for at, part in enumerate(parts)
        )
        for part, is_tested in zip(parts, tested):
            if runs_all and (is_tested or part.must_run):
                named, name = self.named(part)
                guards.append(
                    fill("a is None" if is_tested else "a is NotImplemented", [named])
                )
                arguments.append(name)
            else:
                tests, argument = (
                    self.guarded(part) if is_tested else ([], self.tree(part))
                )
                guards += tests
                arguments.append(argument)
        if runs_all:
            guards = [
                reduce(lambda left, right: ast.BinOp(left, ast.BitOr(), right), guards)
            ]
        distinct = (
            list({ast.unparse(guard): guard for guard in guards}.values())
            if guards[1:]
            else guards
        )
        if spelling.python == "not a":
            return distinct, negated(arguments[0])
        # A context default has no run; its secrets are learnt when the job starts.
        if spelling is READ_SECRET and self.job_values:
            return distinct, fill("conceal(run, read_secret(a))", arguments)
        if spelling.prepared_by and self.in_loop and isinstance(parts[1], ir.Literal):
            made = ast.unparse(fill(spelling.prepared_by, arguments[1:]))
            wish = f"{spelling.python.partition('_')[0]}_{parts[1].value}"
            return distinct, ast.Call(atom(self.constant(wish, made)), arguments[:1])
        return distinct, fill(spelling.python, arguments)

    def guarded(self, value: Expr) -> Guarded:
        if not value.type.optional:
            return [], self.tree(value)
        if (
            isinstance(value, ir.Call)
            and value.spelling.on_none is OnNone.NONE
            and not value.gives_none
        ):
            return self.applied(value)
        named, name = self.named(value)
        return [fill("a is None", [named])], name

    def named(self, value: Expr) -> tuple[ast.expr, ast.expr]:
        """The value for its first use, and for those after."""
        tree = self.tree(value)
        if isinstance(value, ir.Field | ir.State):
            return tree, tree
        name = self.code.names.fresh("value")
        return ast.NamedExpr(ast.Name(name), tree), atom(name)

    def formatted(self, value: ir.Format) -> ast.expr:
        texts = [self.piece(part) for part in value.parts]
        inside = list(map(_in_f_string, texts))
        if None in inside:
            trees = [
                atom(quote(it)) if isinstance(it, str) else _or_else(it, atom("''"))
                for it in texts
            ]
            return reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), trees)
        if all(isinstance(it, str) for it in texts):
            return atom(quote("".join(map(str, texts))))
        return atom(f'f"{"".join(map(str, inside))}"')

    def piece(self, part: Expr) -> str | Guarded:
        return (
            str(part.value or "")
            if isinstance(part, ir.Literal)
            else self.guarded(part)
        )


def _in_f_string(piece: str | Guarded) -> str | None:
    """None for what an f-string of Python 3.9 cannot hold."""
    if isinstance(piece, str):
        escaped = printable(piece.replace("\\", "\\\\")).replace('"', '\\"')
        return escaped.replace("{", "{{").replace("}", "}}")
    guards, value = piece
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "str":
        value = value.args[0]
    code = ast.unparse(_or_else((guards, value), atom("''")))
    if [ast.unparse(guard) for guard in guards] == [f"{ast.unparse(value)} is None"]:
        code = f"or_empty({ast.unparse(value)})"
    return None if re.search(r'["\\#]|^\{', code) else f"{{{code}}}"


def _or_else(guarded: Guarded, fallback: ast.expr) -> ast.expr:
    guards, value = guarded
    return ast.IfExp(joined(ast.Or(), guards), fallback, value) if guards else value
