"""What the Spark engine can distribute with the Python engine's results."""

import ast
import re
from collections.abc import Iterator, Sequence

from tjc.analysis.routine_reach import outline
from tjc.analysis.routines import used_routines
from tjc.functions.conversions import may_be_infinite
from tjc.ir import expressions as ir
from tjc.ir import operators as ops
from tjc.ir.expressions import Expr
from tjc.ir.jobs import Flow, Job
from tjc.ir.types import MOST_DIGITS, Kind, Type

# The readers and writers whose work the executors do. The others run in the driver.
SPARK_TWINS = {
    name: f"Spark{name}"
    for name in (
        *("DelimitedReader", "JsonReader", "ParquetReader"),
        *("DelimitedWriter", "DialectWriter", "JsonWriter", "ParquetWriter"),
    )
}
# With one of these options, so do the executors for a database.
PARTITIONING = {
    "partition_by": "SparkDatabaseReader",
    "partitioned": "SparkDatabaseWriter",
}
WIDEST_INT = 128
_HELD = (Kind.STR, Kind.FLOAT, Kind.BOOL, Kind.DATE, Kind.DATETIME, Kind.BYTES)
_NEED_WHOLE_FILE = ("footer", "limit", "row_separator", "escape")
_IN_TURN = {ops.Print: "print", ops.Buffer: "buffer", ops.Load: "store"}
_CHANGING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop"),
    *("popitem", "popleft", "remove", "setdefault", "sort", "update", "write"),
}


def spark_holds(kind: Type) -> bool:
    if kind.kind is Kind.DECIMAL:
        return kind.scale is not None
    return kind.kind in _HELD or (kind.kind is Kind.INT and kind.bits <= WIDEST_INT)


def is_constant(value: Expr) -> bool:
    """Whether the driver can compute it once for all rows."""
    return not value.fields and not value.impure


def is_native(value: Expr) -> bool:
    """Whether Spark's own functions give just what Python gives."""
    if not spark_holds(value.type):
        return False
    if isinstance(value, ir.Field) or is_constant(value):
        return True
    if isinstance(value, ir.Call):
        parts = [it for it in value.parts if not isinstance(it, ir.Items)]
        compares = value.type.kind is Kind.BOOL
        is_exact = not compares or _compare_exactly(parts)
        return bool(value.spelling.spark) and is_exact and all(map(is_native, parts))
    is_known = isinstance(value, ir.If | ir.Logic | ir.Coalesce | ir.Format)
    return is_known and all(map(is_native, value.operands))


def needs_checks(value: Expr) -> bool:
    """Whether its Spark form notes row errors, or calls Python."""
    if is_constant(value):
        return value.fails
    if isinstance(value, ir.Call) and "checks." in (value.spelling.spark or ""):
        return True
    return not is_native(value) or any(map(needs_checks, value.operands))


def _compare_exactly(values: Sequence[Expr]) -> bool:
    """Spark drops places if no decimal of 38 digits holds both sides."""
    kinds = [it.type for it in values if it.type.kind in (Kind.INT, Kind.DECIMAL)]
    wholes = (
        it.whole_digits if it.kind is Kind.DECIMAL else 20 if it.bits <= 64 else 38
        for it in kinds
    )
    scales = (it.scale or 0 for it in kinds)
    return max(wholes, default=0) + max(scales, default=0) <= MOST_DIGITS


def partitioning_twin(operator: ops.Operator) -> str | None:
    match operator:
        case ops.Scan(reader="DatabaseReader") | ops.Load(writer="DatabaseWriter"):
            options = dict(operator.options)
            parts = options["query"].walk() if "query" in options else ()
            if not any(it.type.secret for it in parts):
                return next(filter(None, map(PARTITIONING.get, options)), None)
    return None


def driver_reason(operator: ops.Operator) -> str:
    """Why all of its rows pass through the driver, if they do."""
    if partitioning_twin(operator):
        return ""
    match operator:
        case ops.Scan(reader=reader, options=options) if reader in SPARK_TWINS:
            named = [name for name, _ in options if name in _NEED_WHOLE_FILE]
            return f"has the option `{named[0]}`" if named else ""
        case ops.Scan(reader="DatabaseReader"):
            return "reads over one connection; see the option `partition_by`"
        case ops.Scan():
            return "reads a format that Spark cannot cut into pieces"
        case ops.Produce():
            return "makes its rows in the job's own process"
        case ops.Load():
            return "writes over one connection; see the option `partitioned`"
        case ops.Sink(writer=writer, options=options) if writer in SPARK_TWINS:
            return "counts the rows of each file" if "parts" in dict(options) else ""
        case ops.Sink():
            return "writes a format that Spark cannot make in pieces"
        case ops.Print():
            return "prints them"
        case ops.Buffer() | ops.Keep():
            return "keeps them in memory"
    return ""


def spark_obstacle(flow: Flow, job: Job) -> tuple[str, str] | None:
    """The first component that keeps a flow off Spark, and why."""
    operators, counted = flow.operators, dict(flow.counters)
    for kind, doing in _IN_TURN.items():
        for later in [it for it in operators if isinstance(it, kind)][1:]:
            return later.component, f"and another component {doing} rows in turn"
    for operator in operators:
        for reason in _obstacles(operator, job):
            return operator.component, reason
        parts = (part for value in operator.expressions for part in value.walk())
        if any(isinstance(it, ir.Global) and it.name in counted for it in parts):
            return operator.component, "reads a number of rows while they are counted"
    sources = [it for it in operators if isinstance(it, ops.Source)]
    if all(map(driver_reason, sources)):
        return sources[0].component, driver_reason(sources[0])
    if all(isinstance(it, ops.Values) or driver_reason(it) for it in operators):
        return sources[0].component, "has fixed rows, which leave Spark nothing to do"
    return None


def _obstacles(operator: ops.Operator, job: Job) -> Iterator[str]:
    if isinstance(operator, ops.Each | ops.Iterate):
        yield "acts on each row before the next is taken"
    if isinstance(operator, ops.Generate) or (
        isinstance(operator, ops.Produce) and operator.streams
    ):
        yield "gives its rows one by one"
    if isinstance(operator, ops.Gather | ops.Gathered):
        yield "gathers the rows of a loop's passes in the driver"
    if isinstance(operator, ops.Load) and operator.reject:
        yield "learns from the database which rows go on"
    if isinstance(operator, ops.Script) and not operator.is_stateless:
        yield "has code that may keep state, or act outside its row"
    if _shows_secret(operator, job):
        yield "uses a secret, which must not reach Spark's plans and logs"
    if not isinstance(operator, ops.Source | ops.Writer):
        for value in operator.expressions:
            yield from _expression_obstacles(value, job)
    schemas = [operator.schema] if isinstance(operator, ops.Source | ops.Script) else []
    if isinstance(operator, ops.Select):
        schemas += [output.port.schema for output in operator.outputs]
        schemas += [it.schema for it in operator.steps if isinstance(it, ops.Unnest)]
        yield from _select_obstacles(operator)
    for column in (column for schema in schemas for column in schema):
        if not spark_holds(column.type):
            yield f"has the column `{column.name}` of type {column.type}, which Spark lacks"
        if column.name[0] == "#" or column.name == "*":
            yield f"has the column `{column.name}`, a name that Spark would misread"
    if isinstance(operator, ops.Keyed | ops.Aggregate):
        yield from _unheld(operator.expressions)


def _shows_secret(operator: ops.Operator, job: Job) -> bool:
    if driver_reason(operator) or partitioning_twin(operator):
        return False
    if not isinstance(operator, ops.Script):
        return any(
            it.type.secret for value in operator.expressions for it in value.walk()
        )
    secrets = [name for name, it in job.context.variables.items() if it.type.secret]
    return "context" in operator.code.job_names and any(
        it in operator.code.text for it in secrets
    )


def _expression_obstacles(value: Expr, job: Job) -> Iterator[str]:
    for part in value.walk():
        python = part.spelling.python if isinstance(part, ir.Call) else ""
        if (
            isinstance(part, ir.Call)
            and part.spelling.impure
            and python != "call_routine"
        ):
            yield "uses sequence(), now() or another value that depends on order"
        needs_run = re.search(r"\b(run|flow|context|globalMap)\b", python) or (
            python == "getenv" and part.fields
        )
        if (
            needs_run
            or isinstance(part, ir.Made)
            and part.acts
            or part == ir.SupportName(part.type, "flow")
        ):
            yield "works with what only the driver has"
        if isinstance(part, ir.Routine) and _keeps_state(part, job):
            yield f"calls `{part.module}.{part.name}`, which may keep state or print"


def _keeps_state(routine: ir.Routine, job: Job) -> bool:
    """Whether a function that it reaches visibly changes a name outside itself."""
    for name, used in used_routines([routine], job.routine_files).items():
        file = outline(job.routine_files[name].file.text)
        shared = file.names - file.modules
        nodes = (it for each in file.reached(used) for it in ast.walk(each.node))
        functions = [it for it in nodes if isinstance(it, ast.FunctionDef | ast.Lambda)]
        for function in functions:
            defaults = any(
                not isinstance(it, ast.Constant) for it in function.args.defaults
            )
            names = shared | {it.arg for it in function.args.args if defaults}
            if any(_changes(it, names) for it in ast.walk(function)):
                return True
    return False


def _changes(node: ast.AST, shared: set[str]) -> bool:
    match node:
        case ast.Global() | ast.Call(func=ast.Name(id="print")):
            return True
        case ast.Call(func=ast.Attribute(owner, name)) if name in _CHANGING_METHODS:
            pass
        case ast.Call(func=ast.Name(id="next"), args=[owner, *_]):
            pass
        case ast.Attribute(owner, _, ast.Store() | ast.Del()) | ast.Subscript(
            owner, _, ast.Store() | ast.Del()
        ):
            pass
        case _:
            return False
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return isinstance(owner, ast.Name) and owner.id in shared


def _select_obstacles(select: ops.Select) -> Iterator[str]:
    lets = [step for step in select.steps if isinstance(step, ops.Let)]
    lets += [let for output in select.outputs for let in output.lets]
    yield from _unheld([let.value for let in lets])
    for join in select.joins:
        keys = [*join.row_keys, *join.lookup_keys]
        yield from _unheld(keys)
        if join.reload:
            yield f"reloads `{join.alias}` for each row"
        pairs = zip(join.row_keys, join.lookup_keys)
        is_inexact = any(map(may_be_infinite, keys)) or not all(
            map(_compare_exactly, pairs)
        )
        if (
            join.finder
            or join.check
            or is_inexact
            or (join.residual and needs_checks(join.residual))
        ):
            yield f"joins `{join.alias}` on a condition that only Python can test"


def _unheld(values: Sequence[Expr]) -> Iterator[str]:
    for value in values:
        if not spark_holds(value.type):
            yield f"computes a value of type {value.type}, which Spark cannot hold exactly"
