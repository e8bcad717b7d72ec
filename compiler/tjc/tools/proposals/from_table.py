"""Proposes a schema for a table, through a job's own connection."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tjc import api, stages
from tjc.analysis.program import Program
from tjc.analysis.site import Site
from tjc.components.db_connections import KIND, database_of
from tjc.diagnostics import Report, TooManyErrors, suggestion
from tjc.functions.conversions import literal
from tjc.ir import types
from tjc.ir.actions import Invoke
from tjc.ir.jobs import Job, Step, Task
from tjc.ir.types import MOST_DIGITS, Column, Kind, Type
from tjc.loader import Loader
from tjc.runtime import headers
from tjc.tools.proposals.proposal import Proposal, plain_name, schema_name, spelt

# The first that matches the start of a type's name in the database counts.
_TYPES = (
    (r".*\[\]|interval|point", None),
    (r"bool|bit\b(?!\(| varying)|(tinyint|bit)\(1\)", types.BOOL),
    (r"(tiny|small|medium|big|unsigned big )?(int|serial)", types.INT),
    (r"numeric|decimal|number|(small)?money", types.DECIMAL),
    (r"real|float|double|binary_(float|double)", types.FLOAT),
    (r"timestamp|(small)?datetime", types.DATETIME),
    (r"date", types.DATE),
    (r"bytea|\w*blob|(var)?binary|image|raw", types.BYTES),
    (r"[\w ]*(char|text|clob)|uuid|uniqueidentifier|enum|json|xml", types.STR),
)


def describing_module(connection: str, table: str) -> str:
    """A module that prints the table's columns. `connection` is `FILE:NAME`."""
    path, _, name = connection.rpartition(":")
    if not path:
        raise api.UsageError("write --connection FILE:NAME, as in load.tdsl:db")
    report = Report()
    with stages.deep_recursion():
        with suppress(TooManyErrors):
            found = _connections(Path(path), report)
        if report.failed:
            raise api.CompileError(report.in_order())
        chosen = [it for key, it in found.items() if name in (key, it[1].name)]
        if len(chosen) != 1:
            problem = "several jobs have" if chosen else f"{path} has no"
            hint = suggestion("", found)
            raise api.UsageError(f"{problem} {KIND} `{name}`; {hint}")
        return stages.module_of(_describing(*chosen[0], table), "python", report)


def _connections(path: Path, report: Report) -> dict[str, tuple[Job, Site]]:
    loader = Loader(report)
    unit = loader.unit(loader.read(path))
    program = Program(report, list(loader.units.values()))
    return {
        f"{job.name}.{site.name}": (job, site)
        for job in program.check(unit)
        for site in program.checkers[job].sites.values()
        if site and site.node.kind == KIND
    }


def _describing(job: Job, site: Site, table: str) -> Job:
    """The job's context, with nothing of its work."""
    given = (("database", database_of(site)), ("table", literal(table)))
    step = Step(site.name, (site.name,), Task(Invoke("print_catalogue", given)), (), ())
    return replace(
        job,
        subjobs={site.name: step},
        roots=(site.name,),
        postjobs=(),
        catchers={},
        children=(),
        settings={k: v for k, v in job.settings.items() if k == "context_file"},
    )


def propose_for_table(table: str, catalogue: Sequence[Sequence[Any]]) -> Proposal:
    proposal = Proposal(schema_name(table.rpartition(".")[2]))
    plain = [(at, plain_name(it[0])) for at, it in enumerate(catalogue, 1)]
    names = headers.distinct_names(plain, ())
    for name, (stored, declared, is_optional, is_key) in zip(names, catalogue):
        sizes = [
            int(it)
            for it in re.findall(
                r"-?\d+", "".join(re.findall(r"\([-\d, ]+\)", declared))
            )
        ]
        kind, proposal.remarks[name] = _type_of(declared.lower(), sizes)
        length = (
            sizes[0] if "char" in declared.lower() and sizes and sizes[0] > 0 else None
        )
        proposal.columns.append(
            Column(
                name,
                kind.or_none(bool(is_optional)),
                key=bool(is_key),
                stored_as=stored if stored != name else None,
                length=length,
            )
        )
    proposal.heading.append(f"The columns of the table {spelt(table)}, in its order.")
    return proposal


def _type_of(declared: str, sizes: list[int]) -> tuple[Type, str]:
    kind = next((kind for pattern, kind in _TYPES if re.match(pattern, declared)), None)
    if kind is None:
        return (
            types.STR,
            f"{declared or 'of no type'} in the database; cast it if need be",
        )
    if re.match(r"bigint.* unsigned", declared):
        return types.decimal(20, 0), ""
    if kind.kind is Kind.DECIMAL and sizes:
        precision, scale = [*sizes, 0][:2]
        if 0 <= scale <= precision <= MOST_DIGITS:
            return types.decimal(precision - scale, scale), ""
    has_zone = re.search(r"with (local )?time zone|offset", declared)
    return kind, (
        f"{declared} in the database; a datetime has no zone" if has_zone else ""
    )
