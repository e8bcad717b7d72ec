"""Talend's links as ours."""

from tjc.components import COMPONENTS
from tjc.components.declaration import Input
from tjc.importer.columns import schema_of, unset_value
from tjc.importer.model import Link
from tjc.importer.parts import Edge, Part, Todo
from tjc.importer.shape import (
    ERROR_LINKS,
    flow_of,
    head_of,
    is_lookup,
    reached,
    subjob_start,
)
from tjc.importer.surroundings import Place
from tjc.ir.operators import MAIN
from tjc.syntax import nodes, tree
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

_PORTS = {
    "SUBJOB_OK": "on_subjob_ok",
    "COMPONENT_OK": "on_component_ok",
    "SUBJOB_ERROR": "on_subjob_error",
    "COMPONENT_ERROR": "on_component_error",
}


def convert_links(job: JobConversion) -> None:
    links = _Links(job)
    # Talend fires the triggers of a flow from its source onwards.
    rank = {name: at for at, name in enumerate(job.drafts)}
    triggers = sorted(
        (it for it in job.links if not it.carries_rows), key=lambda it: rank[it.source]
    )
    # Conditions come first, as they may ask for a row to be kept.
    arguments = [links.arguments(it) for it in triggers]
    for link in job.links:
        if link.carries_rows:
            links.rows(link)
    for link, given in zip(triggers, arguments):
        (links.iterate if link.connector == "ITERATE" else links.trigger)(link, given)
    for link in job.process.links:
        if not {link.source, link.target} <= job.process.components.keys():
            cause = "a link to a component that the job lacks"
            original = f"{link.source} -> {link.target}"
            marker = links.part("tTodo", "lost_link", reason=cause, original=original)
            job.todos.append(Todo(marker.name, cause))
    for draft in job.drafts.values():
        assert draft.main
        if draft.settings.is_on("TSTATCATCHER_STATS") and job.has("tStatCatcher"):
            if draft.main.kind in COMPONENTS and draft.main.block is None:
                draft.main.options["stats"] = nodes.node(True)
            else:
                job.differs("tStatCatcher gets no rows about a tMap or a joblet.")


def looping_part(draft: Draft) -> Part | None:
    """The one that has `.iterate`, or might have."""
    return next(
        (
            it
            for it in draft.parts
            if it.kind == "tTodo"
            or (it.kind in COMPONENTS and "iterate" in COMPONENTS[it.kind].controls)
        ),
        None,
    )


def gives_rows(draft: Draft, part: Part) -> bool:
    if not (ours := COMPONENTS.get(part.kind)) or part.block is not None:
        return True
    is_fed = any(it.target is part and it.role == "rows" for it in draft.edges) or (
        draft.inputs and part is draft.parts[0]
    )
    is_said = any(it.part is part for it in draft.outlets.values())
    return MAIN in ours.ports and bool(is_fed or is_said or ours.input is Input.NONE)


def repeats(draft: Draft) -> bool:
    """Whether its Iterate links run any number of times, and not just once."""
    return bool(looping_part(draft)) or gives_rows(draft, draft.parts[-1])


class _Links:
    def __init__(self, job: JobConversion) -> None:
        self.job, self.links = job, job.links

    def part(self, kind: str, name: str, **options: object) -> Part:
        given = {key: nodes.node(it) for key, it in options.items()}
        self.job.parts.append(Part(kind, self.job.fresh(name), given))
        return self.job.parts[-1]

    def then(self, source: Part, port: str | None, target: Part) -> tuple[Part, None]:
        self.job.edges.append(Edge(source, port, target))
        return target, None

    def rows(self, link: Link) -> None:
        job = self.job
        outlet, target = job.outlet(link), job.drafts[link.target]
        source, port = outlet.part, outlet.port
        if not port and not gives_rows(job.drafts[link.source], source):
            row = {it.name: unset_value(it) for it in outlet.columns}
            schema = {"schema": schema_of(outlet.columns)} if row else {}
            empty = self.part(
                "tFixedFlowInput",
                f"{link.name}_row",
                **schema,
                rows=[row or {"once": True}],
            )
            self.once(link.source, source, empty)
            source = empty
        assert target.main
        is_joined = link.is_lookup and target.main.kind != "tTodo"
        last = source, port
        if kept := job.state.kept.get(link):
            values = {f"{link.name}.{it}": nodes.member("row", it) for it in kept}
            last = self.then(
                *last, self.part("tSetGlobalVar", f"keep_{link.name}", values=values)
            )
        if link.settings.is_on("MONITOR_CONNECTION") and job.has("tFlowMeterCatcher"):
            last = self.then(
                *last, self.part("tFlowMeter", f"{link.name}_meter", label=link.name)
            )
        if is_joined:
            job.edges.append(Edge(source, port, target.main, "lookup"))
        else:
            job.edges.append(
                Edge(
                    *last,
                    target.inlets.get(link, target.parts[0]),
                    order=link.order + 1000 * link.is_lookup,
                )
            )

    def once(self, name: str, source: Part, target: Part) -> None:
        """What Talend ran in the same subjob, so that subjob's error links cover it."""
        self.job.edges.append(Edge(source, "on_component_ok", target, "control"))
        start = subjob_start(self.links, name)
        for link in self.links:
            if link.connector == "SUBJOB_ERROR" and link.source == start:
                self.trigger(link, self.arguments(link), target)

    def start(self, link: Link) -> Part:
        return self.job.drafts[head_of(self.links, link.target)].parts[0]

    def arguments(self, link: Link) -> tuple[tree.Argument, ...]:
        source, values = self.job.drafts[link.source], link.settings.values
        around = Place(self.job, source, sees_row=False)
        if link.connector == "RUN_IF":
            return nodes.arguments(
                source.java(values.get("CONDITION", ""), "boolean", around)
            )
        if link.connector in ERROR_LINKS:
            return nodes.arguments(recover=True)
        if link.connector == "ITERATE" and link.settings.is_on("ENABLE_PARALLEL"):
            return nodes.arguments(
                parallel=source.java(values.get("NUMBER_PARALLEL", "2"), "int", around)
            )
        return ()

    def trigger(
        self,
        link: Link,
        arguments: tuple[tree.Argument, ...],
        source: Part | None = None,
    ) -> None:
        job = self.job
        source = source or job.drafts[link.source].main
        assert source
        port = _PORTS.get(link.connector, link.connector.lower())
        is_named = port == "run_if" and link.name != "If"
        job.edges.append(
            Edge(
                source,
                port,
                self.start(link),
                "control",
                arguments,
                comment=link.name * is_named,
            )
        )
        if link.connector in ERROR_LINKS:
            if self.has_sequel(link):
                job.differs(
                    "After an error link has run, the next pass of a loop and the other triggers upstream still run; Talend gave them up."
                )
        elif is_lookup(self.links, link.source):
            job.differs(
                "A lookup's triggers fire after the whole flow; Talend fired them before its main rows."
            )

    def has_sequel(self, handler: Link) -> bool:
        """Whether anything upstream would go on after the failure."""
        job, links = self.job, self.links
        ends = any(
            job.components[it].kind == "tDie" for it in reached(links, [handler.target])
        )
        flow = flow_of(links, handler.source)
        for _ in () if ends else links:
            lead = next(
                (it for it in links if it.target in flow and not it.carries_rows), None
            )
            if not lead:
                break
            flow = flow_of(links, lead.source)
            others = (
                it
                for it in links
                if it.source in flow and it is not lead and not it.carries_rows
            )
            if lead.connector == "ITERATE" or any(
                it.connector not in ERROR_LINKS for it in others
            ):
                return True
        return False

    def iterate(self, link: Link, arguments: tuple[tree.Argument, ...]) -> None:
        job, target = self.job, self.start(link)
        draft = job.drafts[link.source]
        if not repeats(draft):
            self.once(link.source, draft.parts[-1], target)
            return
        if not (loop := looping_part(draft)):
            outlet = draft.outlets.get("FLOW")
            rows = (outlet.part, outlet.port) if outlet else (draft.parts[-1], None)
            loop, _ = self.then(
                *rows, self.part("tFlowToIterate", f"{draft.name}_each")
            )
        if is_lookup(self.links, link.target):
            cause = "a loop that leads into a reloaded lookup"
            job.todos.append(Todo(draft.name, cause))
            marker = self.part(
                "tTodo",
                f"{draft.name}_lookup",
                reason=cause,
                original=f"{link.source} -> {link.target}",
            )
            job.edges.append(Edge(marker, "on_component_ok", target, "control"))
            target = marker
        unions = self.unions(link.target)
        for (
            union
        ) in (
            unions
        ):  # Talend's tUnite begins before all its loops, and ends after them.
            union.options.setdefault("gather", nodes.node(True))
        if arguments and (unions or target.kind == "tIterateToFlow"):
            arguments = ()  # One after another is one of the orders that Talend might take.
        job.edges.append(Edge(loop, "iterate", target, "control", arguments))

    def unions(self, name: str) -> list[Part]:
        drafts = (self.job.drafts[it] for it in flow_of(self.links, name))
        return [it for draft in drafts for it in draft.parts if it.kind == "tUnite"]
