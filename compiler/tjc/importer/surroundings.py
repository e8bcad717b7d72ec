"""What Java's names mean at one component of a job."""

from typing import TYPE_CHECKING

from tjc.importer.columns import by_name, value_of
from tjc.importer.model import Columns
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes

if TYPE_CHECKING:
    from tjc.importer.draft import Draft
    from tjc.importer.job import JobConversion

_JOB_VALUES = ("jobName", "contextStr", "pid", "fatherPid", "rootPid")


class Place:
    """With `sees_row`, the incoming link and `input_row` are `row`.

    Other links' columns are read from globalMap, where the job then keeps them.
    """

    def __init__(
        self, job: "JobConversion", draft: "Draft | None" = None, sees_row: bool = True
    ) -> None:
        self.job, self.draft, self.sees_row = job, draft, sees_row

    def name(self, name: str) -> Value | None:
        if name in _JOB_VALUES:
            return Value(nodes.name(name), "String")
        fixed = {
            "projectName": self.job.project.name,
            "jobVersion": self.job.process.item.version,
        }
        if name in fixed:
            return Value(nodes.node(fixed[name]), "String")
        draft = self.draft
        return self.job.shared.value(name, draft.component.name) if draft else None

    def member(self, owner: str, name: str) -> Value | None:
        draft = self.draft
        if owner == "context":
            return self.job.context.value(name)
        if (
            draft
            and draft.inputs
            and self.sees_row
            and owner in ("input_row", draft.inputs[0].name)
        ):
            return row_value("row", draft.incoming, name)
        link = next(
            (it for it in self.job.links if it.name == owner and it.carries_rows), None
        )
        return self.job.state.link_value(link, name) if link else None

    def global_value(self, key: str, cast: str | None) -> Value:
        return self.job.state.value(key, cast)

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
