"""Finds the lookups that a loop would build again and again, and those loops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tjc.ir import operators as ops
from tjc.ir.expressions import Expr, Global, JobClass, JobValue, Once, State
from tjc.ir.jobs import Flow, Job, Step
from tjc.ir.types import MUTABLE_KINDS
from tjc.planning.loops import feeding_loop

# Their rows depend only on their options and the bytes of their `file`.
FILE_READERS = (
    *("DelimitedReader", "PositionalReader", "LineReader", "JsonReader"),
    *("XmlReader", "ExcelReader", "ParquetReader"),
)


@dataclass(frozen=True)
class LookupBranch:
    """A reader whose rows end in lookups, by steps that only depend on `variables`."""

    scan: ops.Scan
    inside: tuple[ops.Consumer, ...]
    joins: tuple[ops.Join, ...]
    variables: tuple[Expr, ...]


@dataclass(frozen=True)
class Repetition:
    """Of one module: the flows that can keep a lookup, and the steps that repeat them."""

    flows: frozenset[Flow] = frozenset()
    loops: frozenset[Step] = frozenset()


def lookup_branches(
    operators: Sequence[ops.Operator], counters: Sequence[tuple[str, ops.Port]]
) -> Iterator[LookupBranch]:
    joins = [
        join for it in operators if isinstance(it, ops.Select) for join in it.joins
    ]
    reloaded = {name for it in joins if it.reload for name in it.reload.components}
    for scan in operators if joins else ():
        if not (isinstance(scan, ops.Scan) and scan.reader in FILE_READERS):
            continue
        consumers = (it for it in operators if isinstance(it, ops.Consumer))
        inside = tuple(it for it in consumers if feeding_loop(it, operators) is scan)
        ids = {it.id for it in (scan, *inside)}
        fed = tuple(it for it in joins if it.lookup.operator in ids)
        unions = (it for it in operators if isinstance(it, ops.Union))
        if (
            not fed
            or scan.component in reloaded
            or "file" not in dict(scan.options)
            or not all(map(_only_passes_rows, inside))
            or any(port.operator in ids for it in unions for port in it.sources)
            or any(it.finder or it.reload for it in fed)
            or any(c.type.kind in MUTABLE_KINDS for it in fed for c in it.lookup.schema)
        ):
            continue
        steps = (it for it in (scan, *inside) if not isinstance(it, ops.Sink))
        values = [value for it in steps for value in it.expressions]
        values += [value for it in fed for value in it.build]
        parts = [part for value in values for part in value.walk()]
        counted = {key for key, _ in counters}
        if not any(_may_differ(it, counted) for it in parts):
            named = (it for it in parts if isinstance(it, State | JobValue))
            yield LookupBranch(scan, inside, fed, tuple(dict.fromkeys(named)))


def _only_passes_rows(operator: ops.Consumer) -> bool:
    """A file is for rejects: the lookup is kept only if there were none."""
    if isinstance(operator, ops.Select):
        return not operator.joins
    return type(operator) in (ops.Distinct, ops.Sink)


def _may_differ(part: Expr, counted: set[str]) -> bool:
    """Though its variables show the same values."""
    is_mutable = isinstance(part, State) and part.type.kind in MUTABLE_KINDS
    is_counter = isinstance(part, Global) and part.name in counted
    return part.impure or isinstance(part, Once) or is_mutable or is_counter


def repetition_in(family: Sequence[Job]) -> Repetition:
    able = {
        flow
        for job in family
        for step in job.steps
        if isinstance(flow := step.work, Flow)
        and any(lookup_branches(flow.operators, flow.counters))
    }
    jobs = {job.name: job for job in family}
    flows: set[Flow] = set()
    loops = set()
    for job in family if able else ():
        for step in job.steps:
            works = (it.work for it in _repeated_steps(job, step, jobs))
            if found := {it for it in works if isinstance(it, Flow)} & able:
                flows |= found
                loops.add(step)
    return Repetition(frozenset(flows), frozenset(loops))


def _repeated_steps(job: Job, loop: Step, jobs: dict[str, Job]) -> set[Step]:
    """Those that it iterates or calls for each row, and all that they start."""

    def children(values: Iterator[Expr]) -> list[tuple[Job, Step]]:
        names = (
            it for value in values for it in value.walk() if isinstance(it, JobClass)
        )
        return [(jobs[it.name], step) for it in names for step in jobs[it.name].steps]

    operators = loop.work.operators if isinstance(loop.work, Flow) else ()
    per_row = (it for it in operators if isinstance(it, ops.Each))
    pending = children(value for it in per_row for value in it.expressions)
    pending += [(job, step) for _, step in loop.iterated]
    found: set[Step] = set()
    while pending:
        owner, step = pending.pop()
        if step not in found:
            found.add(step)
            started = (owner.subjobs.get(it.target) for it in step.triggers)
            pending += [(owner, it) for it in started if it]
            pending += [(owner, it) for _, it in step.iterated]
            pending += children(step.expressions)
    return found
