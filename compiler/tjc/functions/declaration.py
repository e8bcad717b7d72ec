"""How a function of the language is declared."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import STR, Type
from tjc.runtime import failure

# A parameter of this type is a Java date pattern, checked when it is a literal.
PATTERN = replace(STR, pattern="")


class Misuse(Exception):
    """Arguments that have the right types, but can't be right."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


@dataclass(frozen=True)
class Function:
    """One signature. A name that starts with a dot is a method of the first parameter."""

    name: str
    parameters: dict[str, Type]
    result: Type
    # A spelling, or a rule for the calls whose result depends on their arguments.
    rule: Spelling | Callable[..., Expr]
    doc: str = ""
    defaults: dict[str, object] = field(default_factory=dict)

    def apply(self, arguments: Sequence[Expr]) -> Expr:
        if isinstance(self.rule, Spelling):
            return call(self.rule, self.result, *arguments)
        return self.rule(*arguments)

    def __str__(self) -> str:
        listed = [
            f"{name}: {kind}"
            + (f" = {json.dumps(self.defaults[name])}" if name in self.defaults else "")
            for name, kind in self.parameters.items()
        ]
        owner = listed.pop(0).partition(": ")[2] if self.name[0] == "." else ""
        return f"{owner}{self.name}({', '.join(listed)}) -> {self.result}"


def whole_number(value: Expr, what: str, lowest: int, highest: int) -> int:
    number = value.value if isinstance(value, Literal) else None
    if not isinstance(number, int) or not lowest <= number <= highest:
        hint = "it decides the result's type, so it is written as a plain number"
        raise Misuse(f"{what} must be a number from {lowest} to {highest}", hint)
    return number


def failing(python: str) -> Spelling:
    return Spelling(python, fails=True)


def proven(check: Callable[..., object], *values: Expr, hint: str) -> bool:
    """Try support code on arguments now, if all are literals; give whether they are."""
    known = [it.value for it in values if isinstance(it, Literal)]
    if len(known) < len(values) or None in known:
        return False
    try:
        check(*known)
    except failure.BadValue as error:
        raise Misuse(str(error), hint) from None
    return True
