"""Finds the loops over files in which one pass can take the rows of many."""

from collections.abc import Iterable, Iterator, Sequence

from tjc.components.files import CURRENT_FILE_VARIABLES
from tjc.ir import operators as ops
from tjc.ir.expressions import Expr, Global, Literal, Made, Once, SupportName
from tjc.ir.jobs import Loop, Step
from tjc.ir.types import has_dynamic
from tjc.planning.cores import SKIPPED_ROWS
from tjc.planning.kept_lookups import FILE_READERS
from tjc.planning.plan import FlowPlan, SharedPass

_LAYOUT = ("header", "skip", "separator", "encoding")
_ROW_OPTIONS = ("trim", "ragged", "drop_empty", "decimal_mark", "thousands")
_APPENDERS = (
    "AppendedTable",
    "AppendedRows",
    "AppendedPackedTable",
    "AppendedPackedRows",
)


def shared_pass(loop: Step, step: Step, plan: FlowPlan) -> SharedPass | None:
    """If one pass over the rows of many files does just what a pass for each would.

    `step` is all that the loop repeats, and `plan` is that of its flow.
    """
    if not (isinstance(loop.work, Loop) and loop.work.call.function == "each_file"):
        return None
    is_watched = step.limits or step.timed or step.reports or step.collects
    if is_watched or step.on("on_component_ok", "run_if", "iterate"):
        return None
    scans = [it for it in plan.operators if isinstance(it, ops.Scan)]
    path = f"{loop.start}_CURRENT_FILEPATH"
    if not (scan := next((it for it in scans if _reads_plainly(it, path)), None)):
        return None
    fed = _fed_by(scan, plan.operators)
    rest = [it for it in plan.operators if it not in (scan, *fed)]
    ids = {it.id for it in (scan, *fed)}
    joins = [
        join for it in plan.operators if isinstance(it, ops.Select) for join in it.joins
    ]
    sinks = [it for it in plan.operators if isinstance(it, ops.Sink)]
    skippers = [it for it in sinks if it.writer == SKIPPED_ROWS]
    per_row, per_pass = _evaluated(scan, fed, rest)
    own = tuple(f"{it.component}_" for it in plan.operators)
    keys = (it.name for it in per_row + per_pass if isinstance(it, Global))
    if (
        not all(it in skippers or _treats_rows_alone(it) for it in fed)
        or not all(it in skippers or _gives_the_same_rows(it) for it in rest)
        or any(port.operator in ids for it in rest for port in it.inputs)
        or any(it.reload or it.lookup.operator in ids for it in joins)
        or any(it.impure or isinstance(it, Once | Made) for it in per_row + per_pass)
        or any(it.startswith(own) for it in keys)
        or _file_variables(loop, per_pass)
    ):
        return None
    rejects = ops.Port(scan.id, ops.REJECT, ())
    shared = SharedPass(
        scan,
        tuple(it for it in scan.options if it[0] in _LAYOUT),
        tuple(it for it in sinks if it not in skippers),
        tuple(it for it in skippers if it in fed),
        tuple(it for it in skippers if it in rest),
        tuple(it for it in scans if it is not scan),
        _file_variables(loop, per_row),
        any(rejects in it.inputs for it in fed),
    )
    # Spark reads only from a path, and on Polars a variable has one value for a frame.
    suits_polars = plan.engine == "polars" and not shared.tells_files_apart
    return shared if plan.engine == "python" or suits_polars else None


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


def _fed_by(scan: ops.Scan, operators: Sequence[ops.Operator]) -> list[ops.Consumer]:
    found: dict[str, ops.Consumer] = {}
    for it in (it for it in operators if isinstance(it, ops.Consumer)):
        if it.source.operator == scan.id or it.source.operator in found:
            found[it.id] = it
    return list(found.values())


def _evaluated(
    scan: ops.Scan, fed: Sequence[ops.Consumer], rest: Sequence[ops.Operator]
) -> tuple[list[Expr], list[Expr]]:
    """Every part of what is evaluated for each of the file's rows, and for each pass."""
    per_row: list[Expr] = []
    per_pass = [value for name, value in scan.options if name in _ROW_OPTIONS]
    for it in (*fed, *rest):
        is_per_row = it in fed and isinstance(it, ops.Select)
        (per_row if is_per_row else per_pass).extend(it.expressions)
        for join in it.joins if isinstance(it, ops.Select) else ():
            per_pass += join.build
            per_pass += dict(join.finder.options).values() if join.finder else ()
    return list(_parts(per_row)), list(_parts(per_pass))


def _parts(values: Iterable[Expr]) -> Iterator[Expr]:
    return (part for value in values for part in value.walk())


def _file_variables(loop: Step, parts: Sequence[Expr]) -> tuple[str, ...]:
    keys = {it.name for it in parts if isinstance(it, Global)}
    names = (it.name for it in CURRENT_FILE_VARIABLES)
    return tuple(it for it in names if f"{loop.start}_{it}" in keys)


def _treats_rows_alone(operator: ops.Consumer) -> bool:
    match operator:
        case ops.Script():
            return operator.is_stateless
        case ops.Sink(writer="DelimitedWriter" | "DialectWriter"):
            opener = dict(operator.options).get("opener")
            appends = isinstance(opener, SupportName) and opener.name in _APPENDERS
            return appends and not has_dynamic(operator.source.schema)
    return isinstance(operator, ops.Select | ops.Gather)


def _gives_the_same_rows(operator: ops.Operator) -> bool:
    """On each pass, and does nothing else."""
    match operator:
        case ops.Scan():
            return operator.reader in FILE_READERS and "file" in dict(operator.options)
        case ops.Recall(call=call):
            clears = "clear" in dict(call.arguments)
            return call.function == "hashed_rows" and not clears
        case ops.Script():
            return operator.is_stateless
    return isinstance(
        operator, ops.Values | ops.Select | ops.Keyed | ops.Aggregate | ops.Union
    )
