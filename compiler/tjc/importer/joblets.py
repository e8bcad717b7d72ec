"""Joblets: their ends, and their uses."""

from tjc.importer.model import Component, Link, Process
from tjc.importer.registry import Converter
from tjc.importer.values import Untranslatable
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

TRIGGER_ENDS = ("TRIGGER_INPUT", "TRIGGER_OUTPUT")


def joblet_converter(job: JobConversion, kind: str) -> Converter | None:
    if job.process.is_joblet and kind in ("INPUT", "OUTPUT"):
        return Converter(kind, _end, (f"tJoblet{kind.title()}",), ())
    return Converter(kind, _use, (), ()) if _named(job, kind) else None


def _named(job: JobConversion, kind: str) -> list[Process]:
    return [
        it
        for it in job.project.source.processes
        if it.is_joblet and it.item.name == kind
    ]


def _ends(process: Process, kind: str) -> list[Component]:
    return [
        it for it in process.components.values() if it.kind == kind and it.is_active
    ]


def _end(draft: Draft) -> None:
    kind = draft.component.kind
    if kind == "OUTPUT":
        draft.adapt()
    draft.main = draft.add(f"tJoblet{kind.title()}")
    draft.main.name = draft.name
    draft.main.is_labelled = len(_ends(draft.job.process, kind)) > 1


def _use(draft: Draft) -> None:
    job = draft.job
    key = _named(job, draft.component.kind)[0].item.id
    joblet = job.project.child(job, key, draft.text("PROCESS_TYPE_VERSION", "Latest"))
    if not job.project.convert_now(joblet):
        raise Untranslatable("a joblet that cannot be read")
    if draft.inputs[1:] or draft.lookups or _ends(joblet.process, "INPUT")[1:]:
        raise Untranslatable("a joblet with several inputs")
    for end in _ends(joblet.process, "INPUT") if draft.inputs else ():
        draft.adapt(to=joblet.drafts[end.name].schema())
    # A joblet sees its caller's variables and keys, which only one of them may declare.
    job.context.variables = joblet.context.variables | job.context.variables
    job.state.declared = joblet.state.declared | job.state.declared
    job.differences |= joblet.differences
    draft.main = draft.add(joblet.name)
    draft.main.name = draft.name
    outputs = _ends(joblet.process, "OUTPUT")
    for end in outputs:
        inner = joblet.drafts[end.name]
        for connector in (end.name, *["FLOW"] * (len(outputs) == 1)):
            draft.gives(inner.incoming, connector, inner.name if outputs[1:] else None)
    for link in draft.outputs:
        if link.connector.startswith("TRIGGER_OUTPUT"):
            _follow_trigger(joblet.process, link)


def _follow_trigger(joblet: Process, link: Link) -> None:
    """Only an end that the joblet's last subjob reaches on success is `.on_subjob_ok`."""
    inner = [it for it in joblet.links if it.target == link.connector]
    is_last = len(inner) == 1 and not any(
        it.source == inner[0].source and it is not inner[0] and not it.carries_rows
        for it in joblet.links
    )
    if not is_last or inner[0].connector not in ("SUBJOB_OK", "COMPONENT_OK"):
        raise Untranslatable("a joblet's conditional trigger")
    link.connector = "SUBJOB_OK"
