"""One job, with the jobs and routines that it reaches, as one module."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import black
import jinja2

from tjc.analysis.routines import used_routines
from tjc.cache_folder import cache_folder
from tjc.emit.code import Code
from tjc.emit.context import ContextClass, context_class
from tjc.emit.flow_functions import Planner
from tjc.emit.library import library
from tjc.emit.linker import link
from tjc.emit.names import Names
from tjc.emit.python.expressions import ModuleNames, PythonExpressions
from tjc.emit.quoting import docstring_line, printable, quote
from tjc.emit.resumption import checkpoint_settings
from tjc.emit.routines import routine_body
from tjc.emit.scope import Function, JobScope
from tjc.emit.subjobs import JobMethods
from tjc.ir.expressions import Expr
from tjc.ir.jobs import Flow, Job, RoutineFile
from tjc.ir.operators import Aggregate
from tjc.ir.types import Kind
from tjc.planning.kept_lookups import repetition_in

GRAPH_WIDTH = 80
LIMIT_READERS = {"worker_count", "memory_budget"}  # Of --workers and --memory.
TARGETS = {it for it in black.mode.TargetVersion if it.value >= 9}


@dataclass(frozen=True)
class JobClass:
    job: Job
    name: str
    environments: list[str]
    context: ContextClass
    methods: JobMethods
    prejobs: list[str]
    roots: list[str]
    postjobs: list[str]
    catchers: dict[str, list[str]]
    context_file: str | None
    checks: list[str]
    has_transactions: bool
    uses_decimals: bool
    functions: list[Function]
    places: dict[str, str]


def emit_module(job: Job, planner: Planner, is_draft: bool = False) -> str:
    """A draft is the job's own code, unformatted: enough to try Python's limits on."""
    names = Names([*library().definitions, *library().imports])
    family = job.family
    classes = {each.name: names.fresh(each.name) for each in family}
    contexts = {each.name: names.fresh(f"{each.name}Context") for each in family}
    routines = _used_routines(family)
    module = ModuleNames(
        classes, {it.name: names.fresh(f"{it.name}_routines") for it in routines}
    )
    resumable = bool(job.settings.get("resumable"))
    folder, repetition = job.span.file.path.parent, repetition_in(family)
    jobs = [
        _job_class(
            JobScope(each, names, module, repetition),
            contexts[each.name],
            planner,
            folder,
            resumable,
        )
        for each in family
    ]
    loaders = [
        Function(
            module.routines[it.name],
            "",
            docstring_line(_relative(it.file.path, folder)),
            routine_body(it, used, module.routines),
        )
        for it, used in routines.items()
    ]
    checkpoints = checkpoint_settings(job) if resumable else None
    parts: dict[str, object] = {
        "jobs": jobs,
        "routines": loaders,
        "checkpoints": checkpoints,
        "has_spark": any(it.methods.uses_spark for it in jobs),
    }
    body = _render("body.py.j2", **parts, has_limits=False)
    if is_draft:
        return body
    linked = link(body + "\nrun_as_script")
    if linked.names & LIMIT_READERS:  # Other modules ignore those flags.
        body = _render("body.py.j2", **parts, has_limits=True)
        linked = link(body + "\nrun_as_script")
    packages = {package for it in routines for package in it.packages}
    packages.update(linked.requirements, *(each.packages for each in family))
    head = _render(
        "head.py.j2",
        name=job.name,
        source=docstring_line(job.span.file.path.name),
        graphs={each.name: _graph(each) for each in family},
        packages=[
            printable(package).replace("\\", "\\\\").replace('"', '\\"')
            for package in sorted(packages)
        ],
        imports=linked.imports,
        typing=linked.typing,
        package_imports=linked.package_imports,
        requirements=linked.requirements,
    )
    own = black.format_str(head + body, mode=black.Mode(TARGETS))
    return _render("module.py.j2", own=own, support=linked.support)


def _used_routines(family: list[Job]) -> dict[RoutineFile, set[str]]:
    used: dict[RoutineFile, set[str]] = {}
    for job in family:
        for name, names in used_routines(job.expressions, job.routine_files).items():
            used.setdefault(job.routine_files[name], set()).update(names)
    return used


def _job_class(
    scope: JobScope, context: str, planner: Planner, folder: Path, resumable: bool
) -> JobClass:
    job = scope.job
    methods = JobMethods(scope, planner, resumable)
    names = methods.names
    prejobs = [it for it in job.roots if job.components[it].kind == "tPrejob"]
    file = job.settings.get("context_file")
    python = PythonExpressions(Code(()), scope.module, "self.run.")
    return JobClass(
        job,
        scope.module.jobs[job.name],
        list(dict.fromkeys([job.default_environment, *job.context.environments])),
        context_class(scope, context),
        methods,
        [names[start] for start in prejobs],
        [names[start] for start in job.roots if start not in prejobs],
        [names[start] for start in job.postjobs],
        {kind: [names[it] for it in starts] for kind, starts in job.catchers.items()},
        python.text(file) if isinstance(file, Expr) else None,
        list(dict.fromkeys(map(python.text, job.checks))),
        any(each.opens_transactions for each in job.family),
        _computes_decimals(job),
        scope.functions,
        {
            name: f"{_relative(component.span.file.path, folder)}:{component.span.line}"
            for name, component in job.components.items()
        },
    )


def _computes_decimals(job: Job) -> bool:
    flows = [step.work for step in job.steps if isinstance(step.work, Flow)]
    sums = (
        m.type
        for flow in flows
        for it in flow.operators
        if isinstance(it, Aggregate)
        for m in it.measures
    )
    computed = (value.type for value in job.expressions if value.operands)
    return any(kind.kind is Kind.DECIMAL for kind in (*sums, *computed))


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _graph(job: Job) -> list[str]:
    """The links as chains, and then the components that have none."""
    lines: list[str] = []
    previous = None
    for each in job.links:
        step = (
            ("" if each.port == "main" else f".{each.port}")
            + f" -> {each.target}"
            + " (lookup)" * each.is_lookup
        )
        if previous == each.source and len(lines[-1] + step) <= GRAPH_WIDTH:
            lines[-1] += step
        else:
            lines.append(each.source + step)
        previous = None if each.is_lookup else each.target
    linked = {name for each in job.links for name in (each.source, each.target)}
    return [
        docstring_line(line)
        for line in lines + [it for it in job.components if it not in linked]
    ]


@cache
def _templates() -> jinja2.Environment:
    folder = cache_folder()
    environment = jinja2.Environment(
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(folder)) if folder else None,
        loader=jinja2.FunctionLoader(
            lambda name: files("tjc.templates")
            .joinpath(name)
            .read_text(encoding="utf-8")
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(quote=quote, doc=docstring_line)
    return environment


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)
