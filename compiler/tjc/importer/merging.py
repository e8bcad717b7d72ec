"""Folds a tMap that only adapts types and annotations into the tMap before it."""

from collections import defaultdict
from dataclasses import replace

from tjc.importer.parts import Edge, Part
from tjc.importer.projections import is_passed_on
from tjc.syntax import nodes, tree
lazy from tjc.importer.job import JobConversion


def merge_adapters(job: JobConversion) -> None:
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


def _changes(part: Part) -> tree.Record | None:
    """Its output, if that only passes columns on under their names."""
    match part.block:
        case [tree.Output(name=None, mode="", columns=record)]:
            entries = _entries(record).values()
            bare = (replace(it, type=None, annotations=()) for it in entries)
            reorders = any(isinstance(it, tree.Star) for it in record.entries[1:])
            return record if all(map(is_passed_on, bare)) and not reorders else None
    return None


def _entries(record: tree.Record) -> dict[str, tree.Entry]:
    return {it.name.text: it for it in record.entries if isinstance(it, tree.Entry)}


def _merge(source: Part, port: str | None, changes: tree.Record) -> bool:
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


def _changed(record: tree.Record, changes: tree.Record) -> tree.Record | None:
    """None where two roundings or annotations would meet, or a value would go unmade."""
    made, wanted = _entries(record), _entries(changes)
    keeps_all = len(wanted) < len(changes.entries)
    if not keeps_all and not made.keys() <= wanted.keys():
        return None
    for name, change in wanted.items():
        old = made.get(name, replace(change, type=None, annotations=()))
        is_rounded_twice = change.type and old.type and old.type.arguments
        if is_rounded_twice or (old.annotations and not is_passed_on(change)):
            return None
        notes = change.annotations or old.annotations
        made[name] = replace(old, type=change.type or old.type, annotations=notes)
    if not keeps_all:
        return nodes.record(made[name] for name in wanted)
    kept = [
        made.pop(it.name.text) if isinstance(it, tree.Entry) else it
        for it in record.entries
    ]
    return nodes.record([*kept, *made.values()])
