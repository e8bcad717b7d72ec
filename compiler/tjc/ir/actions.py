"""What a component does besides moving rows: once, or once for each row."""

from dataclasses import dataclass

from tjc.ir.expressions import Expr, Routine, State
from tjc.ir.types import Column

Arguments = tuple[tuple[str, Expr], ...]


@dataclass(frozen=True)
class Invoke:
    """A call of a support function, which takes the run and then these arguments."""

    function: str
    arguments: Arguments = ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.arguments)


@dataclass(frozen=True)
class Assign:
    values: tuple[tuple[State, Expr], ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.values)


@dataclass(frozen=True)
class PythonCode:
    text: str
    # `context`, `pid` and the like, where the code uses them.
    job_names: tuple[str, ...]
    components: tuple[str, ...]
    routines: tuple[Routine, ...]
    # The typed state that it may assign, to be checked afterwards.
    context_writes: tuple[Column, ...]
    global_writes: tuple[Column, ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.routines


@dataclass(frozen=True)
class FlexCode(PythonCode):
    """Its `text` runs for each row, between two parts that share its variables."""

    start: str
    end: str
    row_names: tuple[str, ...]  # Those of `row` and `out` that it uses.


Action = Invoke | Assign | PythonCode
