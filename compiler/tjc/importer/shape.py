"""Talend's graph: what of it ever ran, and what follows what."""

import re
from collections.abc import Iterable
from dataclasses import replace

from tjc.components import COMPONENTS
from tjc.components.declaration import Input
from tjc.importer.model import Columns, Component, Link, Metadata, Settings
from tjc.importer.naming import label_of
lazy from tjc.importer.job import JobConversion

ERROR_LINKS = ("SUBJOB_ERROR", "COMPONENT_ERROR")
_STYLES = {"FLOW": 0, "SUBJOB_OK": 1, "COMPONENT_OK": 3, "RUN_IF": 6}
# With no rows these do nothing, whatever they may become here.
_NEED_ROWS = re.compile(r"tJavaRow|tMap|tXMLMap|tLogRow|tFileOutput\w+|tExtract\w+")
_NEED_LINKS = re.compile(
    r"tPrejob|tPostjob|tFileInput\w+|tFixedFlowInput|tRowGenerator|t\w+Catcher"
)


def reached(
    links: list[Link], starts: Iterable[str], triggers: bool = True
) -> set[str]:
    """The whole flows of these components and, with `triggers`, all that they start."""
    found = set(starts)
    size = 0
    while size < len(found):
        size = len(found)
        for link in links:
            if link.source in found and (triggers or link.carries_rows):
                found.add(link.target)
            elif link.target in found and link.carries_rows:
                found.add(link.source)
    return found


def flow_of(links: list[Link], name: str) -> set[str]:
    return reached(links, [name], triggers=False)


def repeated_by(links: list[Link], name: str) -> set[str]:
    passes = (it for it in links if it.source == name and it.connector == "ITERATE")
    return reached(links, (it.target for it in passes))


def main_input(links: list[Link], name: str) -> Link | None:
    fed = (it for it in links if it.target == name and it.carries_rows)
    return min(
        (it for it in fed if not it.is_lookup), key=lambda it: it.order, default=None
    )


def head_of(links: list[Link], name: str) -> str:
    """The component whose rows are the first to come here."""
    for _ in links:
        if not (link := main_input(links, name)):
            break
        name = link.source
    return name


def subjob_start(links: list[Link], name: str) -> str:
    for _ in links:
        name = head_of(links, name)
        loops = (it for it in links if it.target == name and it.connector == "ITERATE")
        if not (loop := next(loops, None)):
            break
        name = loop.source
    return name


def is_lookup(links: list[Link], name: str) -> bool:
    """Whether its rows end as a lookup."""
    pending = [name]
    for each in pending:
        for link in (it for it in links if it.source == each and it.carries_rows):
            if link.is_lookup:
                return True
            pending += [link.target] * (link.target not in pending)
    return False


def loop_counter(loop: Component) -> tuple[str, str]:
    """The whole number that a while loop declares, and the Java of its first value."""
    declaration = loop.settings.values.get("DECLARATION", "")
    found = re.fullmatch(
        r"\s*(?:int|long|Integer|Long)\s+(\w+)\s*=([^,;]+);?\s*", declaration
    )
    is_while = loop.kind == "tLoop" and loop.settings.is_on("WHILELOOP")
    return (found[1], found[2]) if found and is_while else ("", "")


def supplied(kind: str, name: str, columns: Columns = (), **values: str) -> Component:
    """A component that Studio didn't show, and that Talend's generator supplied."""
    return Component(
        kind,
        name,
        Settings(values),
        [Metadata("FLOW", name, columns)],
        None,
        (-9999, -9999),
    )


def linked(
    source: Component, target: Component, connector: str = "FLOW", **values: str
) -> Link:
    name = "If" if connector == "RUN_IF" else f"{source.name}_rows"
    return Link(
        connector,
        name,
        source.name,
        target.name,
        source.name,
        _STYLES[connector],
        0,
        Settings(values),
    )


def keep_what_ran(job: JobConversion) -> None:
    """Take out what never ran, and give no rows to what ran without any."""
    while idle := next(
        filter(None, (_idle(job, it) for it in job.components.values())), None
    ):
        for component in (it for it in job.components.values() if it.name in idle):
            if component.kind not in ("tPrejob", "tPostjob") and component.is_active:
                said = f"{component.name} {label_of(component)}".strip()
                job.remarks.append(f"Never ran in Talend, for want of a link: {said}")
        job.components = {k: it for k, it in job.components.items() if k not in idle}
        job.links = [it for it in job.links if not idle & {it.source, it.target}]
    while bare := next((it for it in job.links if _only_starts(job, it)), None):
        job.links[job.links.index(bare)] = replace(bare, connector="ITERATE", style=7)
    components = {}
    for name, component in job.components.items():
        if _lacks_rows(job, component):
            columns = next((it.columns for it in component.metadata), ())
            source = components[f"{name}_input"] = supplied(
                "NoRows", f"{name}_input", columns
            )
            job.links = [
                (
                    replace(it, target=source.name)
                    if it.target == name and not it.carries_rows
                    else it
                )
                for it in job.links
            ]
            job.links.append(linked(source, component))
        components[name] = component
    job.components = components


def _only_starts(job: JobConversion, link: Link) -> bool:
    """Whether a link's one row has no columns, and its target needs none."""
    source, target = job.components[link.source], job.components[link.target]
    if (
        link.style
        or any(it.columns for it in source.metadata)
        or main_input(job.links, source.name)
    ):
        return False
    runs_once = source.kind == "tJava" or _all_take(job, source, Input.OPTIONAL)
    return runs_once and not _needs_rows(job, target)


def _all_take(job: JobConversion, component: Component, rows: Input) -> bool:
    ours = (COMPONENTS.get(it) for it in job.kinds_of(component)[:-1])
    return all(it and it.input is rows for it in ours)


def _lacks_rows(job: JobConversion, component: Component) -> bool:
    return _needs_rows(job, component) and not main_input(job.links, component.name)


def _needs_rows(job: JobConversion, component: Component) -> bool:
    return (
        not component.is_active
        or bool(_NEED_ROWS.fullmatch(component.kind))
        or _all_take(job, component, Input.REQUIRED)
    )


def _idle(job: JobConversion, component: Component) -> set[str]:
    """It and its flow, if they did nothing."""
    name, kind, links = component.name, component.kind, job.links
    is_used = any(
        it.source == name or (it.target == name and it.carries_rows) for it in links
    )
    if (
        _NEED_LINKS.fullmatch(kind)
        and not is_used
        and f'"{name}_' not in job.process.java
    ):
        return {name}
    # A table's writer can start a subjob, and still creates or empties its table.
    if "TABLE_ACTION" in component.settings.values or not _lacks_rows(job, component):
        return set()
    flow = flow_of(links, name)
    has_triggers = any(
        not it.carries_rows and flow & {it.source, it.target} for it in links
    )
    heads = {head_of(links, it) for it in flow if not is_lookup(links, it)}
    is_unfed = all(_lacks_rows(job, job.components[it]) for it in heads)
    return flow if is_unfed and not has_triggers else set()
