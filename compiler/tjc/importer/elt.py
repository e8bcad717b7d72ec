"""Makes one component of a tELTOutput, its tELTMap and that map's tELTInputs."""

import re
from dataclasses import replace

from tjc.importer.model import Link
lazy from tjc.importer.job import JobConversion


def fold_elt(job: JobConversion) -> None:
    def is_a(role: str, name: str) -> bool:
        return bool(re.fullmatch(rf"tELT\w*{role}", job.components[name].kind))

    for name in [it for it in job.components if is_a("Map", it)]:
        rows = [it for it in job.links if it.carries_rows]
        inputs = {it.source for it in rows if it.target == name}
        outputs = [it for it in rows if it.source == name]
        are_plain = all(is_a("Input", it) for it in inputs) and not any(
            it.source in inputs and it.target != name for it in rows
        )
        if are_plain and len(outputs) == 1 and is_a("Output", outputs[0].target):
            _fold(job, outputs[0], {name, *inputs})


def _fold(job: JobConversion, link: Link, gone: set[str]) -> None:
    mapper, output = job.components[link.source], job.components[link.target]
    own, added = output.settings, {"MAP_OUTPUT": link.output, "LINK_NAME": link.name}
    settings = replace(
        own,
        values=mapper.settings.values | own.values | added,
        fields=mapper.settings.fields | own.fields | dict.fromkeys(added, "TEXT"),
        hidden=mapper.settings.hidden | own.hidden,
        passwords=mapper.settings.passwords | own.passwords,
    )
    job.components[output.name] = replace(output, settings=settings, data=mapper.data)
    for name in gone:
        del job.components[name]
    moved = dict.fromkeys(gone, output.name)
    job.links = [
        replace(
            it,
            source=moved.get(it.source, it.source),
            target=moved.get(it.target, it.target),
        )
        for it in job.links
        if not (it.carries_rows and it.source in gone)
    ]
