"""Typed expressions, with every conversion spelt out.

Operands are evaluated left to right, and all of them: only `If`, `Logic` and `Coalesce`
skip any. So every engine meets the same error first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from tjc.ir.types import UNKNOWN, Schema, Type

ROW = "row"
LET = ""


class OnNone(Enum):
    """What a function gives when an argument is None."""

    NONE = auto()
    FALSE = auto()
    CALLED = auto()


class Shared(Enum):
    """What a function uses that other places in a flow may use too."""

    SEQUENCES = auto()  # It takes the next number of one.
    SEQUENCE_STARTS = auto()  # It resets one.
    RANDOM_NUMBERS = auto()
    GLOBAL_MAP = auto()  # By a key that is computed.


@dataclass(frozen=True)
class Spelling:
    """A function on each engine, as an expression over the arguments a, b, c, ...

    A bare name is called with all the arguments. With no `polars` spelling, Polars
    calls the Python one once for each distinct row. With no `spark` spelling, the
    executors run the whole expression in Python.
    """

    python: str
    polars: str | None = None
    fails: bool = False  # It may be a row error.
    impure: bool = False
    on_none: OnNone = OnNone.NONE
    takes_none: tuple[int, ...] = ()
    spark: str | None = None
    shares: Shared | None = None
    # Given `b`, this makes a quicker function of `a` alone, for use in a loop.
    prepared_by: str | None = None


@dataclass(frozen=True)
class Expr:
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()

    def walk(self) -> Iterator[Expr]:
        pending = [self]
        while pending:
            yield (expr := pending.pop())
            pending += reversed(expr.operands)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        found = (field for operand in self.operands for field in operand.fields)
        return tuple({field.key: field for field in found}.values())

    @cached_property
    def fails(self) -> bool:
        return any(operand.fails for operand in self.operands)

    @cached_property
    def impure(self) -> bool:
        return any(operand.impure for operand in self.operands)

    @property
    def shares(self) -> Shared | None:
        """What it uses itself, apart from its operands."""
        return None

    @property
    def must_run(self) -> bool:
        """Whether leaving it out could change what the job does."""
        return self.fails or self.impure

    @property
    def may_raise(self) -> bool:
        unset = (isinstance(e, State) and e.may_be_unset for e in self.walk())
        return self.fails or any(unset)


@dataclass(frozen=True)
class Literal(Expr):
    value: object


@dataclass(frozen=True)
class Field(Expr):
    """A column of the incoming row or of a lookup, or a `let` name."""

    scope: str
    name: str

    @property
    def key(self) -> tuple[str, str]:
        return self.scope, self.name

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return (self,)


@dataclass(frozen=True)
class State(Expr):
    name: str
    may_be_unset: bool


class ContextVariable(State):
    pass


class Global(State):
    pass


@dataclass(frozen=True)
class JobValue(Expr):
    """`jobName`, `contextStr`, `pid` and the like."""

    name: str


@dataclass(frozen=True)
class JobClass(Expr):
    name: str


@dataclass(frozen=True)
class SupportName(Expr):
    name: str


@dataclass(frozen=True)
class Routine(Expr):
    module: str
    name: str


@dataclass(frozen=True)
class RuntimeType(Expr):
    """The object that checks values of a type while the job runs."""

    of: Type


@dataclass(frozen=True)
class RuntimeSchema(Expr):
    """A dictionary of such objects, by the columns' names."""

    of: Schema


@dataclass(frozen=True)
class Compound(Expr):
    parts: tuple[Expr, ...]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.parts


@dataclass(frozen=True)
class Call(Compound):
    spelling: Spelling
    gives_none: bool = False  # Even when no argument is None.

    @cached_property
    def fails(self) -> bool:
        return self.spelling.fails or any(part.fails for part in self.parts)

    @cached_property
    def impure(self) -> bool:
        return self.spelling.impure or any(part.impure for part in self.parts)

    @property
    def shares(self) -> Shared | None:
        return self.spelling.shares


@dataclass(frozen=True)
class Once(Compound):
    """Its one part, which reads no row, is made before the flow's loops."""

    name: str  # For the local that holds it.


@dataclass(frozen=True)
class Made(Compound):
    """A call of support code. The last parts go by these keywords."""

    function: str
    keywords: tuple[str, ...] = ()
    acts: bool = False  # It has an effect, and may be a row error.

    @cached_property
    def fails(self) -> bool:
        return self.acts or any(part.fails for part in self.parts)

    @cached_property
    def impure(self) -> bool:
        return self.acts or any(part.impure for part in self.parts)


class If(Compound):
    """The parts are the condition, and the values for true and for false."""


class Coalesce(Compound):
    pass


class Items(Compound):
    pass


@dataclass(frozen=True)
class Mapping(Compound):
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Logic(Compound):
    operator: str


class Format(Compound):
    """Texts joined together, in which None counts as empty."""


POISON = Literal(UNKNOWN, None)


def call(spelling: Spelling, result: Type, *arguments: Expr) -> Expr:
    """A call whose type allows for the None that its arguments may bring."""
    if any(argument.type.unknown for argument in arguments):
        return POISON
    optional = spelling.on_none is OnNone.NONE and any(
        argument.type.optional and at not in spelling.takes_none
        for at, argument in enumerate(arguments)
    )
    return Call(result.or_none(optional), arguments, spelling, result.optional)
