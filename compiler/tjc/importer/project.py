"""Converts one project, and prints its files."""

import os
import sys
from collections.abc import Callable
from pathlib import PurePosixPath

from tjc.components import COMPONENTS
from tjc.importer.assembly import chains_of
from tjc.importer.contexts import (
    ContextFacts,
    Group,
    base_environment,
    context_block,
    declared,
)
from tjc.importer.finding import version_key
from tjc.importer.job import JobConversion
from tjc.importer.model import Process, Project
from tjc.importer.naming import Names
from tjc.importer.passwords import masked_prose
from tjc.importer.routines import Routines
from tjc.importer.schemas import SharedSchemas
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes, tree
from tjc.syntax.nodes import NOWHERE
from tjc.syntax.printer import format_module


class ProjectConversion:
    def __init__(self, source: Project) -> None:
        self.source, self.name = source, source.name or source.folder.name.upper()
        self.names = Names([*sys.stdlib_module_names, *COMPONENTS])
        # Versions share an id and a folder; a copy of the files has only the id.
        self.job_names: dict[tuple[str, PurePosixPath], str] = {}
        for item in (it.item for it in (*source.wanted, *source.processes)):
            if (item.id, item.folder) not in self.job_names:
                self.job_names[item.id, item.folder] = self.names.fresh(item.name)
        self.context_facts = ContextFacts(source.processes)
        self.routines = Routines(self)
        self.groups: dict[str, Group] = {}
        self.files: dict[str, str] = {}  # By their paths in the output.
        self.jobs: dict[Process, JobConversion] = {}
        self.pending: list[JobConversion] = []
        self.begun: dict[JobConversion, bool] = {}
        self.faults: dict[Process, str] = {}

    def job(self, process: Process) -> JobConversion:
        """Its name and context are known at once; the rest when the project is converted."""
        if process not in self.jobs:
            item = process.item
            name = self.job_names[item.id, item.folder]
            is_old = any(
                version_key(it.item) > version_key(item)
                for it in self.versions(item.id)
            )
            folder = PurePosixPath("joblets" * process.is_joblet, item.folder)
            path = folder / f"{name}{f'_{item.version}' * is_old}.tdsl"
            self.jobs[process] = JobConversion(self, process, name, path)
            self.pending.append(self.jobs[process])
        return self.jobs[process]

    def versions(self, key: str) -> list[Process]:
        return [it for it in self.source.processes if it.item.id == key]

    def child(
        self, parent: JobConversion, key: str, version: str = "Latest", name: str = ""
    ) -> JobConversion:
        """The job that a tRunJob names by its id, or else by its name; the parent imports it."""
        found = self.versions(key.rpartition(":")[2]) or [
            it for it in self.source.processes if it.item.name == name
        ]
        found = [it for it in found if version in ("", "Latest", it.item.version)]
        if not found:
            raise Untranslatable("a child job that the project lacks")
        child = self.job(max(found, key=lambda it: version_key(it.item)))
        parent.children.append(child)
        parent.imports.add(str(child.path))
        return child

    def context_group(self, key: str) -> Group | None:
        if key in self.source.groups and key not in self.groups:
            item, environments = self.source.groups[key]
            variables, base = declared(
                environments, self.context_facts
            ), base_environment(environments, "")
            self.groups[key] = Group(
                self.names.fresh(item.name),
                variables,
                tuple(environments),
                base,
                item.description,
            )
        return self.groups.get(key)

    def use_group(self, group: Group) -> str:
        path = f"contexts/{group.name}.tdsl"
        if path not in self.files:
            comments: dict[tree.Node, list[str]] = {}
            block = context_block(
                group.variables.values(), group.environments, group.base, comments
            )
            item = tree.ContextGroup(NOWHERE, nodes.name(group.name), block)
            comments[item] = group.description.splitlines()
            self.files[path] = format_module([item], comments)
        return path

    def convert(self) -> None:
        for process in self.source.wanted:
            self.job(process)
        for job in self.pending:  # Children join the list.
            self.convert_now(job)
        sound = [it for it in self.pending if it.process not in self.faults]
        self.schemas = SharedSchemas(self, sound)
        for job in sound:
            self._guarded(job, self._print)
        for group in filter(
            None,
            map(self.context_group, self.source.groups if self.source.is_whole else ()),
        ):
            self.use_group(group)
        self.files |= self.routines.files()

    def convert_now(self, job: JobConversion) -> bool:
        """Whether it is converted; a joblet that uses itself is not, yet."""
        if job not in self.begun:
            self.begun[job] = False
            self._guarded(job, JobConversion.convert)
            self.begun[job] = job.process not in self.faults
        return self.begun[job]

    def _guarded(
        self, job: JobConversion, step: Callable[[JobConversion], None]
    ) -> None:
        """One job's fault, or ours, never stops the rest."""
        try:
            if job.process.fault:
                raise Untranslatable(job.process.fault)
            step(job)
        except Untranslatable as error:
            self.faults[job.process] = error.cause
        except Exception as error:
            if os.environ.get("TJC_DEBUG"):
                raise
            self.faults[job.process] = (
                f"the importer failed: {type(error).__name__}: {error}"
            )

    def _print(self, job: JobConversion) -> None:
        _place_notes(job)
        own_schemas = self.schemas.name_in(job)
        chains = chains_of(job)
        head = (
            ()
            if job.process.is_joblet
            else (*job.context.statements(), *job.state.declaration())
        )
        statements = (*head, *chains)
        if chains and statements[0] is chains[0]:
            job.comments[chains[0]] = list(filter(None, job.comments[chains[0]]))
        name = nodes.name(job.name)
        item: tree.Node = tree.Job(
            NOWHERE, name, nodes.arguments(**job.settings), statements
        )
        if job.process.is_joblet:
            item = tree.Joblet(NOWHERE, name, nodes.record(()), statements)
        job.comments[item] = [
            it
            for it in (masked_prose(job.process.item.description), *job.remarks)
            if it.strip()
        ]
        paths = sorted(
            os.path.relpath(it, job.path.parent) for it in job.imports - {str(job.path)}
        )
        imports = [tree.Import(NOWHERE, nodes.node(it)) for it in paths]
        self.files[str(job.path)] = format_module(
            [*imports, *own_schemas, item], job.comments
        )


def _place_notes(job: JobConversion) -> None:
    """Each note goes above the component that was nearest to it on the canvas."""
    for (x, y), text in job.process.notes:
        near = min(
            job.drafts.values(),
            key=lambda it: abs(it.component.place[0] - x)
            + abs(it.component.place[1] - y),
            default=None,
        )
        if text.strip():
            (near.parts[0].comments if near else job.remarks).insert(
                0, masked_prose(text.strip())
            )
