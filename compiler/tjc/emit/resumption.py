"""What a resumable job's module must know of its source."""

import hashlib
from collections.abc import Iterator

from tjc.ir.jobs import Flow, Job
from tjc.source import Span
from tjc.syntax.parser import without_tests


def checkpoint_settings(job: Job) -> str:
    """Code for the object that handles the checkpoint flags."""
    family = job.family
    files = {span.file.path: span.file for each in family for span in _spans(each)}
    texts = set(map(without_tests, files.values()))
    texts |= {it.file.text for each in family for it in each.routine_files.values()}
    digest = hashlib.sha256("\0".join(sorted(texts)).encode()).hexdigest()[:32]
    # Buffered rows may hold a password that only tContextLoad will show to be one.
    hides_rows = any(
        any(it.type.secret for it in each.context.variables.values())
        and any(it.kind == "tContextLoad" for it in each.components.values())
        for each in family
    )
    return f"Checkpoints({digest!r}{', hides_rows=True' * hides_rows})"


def _spans(job: Job) -> Iterator[Span]:
    yield job.span
    yield from (it.span for it in job.components.values())
    yield from (it.span for it in job.context.variables.values())
    for step in job.steps:
        for operator in step.work.operators if isinstance(step.work, Flow) else ():
            schema = getattr(operator, "schema", ())
            yield from (column.span for column in schema if column.span)
