"""Finds the sorts and unique keys whose rows can be handled as a file's finished lines."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tjc.ir import operators as ops
from tjc.ir.expressions import Call, Expr, Field, Literal
from tjc.ir.operators import DUPLICATES, MAIN, Port
from tjc.ir.types import Kind, Type, has_dynamic
from tjc.planning.plan import FlowPlan
from tjc.runtime import file_pieces

_RANKED = (Kind.STR, Kind.BOOL, Kind.FLOAT, Kind.DATE, Kind.DATETIME)
_FILE_OPTIONS = ("file", "header", "opener", "overwrite")  # No row shows these.


def _ranks_as_text(kind: Type) -> bool:
    """Whether the digits of a value's written form give its order."""
    return (kind.kind is Kind.INT and kind.bits <= 64) or kind.scale is not None


def sorted_as_text(key: Expr) -> list[Field]:
    """The key itself, if it is a column that can be sorted in its written form."""
    return [key] if isinstance(key, Field) and _ranks_as_text(key.type) else []


@dataclass(frozen=True)
class Links:
    operators: Sequence[ops.Operator]
    counted: Collection[Port]

    @classmethod
    def of(cls, plan: FlowPlan) -> Links:
        takers = {use.operator: None for uses in plan.uses.values() for use in uses}
        return cls(list(takers), [port for _, port in plan.counters])

    def takers(self, port: Port) -> list[ops.Operator]:
        return [it for it in self.operators for given in it.inputs if given == port]

    def line_writer(self, port: Port) -> ops.Sink | None:
        """The plain delimited file in which the port's rows end, and nowhere else."""
        match self.takers(port):
            case [ops.Sink(writer="DelimitedWriter" | "DialectWriter") as sink]:
                onward = Port(sink.id, MAIN, ())
                is_last = not self.takers(onward) and onward not in self.counted
                is_plain = _has_plain_lines(sink) and not has_dynamic(
                    sink.source.schema
                )
                return sink if is_last and is_plain else None
        return None

    def sorted_into(self, sort: ops.Sort) -> ops.Sink | None:
        port = Port(sort.id, MAIN, ())
        ranks = [it.type.kind in _RANKED or _ranks_as_text(it.type) for it in sort.keys]
        is_able = ranks and all(ranks) and port not in self.counted
        return self.line_writer(port) if is_able else None

    def unique_into(self, distinct: ops.Distinct) -> list[ops.Sink]:
        """The file that has a line for each first row, then any for the repeats."""
        port, later = (Port(distinct.id, name, ()) for name in (MAIN, DUPLICATES))
        if self.takers(later):
            first, second = self.line_writer(port), self.line_writer(later)
            if first and second and _spell_alike(first, second):
                return [first, second]
            return []
        while onward := self._one_for_one(port):
            port = onward
        return [writer] if (writer := self.line_writer(port)) else []

    def _one_for_one(self, port: Port) -> Port | None:
        """Past a map that makes one row of each, and leaves no other trace."""
        match self.takers(port):
            case [ops.Select(outputs=(output,), reject=None) as select]:
                parts = (part for it in select.expressions for part in it.walk())
                is_plain = (
                    select.source == port
                    and all(isinstance(it, ops.Let) for it in select.steps)
                    and not any(
                        isinstance(it, Call) and it.spelling.impure for it in parts
                    )
                    and (output.mode, output.condition) == ("where", None)
                    and output.port not in self.counted
                )
                return output.port if is_plain else None
        return None


def _has_plain_lines(sink: ops.Sink) -> bool:
    """Whether a row's bytes are the same wherever it stands, and the file is open."""
    options = dict(sink.options)
    if options.keys() & {"parts", "skip_empty"}:
        return False
    match options.get("encoding"):
        case None:
            return True
        case Literal(value=str() as name):
            try:
                return file_pieces.has_plain_lines(name)
            except LookupError:
                return False
    return False


def _spell_alike(*sinks: ops.Sink) -> bool:
    first, second = (
        {name: value for name, value in it.options if name not in _FILE_OPTIONS}
        for it in sinks
    )
    return first == second and not any(it.impure for it in first.values())
