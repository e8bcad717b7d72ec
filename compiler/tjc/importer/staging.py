"""Loops that one flow of ours cannot hold run first, and leave their rows in a hash."""

from dataclasses import replace
from itertools import pairwise

from tjc.importer.model import Component, Link
from tjc.importer.shape import (
    head_of,
    linked,
    subjob_start,
    supplied,
)
lazy from tjc.importer.job import JobConversion


def stage_loops(job: JobConversion) -> None:
    for union in [it for it in job.components.values() if it.kind == "tUnite"]:
        inputs = sorted(_inputs(job, union.name), key=lambda it: it.order)
        if any(_is_looped(job, it) for it in inputs[1:]):
            _stage_union(job, union, inputs)
    for link in [it for it in job.links if it.is_lookup]:
        starts = {subjob_start(job.links, it) for it in (link.source, link.target)}
        if _is_looped(job, link) and len(starts) == 2 and not _is_reloaded(job, link):
            _stage_lookup(job, link)


def _inputs(job: JobConversion, name: str) -> list[Link]:
    return [
        it
        for it in job.links
        if it.target == name and it.carries_rows and not it.is_lookup
    ]


def _is_looped(job: JobConversion, link: Link) -> bool:
    is_head_looped = head_of(job.links, link.source) != subjob_start(
        job.links, link.source
    )
    return is_head_looped or any(
        _is_looped(job, it) for it in _inputs(job, link.source)
    )


def _is_reloaded(job: JobConversion, link: Link) -> bool:
    data = job.components[link.target].data
    tables = data.iter("inputTables") if data is not None else ()
    return any(
        it.get("name") == link.name and it.get("lookupMode", "LOAD_ONCE") != "LOAD_ONCE"
        for it in tables
    )


def _stage_union(job: JobConversion, union: Component, inputs: list[Link]) -> None:
    starts = list(dict.fromkeys(subjob_start(job.links, it.source) for it in inputs))
    first = _stored(job, inputs[0], APPEND="true")
    for link in inputs[1:]:
        _stored(job, link, LINK_WITH="true", LIST=first.name)
    rows = _read_back(job, first, RELEASE_CACHE="true")
    for link in job.links:
        if link.source in starts and link.connector == "SUBJOB_OK":
            link.source = rows.name
    job.links.append(linked(rows, union))
    _in_turn(job, [*starts, rows.name], starts[0])


def _stage_lookup(job: JobConversion, link: Link) -> None:
    """Talend empties a lookup as each pass begins, unless a tUnite gathers them."""
    starts = [subjob_start(job.links, it) for it in (link.source, link.target)]
    rows = _read_back(job, _stored(job, link, APPEND="false"))
    job.links.append(
        replace(link, source=rows.name, connector="FLOW", output=rows.name)
    )
    _in_turn(job, starts, starts[1])


def _stored(job: JobConversion, link: Link, **values: str) -> Component:
    columns = tuple(replace(it, key=False) for it in job.declared_columns(link))
    store = supplied("tHashOutput", f"{link.name}_store", columns, **values)
    job.components[store.name] = store
    job.links[job.links.index(link)] = replace(
        link, target=store.name, style=0, order=0
    )
    return store


def _read_back(job: JobConversion, store: Component, **values: str) -> Component:
    name = store.name.removesuffix("store") + "rows"
    job.components[name] = supplied(
        "tHashInput",
        name,
        store.metadata[0].columns,
        LINK_WITH="true",
        LIST=store.name,
        **values,
    )
    return job.components[name]


def _in_turn(job: JobConversion, starts: list[str], leader: str) -> None:
    """Subjobs that were one, which `leader` started: they take its place and its error links."""
    for link in list(job.links):
        if link.target in starts and not link.carries_rows:
            link.target = starts[0]
        elif link.source == leader and link.connector == "SUBJOB_ERROR":
            job.links += (replace(link, source=it) for it in starts if it != leader)
    components = job.components
    job.links += (
        linked(components[a], components[b], "SUBJOB_OK") for a, b in pairwise(starts)
    )
    order = (
        it
        for name in components
        for it in (starts if name == leader else [name] * (name not in starts))
    )
    job.components = {it: components[it] for it in order}
