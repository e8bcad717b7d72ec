"""Folds a tMap that only adapts types and annotations into the tMap before it."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from tjc.importer.parts import Edge, Part
from tjc.importer.projections import is_passed_on
from tjc.syntax import nodes, tree

if TYPE_CHECKING:
    from tjc.importer.job import JobConversion


def merge_adapters(job: "JobConversion") -> None:
    touching: dict[Part, list[Edge]] = defaultdict(list)
    for edge in job.edges:
        touching[edge.source].append(edge)
        touching[edge.target].append(edge)
    authors = set(job.names.values())
    for part in [it for it in job.parts if it.name not in authors]:
        edges = sorted(touching[part], key=lambda it: it.source is part)
        if not (changes := _changes(part)) or [it.role for it in edges] != ["rows"] * 2:
            continue
        into, out = edges
        source = into.source
        siblings = [
            it
            for it in touching[source]
            if (it.source, it.port) == (source, into.port) and it is not into
        ]
        if out.source is part and not siblings and _merge(source, into.port, changes):
            touching[source][touching[source].index(into)] = out
            out.source, out.port = source, into.port
            out.target.comments[:0] = part.comments
            job.edges.remove(into)
            job.parts.remove(part)


def _changes(part: Part) -> list[tree.Entry]:
    """Its entries, if it passes every column on under its name."""
    match part.block:
        case [tree.Output(mode="", columns=tree.Record(entries=[tree.Star(), *rest]))]:
            entries = [it for it in rest if isinstance(it, tree.Entry)]
            bare = (replace(it, type=None, annotations=()) for it in entries)
            return entries if all(map(is_passed_on, bare)) else []
    return []


def _merge(source: Part, port: str | None, changes: list[tree.Entry]) -> bool:
    block = list(source.block or ())
    for at, output in enumerate(block):
        if isinstance(output, tree.Output) and port == getattr(
            output.name, "text", None
        ):
            if record := _changed(output.columns, changes):
                block[at] = replace(output, columns=record)
                source.block = tuple(block)
            return bool(record)
    return False


def _changed(record: tree.Record, changes: list[tree.Entry]) -> tree.Record | None:
    """None where two roundings or two sets of annotations would meet."""
    entries = list(record.entries)
    places = {
        it.name.text: at for at, it in enumerate(entries) if isinstance(it, tree.Entry)
    }
    for change in changes:
        if (at := places.get(change.name.text)) is None:
            entries.append(change)
            continue
        old = entries[at]
        assert isinstance(old, tree.Entry)
        if old.annotations or (change.type and old.type and old.type.arguments):
            return None
        entries[at] = replace(
            old, type=change.type or old.type, annotations=change.annotations
        )
    return nodes.record(entries)
