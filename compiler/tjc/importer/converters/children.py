"""tRunJob."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from tjc.importer.columns import has_our_type, our_type, schema_of, unset_value
from tjc.importer.contexts import Declared
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.model import Component, Process, Project
from tjc.importer.registry import converts
from tjc.importer.through_text import by_position, through_text
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.job import JobConversion

_CHILD = "PROCESS:PROCESS_TYPE_PROCESS"
_WHOLE = "TRANSMIT_WHOLE_CONTEXT"


@converts(
    "tRunJob",
    ignores=[
        "TRANSMIT_ORIGINAL_CONTEXT",
        "USE_CHILD_JVM_SETTING",
        "USE_CUSTOM_JVM_SETTING",
        "USE_BASE64",
        "USE_EXTRA_CLASSPATH",
        "LOAD_CONTEXT_FROM_FILE",
    ],
)
def _run_job(draft: Draft) -> None:
    is_dynamic, children = draft.flag("USE_DYNAMIC_JOB"), _children(draft)
    child, version = children[0], draft.text("PROCESS:PROCESS_TYPE_VERSION", "Latest")
    is_independent = draft.flag("USE_INDEPENDENT_PROCESS") or is_dynamic
    environment = _environment(draft, children)
    if transmits := draft.flag(_WHOLE):
        for each in children:
            _declare_passed_on(draft.job, each, str(environment))
    buffers = [
        it for it in child.drafts.values() if it.component.kind == "tBufferOutput"
    ]
    propagates = draft.flag("PROPAGATE_CHILD_RESULT", True) or not draft.inputs
    returns = (
        propagates
        and buffers
        and not is_independent
        and draft.is_linked()
        and draft.schema()
    )
    dropped: list[str] = []
    call = draft.main = draft.add(
        "tRunJob",
        job=draft.value("CONTEXT_JOB") if is_dynamic else nodes.name(child.name),
        among=[nodes.name(it.name) for it in children] if is_dynamic else None,
        version=None if is_dynamic or version in ("", "Latest") else version,
        context=environment,
        transmit_context=transmits,
        params=_params(draft, children, dropped) or None,
        die_on_error=draft.flag("DIE_ON_CHILD_ERROR", True),
        propagate=bool(returns and draft.inputs),
        independent=is_independent,
        print_params=draft.flag("PRINT_PARAMETER"),
    )
    if dropped:
        call.comments.append(
            f"Talend also passed what the child lacks: {', '.join(dropped)}"
        )
    if returns:
        draft.incoming = buffers[0].incoming
        by_position(draft, buffers[0].schema())
        draft.gives(draft.incoming)
    elif draft.is_linked() and draft.inputs and draft.schema():
        draft.adapt()
    elif draft.is_linked() and draft.schema() and not is_independent:
        _status_row(draft)


def _children(draft: Draft) -> list[JobConversion]:
    job, is_dynamic = draft.job, draft.flag("USE_DYNAMIC_JOB")
    version = "Latest" if is_dynamic else draft.text("PROCESS:PROCESS_TYPE_VERSION")
    keys, names = draft.text(_CHILD).split(";"), draft.text("PROCESS").split(";")
    names += [""] * len(keys)
    children = [
        job.project.child(job, key, version, name.rpartition(":")[2])
        for key, name in zip(keys, names)
    ]
    for child in children:
        if not job.project.convert_now(child):
            job.children.remove(child)
            job.imports.discard(str(child.path))
            is_unreadable = child.process in job.project.faults
            raise Untranslatable(
                "a child job that cannot be read"
                if is_unreadable
                else "a job that calls itself"
            )
        if is_dynamic and child.is_renamed:
            raise Untranslatable("a dynamic job that had to be renamed")
    return children


def _environment(draft: Draft, children: list[JobConversion]) -> Value | str | None:
    if draft.flag("USE_DYNAMIC_CONTEXT"):
        return draft.value("DYNAMIC_CONTEXT")
    setting = (
        "CONTEXT_NAME"
        if draft.flag("USE_DYNAMIC_JOB")
        else "PROCESS:PROCESS_TYPE_CONTEXT"
    )
    name, process = draft.text(setting).strip('"'), children[0].process
    if name in process.environments or (name and children[1:]):
        return name
    if name and any(process.environments.values()):
        draft.differs(
            "A child that lacks the environment named for it runs in its default one."
        )
    return process.default_environment


def _params(
    draft: Draft, children: list[JobConversion], dropped: list[str]
) -> dict[str, tree.Node]:
    context, found = draft.job.context, {}
    rows = draft.table("CONTEXTPARAMS")
    codes = {
        it.get("PARAM_NAME_COLUMN", ""): it.get("PARAM_VALUE_COLUMN", "").strip()
        for it in rows
    }
    for name, code in codes.items():
        theirs = [
            it.context.variables[name]
            for it in children
            if name in it.context.variables
        ]
        if not theirs:
            dropped.append(name)
        elif len(theirs) < len(children):
            raise Untranslatable("a parameter that only some dynamic jobs have")
        elif theirs[0].secret and code.startswith('"'):
            found[name] = context.password(f"{draft.name}_{name}".lower()).node
        else:
            found[name] = _fitted(draft.java(code or "null"), theirs[0])
    for child in children if draft.flag(_WHOLE) else ():
        for name, variable in child.context.variables.items():
            ours = context.variables.get(name)
            if ours and name not in codes and not _is_alike(ours, variable):
                found[name] = _fitted(context.value(name), variable)
    return found


def _is_alike(ours: Declared, theirs: Declared) -> bool:
    is_loose = not has_our_type(ours.type) or not has_our_type(theirs.type)
    return ours.secret <= theirs.secret and (
        is_loose or our_type(ours.type) == our_type(theirs.type)
    )


def _fitted(value: Value, variable: Declared) -> tree.Node:
    return through_text(
        value if variable.secret else revealed(value), variable.type
    ).node


def _declare_passed_on(
    job: JobConversion, child: JobConversion, environment: str
) -> None:
    """Talend's whole context includes what a job was handed and doesn't declare."""
    lacking = [
        it
        for it in child.context.variables.values()
        if it.name not in job.context.variables
    ]
    handed = _handed(job.project.source, job.process, set()) if lacking else set()
    for variable in (it for it in lacking if it.name in handed):
        value = dict(variable.values).get(environment)
        values = tuple(
            (it, value) for it in sorted(job.process.environments or ["Default"])
        )
        job.context.variables[variable.name] = replace(
            variable, values=values, comment=f"Only passed on, to {child.name}."
        )


def _handed(project: Project, process: Process, seen: set[Process]) -> set[str]:
    names: set[str] = set()
    for parent, call in _calls(project).get(process.item.id, ()):
        names.update(
            it.get("PARAM_NAME_COLUMN", "")
            for it in call.settings.tables.get("CONTEXTPARAMS", [])
        )
        if call.settings.is_on(_WHOLE) and parent not in seen:
            seen.add(parent)
            names.update(
                it.name for each in parent.environments.values() for it in each
            )
            names |= _handed(project, parent, seen)
    return names


@lru_cache(1)
def _calls(project: Project) -> dict[str, list[tuple[Process, Component]]]:
    """By the child's id."""
    found = defaultdict(list)
    for process in project.processes:
        for it in process.components.values():
            for key in (
                it.settings.values.get(_CHILD, "").split(";") if it.is_active else ()
            ):
                found[key.rpartition(":")[2]].append((process, it))
    return found


def _status_row(draft: Draft) -> None:
    """A child with no tBufferOutput returns one row, of its exit status."""
    first, *rest = columns = draft.schema()
    status = Value(nodes.member(draft.name, "CHILD_RETURN_CODE"), "int")
    row = {
        first.name: through_text(status, first.type),
        **{it.name: unset_value(it) for it in rest},
    }
    draft.append(
        draft.made("tFixedFlowInput", schema=schema_of(columns), rows=[row]),
        "on_component_ok",
    )
    draft.gives(columns)
