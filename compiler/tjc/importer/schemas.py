"""Names each schema once, if it is from Studio's repository, repeated, or long."""

from collections import defaultdict

from tjc.importer.naming import identifier
from tjc.importer.parts import Part
from tjc.syntax import nodes, tree
from tjc.syntax.printer import format_expression, format_module
lazy from tjc.importer.job import JobConversion
lazy from tjc.importer.project import ProjectConversion

_FEWEST_REPEATED, _MOST_INLINE = 3, 12


class SharedSchemas:
    def __init__(self, project: ProjectConversion, jobs: list[JobConversion]) -> None:
        uses: dict[str, list[tuple[JobConversion, Part]]] = defaultdict(list)
        for job in jobs:
            for part in job.parts:
                if isinstance(record := part.options.get("schema"), tree.Record):
                    uses[format_expression(record)].append((job, part))
        self.own: dict[JobConversion, list[tree.Node]] = defaultdict(list)
        for places in uses.values():
            record = places[0][1].options["schema"]
            assert isinstance(record, tree.Record)
            size = len(record.entries)
            is_stored = any(it.schema_name for _, it in places)
            if (
                is_stored
                or size > _MOST_INLINE
                or (places[1:] and size >= _FEWEST_REPEATED)
            ):
                self._name(project, record, places)

    def _name(
        self,
        project: ProjectConversion,
        record: tree.Record,
        places: list[tuple[JobConversion, Part]],
    ) -> None:
        wishes = [
            it.schema_name for _, it in places if it.schema_name not in ("", "metadata")
        ]
        wishes += [it.name for _, it in places if it.is_labelled] + [places[0][0].name]
        words = identifier(wishes[0]).split("_")
        title = "".join(
            it.capitalize() if it.isupper() else it[:1].upper() + it[1:] for it in words
        )
        name = project.names.fresh(f"{title}Row")
        item = tree.Schema(nodes.NOWHERE, nodes.name(name), record)
        jobs = dict.fromkeys(job for job, _ in places)
        for job, part in places:
            part.options["schema"] = item.name
            if len(jobs) > 1:
                job.imports.add(f"schemas/{name}.tdsl")
        if len(jobs) > 1:
            project.files[f"schemas/{name}.tdsl"] = format_module([item])
        else:
            self.own[places[0][0]].append(item)

    def name_in(self, job: JobConversion) -> list[tree.Node]:
        """Those that only this job uses, which stand in its file."""
        return self.own[job]
