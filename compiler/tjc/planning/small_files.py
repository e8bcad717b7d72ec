"""Finds the loops over files in which nothing shows where one file ends."""

from dataclasses import dataclass

from tjc.ir import operators as ops
from tjc.ir.actions import Arguments
from tjc.ir.expressions import Expr, Global, Literal, Made, Once, SupportName
from tjc.ir.jobs import Flow, Loop, Step
from tjc.ir.types import has_dynamic

_LAYOUT = ("header", "skip", "separator", "encoding")
_ROW_OPTIONS = ("trim", "ragged", "drop_empty", "decimal_mark", "thousands")
_APPENDERS = (
    "AppendedTable",
    "AppendedRows",
    "AppendedPackedTable",
    "AppendedPackedRows",
)


@dataclass(frozen=True)
class JoinedPasses:
    step: Step  # The one that the loop repeats.
    layout: Arguments  # Its reader's options that say where rows begin and end.
    appends_to: Expr | None


def joined_passes(loop: Step, repeated: list[Step]) -> JoinedPasses | None:
    """If one pass over the rows of many files does just what a pass for each would."""
    match loop.work, repeated:
        case Loop(call), [Step(work=Flow() as flow) as step] if (
            call.function == "each_file"
        ):
            pass
        case _:
            return None
    is_watched = step.limits or step.timed or step.reports or step.collects
    if is_watched or step.on("on_component_ok", "run_if", "iterate"):
        return None
    scan, *others = flow.operators
    path = f"{loop.start}_CURRENT_FILEPATH"
    if not (isinstance(scan, ops.Scan) and _reads_plainly(scan, path)):
        return None
    sinks = [it for it in others if isinstance(it, ops.Sink)]
    layout = tuple(it for it in scan.options if it[0] in _LAYOUT)
    values = [value for name, value in scan.options if name in _ROW_OPTIONS]
    values += [value for it in others for value in it.expressions]
    if (
        sinks[1:]
        or not all(map(_treats_rows_alone, others))
        or any(ops.Port(scan.id, ops.REJECT, ()) in it.inputs for it in others)
        or any(_depends_on_pass(part) for value in values for part in value.walk())
    ):
        return None
    return JoinedPasses(step, layout, dict(sinks[0].options)["file"] if sinks else None)


def _reads_plainly(scan: ops.Scan, path: str) -> bool:
    def is_plain(name: str, value: Expr) -> bool:
        if name == "file":
            return isinstance(value, Global) and value.name == path
        if name == "opener":
            return isinstance(value, SupportName)
        if name in _LAYOUT:
            return isinstance(value, Literal) and value.value is not None
        return name in _ROW_OPTIONS

    return scan.reader == "DelimitedReader" and all(
        is_plain(*it) for it in scan.options
    )


def _treats_rows_alone(operator: ops.Operator) -> bool:
    match operator:
        case ops.Select():
            return not operator.joins
        case ops.Script():
            return operator.is_stateless
        case ops.Sink(writer="DelimitedWriter" | "DialectWriter"):
            opener = dict(operator.options).get("opener")
            appends = isinstance(opener, SupportName) and opener.name in _APPENDERS
            return appends and not has_dynamic(operator.source.schema)
    return isinstance(operator, ops.Gather)


def _depends_on_pass(part: Expr) -> bool:
    return part.impure or isinstance(part, Global | Once | Made)
