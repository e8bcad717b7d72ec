"""How a function of the language is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tjc.ir.expressions import Expr, Literal, Spelling, call
from tjc.ir.types import STR, Type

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

    def apply(self, arguments: Sequence[Expr]) -> Expr:
        if isinstance(self.rule, Spelling):
            return call(self.rule, self.result, *arguments)
        return self.rule(*arguments)

    def __str__(self) -> str:
        listed = [f"{name}: {kind}" for name, kind in self.parameters.items()]
        owner = listed.pop(0).partition(": ")[2] if self.name[0] == "." else ""
        return f"{owner}{self.name}({', '.join(listed)}) -> {self.result}"


def whole_number(value: Expr, what: str, lowest: int, highest: int) -> int:
    number = value.value if isinstance(value, Literal) else None
    if not isinstance(number, int) or not lowest <= number <= highest:
        hint = "it decides the result's type, so it is written as a plain number"
        raise Misuse(f"{what} must be a number from {lowest} to {highest}", hint)
    return number
