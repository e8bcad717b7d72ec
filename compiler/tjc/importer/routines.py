"""Users' routines, as Python files beside the jobs."""

from typing import TYPE_CHECKING

from tjc.importer.values import Routine

if TYPE_CHECKING:
    from tjc.importer.job import JobConversion
    from tjc.importer.project import ProjectConversion


class Routines:
    def __init__(self, project: "ProjectConversion") -> None:
        self.project = project

    def overloads(self, owner: str, name: str) -> list[Routine]:
        return []

    def use(self, routine: Routine, job: "JobConversion") -> None:
        job.imports.add(f"lib/{routine.module}.py")

    def files(self) -> dict[str, str]:
        """By their paths in the project's output, once every job is converted."""
        return {}
