"""What the translation of Java and the conversion of components say to each other."""

from dataclasses import dataclass
from typing import Protocol

from tjc.syntax import tree


class Untranslatable(Exception):
    """`cause` is short and general, so that a report can rank it: "the method Foo.bar"."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


@dataclass(frozen=True)
class Value:
    """An expression of ours that stands for one of Java's.

    A `Date` is a `datetime`, a `char` a `str`, and a `Float` a `float` of single precision.
    """

    node: tree.Node
    type: str  # Java's, without a package: "String", "int", "Integer", "List<String>", "null".
    optional: bool = False  # Whether it can be None here.
    secret: bool = False
    is_object: bool = False  # Our checker knows it only as an `object`.

    @property
    def constant(self) -> object:
        """Its value if it is a literal, and otherwise None."""
        match self.node:
            case tree.Constant(value=value) | tree.String(value=value):
                return value
            case tree.Unary(operator="-", operand=tree.Constant(value=value)) if value:
                return -value
        return None


@dataclass(frozen=True)
class Routine:
    """A static method or field of users' routines, as a function of an imported file."""

    module: str
    function: str
    parameters: tuple[str, ...]  # Java's types.
    result: str


class Surroundings(Protocol):
    """The names that Java sees at one place in a job. Each may raise Untranslatable."""

    def name(self, name: str) -> Value | None:
        """`jobName`, `pid` and the like."""

    def member(self, owner: str, name: str) -> Value | None:
        """`context.x`, `row1.x` or `Var.x`; None if there is no such owner."""

    def global_value(self, key: str, cast: str | None) -> Value:
        """`globalMap.get(key)`, which Java casts to this type, if to any."""

    def routines(self, owner: str, name: str) -> list[Routine]:
        """The overloads of a user's static method; none if there is no such class."""

    def uses(self, routine: Routine) -> None:
        """Note that the job calls it."""

    def differs(self, note: str) -> None:
        """Note, for the report, a way in which the result differs on purpose."""
