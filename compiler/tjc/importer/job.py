"""Converts one job: each component in the order of its rows, and then the links."""

import re
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from tjc.components import COMPONENTS
from tjc.importer.code.guards import link_guards
from tjc.importer.code.sharing import SharedVariables
from tjc.importer.contexts import JobContext
from tjc.importer.draft import MAIN_CONNECTORS, Draft, Outlet
from tjc.importer.elt import fold_elt
from tjc.importer.job_settings import job_settings, supply_components
from tjc.importer.joblets import TRIGGER_ENDS, joblet_converter
from tjc.importer.links import convert_links
from tjc.importer.merging import merge_adapters
from tjc.importer.model import Columns, Component, Link, Process
from tjc.importer.naming import Names, label_of, name_from
from tjc.importer.originals import original_text
from tjc.importer.parts import Edge, Part, Todo
from tjc.importer.passwords import masked, masked_prose
from tjc.importer.registry import converter_of
from tjc.importer.shape import keep_what_ran
from tjc.importer.staging import stage_loops
from tjc.importer.state import JobState
from tjc.importer.values import Untranslatable
from tjc.syntax import tree
lazy from tjc.importer.project import ProjectConversion

# Options of any component that change no result.
_ALWAYS_IGNORED = (
    "ACTIVATE",
    "INFORMATION",
    "START",
    "STARTABLE",
    "DUMMY",
    "END_OF_FLOW",
    "SHOW_HINT",
    "TSTATCATCHER_STATS",
    "UPDATE_COMPONENTS",
    "END_OF_FLOW",
    "REPOSITORY_ALLOW_AUTO_SWITCH",
)
_SIDE_PORTS = {"REJECT": "reject", "DUPLICATE": "duplicates"}


class JobConversion:
    def __init__(
        self,
        project: ProjectConversion,
        process: Process,
        name: str,
        path: PurePosixPath,
    ) -> None:
        self.project, self.process, self.name, self.path = project, process, name, path
        self.components = {
            k: it
            for k, it in process.components.items()
            if (it.is_active or it.settings.is_on("DUMMY"))
            and it.kind not in TRIGGER_ENDS
        }
        self.links = [
            replace(it)  # Converting may change it.
            for it in process.links
            if it.source in self.components and it.target in self.components
            if it.settings.values.get("ACTIVATE") != "false"
        ]
        self.remarks: list[str] = []  # Comments for the end of the job.
        fold_elt(self)
        keep_what_ran(self)
        stage_loops(self)
        supply_components(self)
        self.taken = Names(
            [*self.components, *COMPONENTS, *project.routines.modules.values()]
        )
        self.names = {key: self._name(it) for key, it in self.components.items()}
        self.context, self.state = JobContext(self), JobState(self)
        self.shared = SharedVariables(self)
        self.drafts: dict[str, Draft] = {}
        self.parts: list[Part] = []  # Those that start by themselves run in this order.
        self.edges: list[Edge] = []
        self.settings: dict[str, tree.Node] = {}
        self.imports: set[str] = set()  # Paths in the project's output.
        self.children: list[JobConversion] = []
        self.comments: dict[tree.Node, list[str]] = {}
        self.todos: list[Todo] = []
        self.differences: dict[str, None] = {}

    def _name(self, component: Component) -> str:
        wish = name_from(label_of(component))
        return (
            self.taken.fresh(wish)
            if wish and wish != component.name
            else component.name
        )

    @property
    def is_renamed(self) -> bool:
        return self.name != self.process.item.name and not self.process.is_joblet

    def fresh(self, wish: str) -> str:
        return self.taken.fresh(wish)

    def differs(self, note: str) -> None:
        self.differences[note] = None

    def has(self, kind: str) -> bool:
        return any(it.kind == kind for it in self.components.values())

    def kinds_of(self, component: Component) -> tuple[str, ...]:
        """What its main part may be."""
        converter = converter_of(component.kind)
        return (*(converter and converter.becomes or (component.kind,)), "tTodo")

    def outlet(self, link: Link) -> Outlet:
        draft = self.drafts[link.source]
        is_main = link.connector in MAIN_CONNECTORS
        for key in (link.output, link.connector, "FLOW" * is_main):
            if key in draft.outlets:
                return draft.outlets[key]
        assert draft.main
        columns = self.declared_columns(link)
        if draft.main.kind == "tTodo":
            return Outlet(
                draft.main,
                None if is_main and link.output == link.source else link.output.lower(),
                columns,
            )
        if is_main:
            return Outlet(
                draft.parts[-1], None, draft.incoming if draft.inputs else columns
            )
        return Outlet(
            draft.main, _SIDE_PORTS.get(link.connector, link.connector.lower()), columns
        )

    def columns_of(self, link: Link) -> Columns:
        """As our port gives them, or as declared if it is yet to be converted."""
        return (
            self.outlet(link).columns
            if link.source in self.drafts
            else self.declared_columns(link)
        )

    def declared_columns(self, link: Link) -> Columns:
        metadata = self.components[link.source].metadata
        named = [
            it
            for it in metadata
            if it.name == link.output and it.connector == link.connector
        ]
        alike = [it for it in metadata if it.connector == link.connector]
        return next((it.columns for it in (*named, *alike, *metadata)), ())

    def convert(self) -> None:
        for name in self._in_order():
            self.drafts[name] = self._converted(self.components[name])
        for name in self.components:
            draft = self.drafts[name]
            self.parts += (*draft.spare, *draft.parts)
            self.edges += draft.edges
        convert_links(self)
        link_guards(self)
        merge_adapters(self)
        job_settings(self)
        self.project.routines.finish(self)
        if self.is_renamed and any(it.kind.endswith("Catcher") for it in self.parts):
            self.differs("A catcher's `job` column has the job's new name.")
        self.todos += (it for draft in self.drafts.values() for it in draft.todos)
        for component in self.process.components.values():
            if component.name not in self.components and not component.is_active:
                self.remarks.append(
                    f"Deactivated in Talend: {component.name} {label_of(component)}".strip()
                )

    def _in_order(self) -> list[str]:
        sorter: TopologicalSorter[str] = TopologicalSorter(
            dict.fromkeys(self.components, ())
        )
        for link in self.links:
            sorter.add(link.target, link.source)
        try:
            return list(sorter.static_order())
        except CycleError:
            raise Untranslatable("links that form a cycle") from None

    def _converted(self, component: Component) -> Draft:
        draft, kind = Draft(self, component), component.kind
        converter = joblet_converter(self, kind) or converter_of(kind)
        try:
            if not component.is_active:
                draft.add("tReplicate").comments.append(
                    f"Deactivated in Talend: {component.kind}"
                )
            elif not converter:
                raise Untranslatable(f"the component {component.kind}")
            else:
                converter.convert(draft)
                for option in draft.unread_options(
                    (*_ALWAYS_IGNORED, *converter.ignores)
                ):
                    raise Untranslatable(f"the option {option} of {component.kind}")
        except (Untranslatable, LookupError) as error:
            # Converters index tables, choices and links as Studio stores them.
            cause = (
                error.cause
                if isinstance(error, Untranslatable)
                else f"a {kind} with a missing or unknown setting"
            )
            draft = Draft(self, component)
            draft.add(
                "tTodo",
                reason=cause,
                original=masked(original_text(component)),
            )
            draft.todos.append(Todo(draft.name, cause))
        self._finish(draft)
        return draft

    def _finish(self, draft: Draft) -> None:
        component, values = draft.component, draft.settings.values
        if not draft.parts:  # It does nothing here, but its links still lead on.
            (
                draft.add("tReplicate")
                if draft.inputs
                else draft.add("tPython", code="pass")
            )
        draft.main = draft.main or next(
            (it for it in draft.parts if it.name == draft.name), draft.parts[0]
        )
        if all(it.name != draft.name for it in (*draft.parts, *draft.spare)):
            draft.main.name = draft.name
        self.state.count_if_read(draft)
        draft.main.is_labelled |= draft.name != component.name
        label = label_of(component)
        said = [
            self.process.titles.get(component.name, ""),
            "" if name_from(label) else label,
            values.get("COMMENT", ""),
        ]
        draft.parts[0].comments[:0] = [
            masked_prose(it.strip()) for it in said if it.strip()
        ]
        stored = values.get("SCHEMA:REPOSITORY_SCHEMA_TYPE", "") * (
            values.get("SCHEMA:SCHEMA_TYPE") == "REPOSITORY"
        )
        draft.main.schema_name = (
            re.sub(r"^\S+ - ", "", stored) if " - " in stored else ""
        )
