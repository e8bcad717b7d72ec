"""A tJavaFlex that only puts a `try` around what its iterate link runs."""

from tjc.importer.code.blocks import Block, or_pass
from tjc.importer.code.syntax import compact, descendants
from tjc.importer.java.parsing import child, parse, parts, source
from tjc.importer.java.spelling import spelt
from tjc.importer.parts import Edge
from tjc.importer.shape import ERROR_LINKS, head_of, repeated_by
from tjc.importer.values import Value
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

_NOTE = (
    "A failure that a tJavaFlex catches is logged, and the other triggers within its "
    "`try` still fire."
)


def add_guard(draft: Draft, java: str) -> bool:
    """Whether it is one. Its `catch` becomes the handler of the subjobs within."""
    job, root = draft.job, parse(java)
    if [it.type for it in parts(root)] != ["try_statement"] or draft.is_linked():
        return False
    body, *clauses = parts(parts(root)[0])
    if parts(body) or [it.type for it in clauses] != ["catch_clause"]:
        return False
    parameter, handler = parts(clauses[0])[0], child(clauses[0], "body")
    within = repeated_by(job.links, draft.component.name)
    if (
        compact(parts(parameter)[-2]).removeprefix("java.lang.")
        not in ("Exception", "Throwable")
        or any(job.components[it].kind == "tDie" for it in within)
        or any(it.connector in ERROR_LINKS and it.source in within for it in job.links)
    ):
        return False
    block = Block(draft, root)
    name = source(child(parameter, "name"))
    error = block.t.declare(name, "Exception")
    last = Value(spelt("java.last_failure(globalMap)"), "Exception")
    lines = [block.statements.assign(error, last)] * (
        name in map(source, descendants(handler))
    )
    draft.add("tPython", code="pass").comments.append("What this starts may fail.")
    (code,) = block.code(or_pass(lines + block.statements.on_block(handler)))
    draft.catcher = draft.aside("tPython", code=code)
    draft.differs(_NOTE)
    return True


def link_guards(job: JobConversion) -> None:
    for name, draft in job.drafts.items():
        within = repeated_by(job.links, name) if draft.catcher else set()
        for start in (
            it for it in job.drafts if it in within and head_of(job.links, it) == it
        ):
            assert draft.catcher
            first = job.drafts[start].parts[0]
            recover = nodes.arguments(recover=True)
            job.edges.append(
                Edge(first, "on_subjob_error", draft.catcher, "control", recover)
            )
