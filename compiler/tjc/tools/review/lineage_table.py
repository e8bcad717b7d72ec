"""Lineage in words: the rows that a job's page shows for each output."""

from collections.abc import Iterator
from dataclasses import dataclass

from tjc.ir.jobs import Job
from tjc.ir.operators import Let
from tjc.syntax import tree
from tjc.tools.review.lineage import Lineage
from tjc.tools.review.project import Project, one_line, walk
from tjc.tools.review.trails import Origin, Passage, Trail

_PLACES = ("file", "table", "query", "directory")


@dataclass(frozen=True)
class Mention:
    job: Job
    component: str
    code: str
    note: str = ""
    is_hidden: bool = False


@dataclass(frozen=True)
class ColumnRow:
    name: str
    type: str
    origins: list[Mention]
    path: list[Mention]
    formulas: list[str]


@dataclass(frozen=True)
class OutputTable:
    component: str
    place: str
    columns: list[ColumnRow]


class LineageTables:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.known: dict[Job, Lineage] = {}
        self.formulas: dict[Passage, str] = {}

    def of(self, job: Job) -> Iterator[OutputTable]:
        lineage = self.known.get(job) or Lineage(job, self.known)
        written = list(job.components)
        for component, columns in sorted(
            lineage.outputs(), key=lambda it: written.index(it[0])
        ):
            rows = [self.row(it.name, str(it.type), trail) for it, trail in columns]
            yield OutputTable(component, self.place(job, component), rows)

    def row(self, name: str, kind: str, trail: Trail) -> ColumnRow:
        path = (Mention(it.job, it.component, it.component) for it in trail.passages)
        for it in trail.passages:
            if it not in self.formulas:
                self.formulas[it] = self.formula(it)
        formulas = filter(None, (self.formulas[it] for it in trail.passages))
        origins = list(map(self.origin, trail.origins))
        return ColumnRow(
            name,
            kind,
            origins,
            list(dict.fromkeys(path)),
            list(dict.fromkeys(formulas)),
        )

    def place(self, job: Job, component: str) -> str:
        given = {name: self.project.option(job, component, name) for name in _PLACES}
        text = next((f"{name}={one_line(it)}" for name, it in given.items() if it), "")
        return text if len(text) <= 80 else f"{text[:79]}…"

    def origin(self, origin: Origin) -> Mention:
        job, component, text = origin.job, origin.component, origin.text
        match origin.kind:
            case "context":
                return Mention(job, "", f"context.{text}")
            case "column":
                place = self.place(job, component)
                return Mention(job, component, f"{component}.{text}", place)
            case "variable":
                return Mention(
                    job, component, ".".join(filter(None, [component, text]))
                )
        return Mention(job, component, component, text, origin.kind == "python")

    def formula(self, passage: Passage) -> str:
        """As it is written, if it is: some components compute by their options."""
        computes, output = passage.computes, passage.output
        is_let = isinstance(computes, Let)
        span = computes.span if isinstance(computes, Let) else output and output.span
        if not computes or (is_let and not span):
            return ""
        name = computes.name if isinstance(computes, Let) else computes
        written = self.project.written_at(
            passage.job.components[passage.component].span
        )
        for node in walk(written):
            if (
                isinstance(node, tree.Entry)
                and node.name.text == name
                and node.value
                and node.value.span.start > node.span.start  # Not just `row.x`.
                and (not span or span.start <= node.span.start < span.end)
            ):
                return f"{'let ' * is_let}{name} = {one_line(node.value)}"
        return ""
