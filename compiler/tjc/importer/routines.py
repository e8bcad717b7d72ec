"""Users' routines, as Python files beside the jobs."""

import sys
from collections import Counter, defaultdict

from tjc.analysis.routine_reach import outline, reach
from tjc.analysis.todos import cause_of
from tjc.importer.code.classes import RoutineClass, python_file
from tjc.importer.code.expressions import python_name
from tjc.importer.code.lifting import Lifted
from tjc.importer.code.splitting import classes_in
from tjc.importer.java.support import SUPPORT_PATH, support_file, uses_support
from tjc.importer.naming import Names
from tjc.importer.parts import Todo
from tjc.importer.values import Routine, Surroundings, Value
lazy from tjc.importer.job import JobConversion
lazy from tjc.importer.project import ProjectConversion


class Routines:
    def __init__(self, project: ProjectConversion) -> None:
        self.names = Names(sys.stdlib_module_names)
        files = {
            name: classes_in(name, it)
            for name, (_, it) in project.source.routines.items()
        }
        inner = Counter(name for each in files.values() for name in each)
        # Of inner classes with one name, none is sure to be the one that is meant.
        sources = {
            name: java
            for file, each in files.items()
            for name, java in each.items()
            if name == file or inner[name] == 1
        }
        self.modules = {name: self.names.fresh(name) for name in sources}
        self.classes = {
            name: RoutineClass(self, name, java) for name, java in sources.items()
        }
        self.used: dict[JobConversion, dict[tuple[str, str], None]] = defaultdict(dict)
        self.lifted: dict[JobConversion, tuple[str, dict[str, Lifted]]] = {}
        self.needs_support = False

    def overloads(self, owner: str, name: str) -> list[Routine]:
        outer, _, owner = owner.rpartition(".")
        if outer and outer not in self.classes:
            return []
        return self.classes[owner].overloads(name) if owner in self.classes else []

    def use(self, routine: Routine, job: JobConversion) -> None:
        job.imports.add(f"lib/{routine.module}.py")
        self.used[job][routine.module, routine.function] = None

    def use_support(self, job: JobConversion) -> None:
        job.imports.add(SUPPORT_PATH)
        self.needs_support = True

    def lift(
        self,
        job: JobConversion,
        owner: str,
        java: str,
        around: Surroundings,
        wanted: str | None,
    ) -> Value:
        """An expression as a call of a new routine, which is named for its owner."""
        lifted = Lifted(around, set(self.modules.values()), java, wanted)
        if job not in self.lifted:
            self.lifted[job] = self.names.fresh(f"{job.name}_code"), {}
        module, functions = self.lifted[job]
        same = (
            k
            for k, it in functions.items()
            if it.definition("f") == lifted.definition("f")
        )
        name = next(same, None) or python_name(
            f"{owner}_{len(functions) + 1}", self.modules.values()
        )
        functions[name] = lifted
        job.imports.add(f"lib/{module}.py")
        if uses_support(lifted.definition(name)):
            self.use_support(job)
        return lifted.call(module, name)

    def finish(self, job: JobConversion) -> None:
        """Tell a converted job of all that it reaches through its routines."""
        classes = {it.module: it for it in self.classes.values()}

        def text_of(module: str) -> str | None:
            return classes[module].python if module in classes else None

        for module, names in reach(self.used[job], text_of).items():
            job.imports.add(f"lib/{module}.py")
            found = classes[module]
            for statement in outline(found.python).reached(names):
                job.todos += (
                    Todo(found.java_name, cause_of(it)) for it in statement.todos
                )
                if "java" in statement.mentions:
                    self.use_support(job)
                for name in statement.defines or [""]:
                    job.differences |= found.notes[name]
                for secret in found.secrets_in(statement.node):
                    job.context.password(secret)

    def files(self) -> dict[str, str]:
        """By their paths in the project's output, once every job is converted."""
        for each in self.classes.values():
            each.translate()  # One may read another's fields, which adds to its text.
        found = {f"lib/{it.module}.py": it.python for it in self.classes.values()}
        for job, (module, functions) in self.lifted.items():
            found[f"lib/{module}.py"] = python_file(
                f"The expressions of the job {job.name} that need Python.",
                [it.definition(name) for name, it in functions.items()],
                {name for it in functions.values() for name in it.modules},
            )
        if self.needs_support or any("\nimport java\n" in it for it in found.values()):
            found[SUPPORT_PATH] = support_file()
        return found
