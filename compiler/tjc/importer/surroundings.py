"""What Java's names mean at one component of a job."""

import re

from tjc.importer.columns import by_name, value_of
from tjc.importer.model import Columns, Component, Link
from tjc.importer.shape import loop_counter, main_input, repeated_by
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

_JOB_VALUES = ("jobName", "contextStr", "pid", "fatherPid", "rootPid")
# Those that hand on each row at once, with its values as they were.
_PASSES_ROWS = re.compile(
    r"tLogRow|tFilterRow|tFilterColumns|tReplicate|tUniqRow|tSampleRow|tSetGlobalVar|tFlowMeter|"
    r"tFlowToIterate|tSleep|tWarn|tMsgBox|tAssert|tFileOutputDelimited|tHashOutput|tBufferOutput"
)
# Locals of Talend's generated code that jobs read, and the variables that equal them.
_GENERATED_LOCALS = {
    "currentFilePath": "CURRENT_FILEPATH",
    "currentFileName": "CURRENT_FILE",
    "currentFileDirectory": "CURRENT_FILEDIRECTORY",
    "NB_FILE": "NB_FILE",
    "current_iteration": "CURRENT_ITERATION",
}


class Place:
    """With `sees_row`, the incoming link and `input_row` are `row`.

    Other links' columns are read from globalMap, where the job then keeps them.
    """

    def __init__(
        self, job: JobConversion, draft: Draft | None = None, sees_row: bool = True
    ) -> None:
        self.job, self.draft, self.sees_row = job, draft, sees_row

    def name(self, name: str) -> Value | None:
        if name == "jobName" and self.job.is_renamed:
            return Value(nodes.node(self.job.process.item.name), "String")
        if name in _JOB_VALUES:
            return Value(nodes.name(name), "String")
        if name == "isChildJob":
            ids = nodes.name("fatherPid"), nodes.name("pid")
            return Value(nodes.compare(ids[0], "!=", ids[1]), "boolean")
        if loop := self._loop_that_declares(name):
            return Value(
                nodes.member(self.job.names[loop.name], "CURRENT_VALUE"), "int"
            )
        if found := re.fullmatch(r"(\w+?)_?(t[A-Z][A-Za-z]+_\d+)", name):
            variable = _GENERATED_LOCALS.get(found[1])
            if variable and found[2] in self.job.components:
                return self.global_value(f"{found[2]}_{variable}", None)
        fixed = {
            "projectName": self.job.project.name,
            "jobVersion": self.job.process.item.version,
        }
        if name in fixed:
            return Value(nodes.node(fixed[name]), "String")
        draft = self.draft
        return self.job.shared.value(name, draft.component.name) if draft else None

    @property
    def reader(self) -> Component | None:
        return self.draft.component if self.draft else None

    def _loop_that_declares(self, name: str) -> Component | None:
        """A while loop's variable is in scope in all that the loop iterates."""
        job, reader = self.job, self.reader
        for loop in (it for it in job.components.values() if it.kind == "tLoop"):
            if not reader or loop_counter(loop)[0] != name:
                continue
            if reader is loop or reader.name in repeated_by(job.links, loop.name):
                return loop
        return None

    def _is_incoming(self, owner: str, name: str) -> bool:
        """Whether that link's column arrives here unchanged."""
        if not self.draft or not self.draft.inputs or not self.sees_row:
            return False
        link: Link | None = self.draft.inputs[0]
        if link and owner in ("input_row", link.name):
            return True
        while link and link.name != owner:
            source = self.job.components[link.source]
            if not _PASSES_ROWS.fullmatch(source.kind) or name not in by_name(
                self.job.columns_of(link)
            ):
                return False
            link = main_input(self.job.links, source.name)
        return bool(link and name in by_name(self.draft.incoming))

    def member(self, owner: str, name: str) -> Value | None:
        draft = self.draft
        if owner == "context":
            return self.job.context.value(name)
        if draft and self._is_incoming(owner, name):
            return row_value("row", draft.incoming, name)
        link = next(
            (it for it in self.job.links if it.name == owner and it.carries_rows), None
        )
        return self.job.state.link_value(link, name, self.reader) if link else None

    def global_value(self, key: str, cast: str | None) -> Value:
        return self.job.state.value(key, cast, self.reader)

    def routines(self, owner: str, name: str) -> list[Routine]:
        return self.job.project.routines.overloads(owner, name)

    def uses(self, routine: Routine) -> None:
        self.job.project.routines.use(routine, self.job)

    def differs(self, note: str) -> None:
        self.job.differs(note)


def row_value(alias: str, columns: Columns, name: str) -> Value:
    if (column := by_name(columns).get(name)) is None:
        raise Untranslatable("a column that its row lacks")
    return value_of(column, nodes.member(alias, name))
