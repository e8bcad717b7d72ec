"""What the parts of one generated function share."""

import re
from dataclasses import dataclass, field

from tjc.emit.code import Code
from tjc.emit.names import Names
from tjc.emit.python.expressions import (
    Locals,
    ModuleNames,
    PythonExpressions,
    assignment,
)
from tjc.emit.quoting import indented_code, quote
from tjc.emit.runtime_types import runtime_schema
from tjc.ir.actions import Action, Assign, FlexCode, Invoke, PythonCode
from tjc.ir.expressions import Expr
from tjc.ir.jobs import Job
from tjc.planning.kept_lookups import Repetition

_RUN_FUNCTIONS = {
    "sequence": "partial(next_in_sequence, run)",
    "restart_sequence": "partial(reset_sequence, run)",
}


@dataclass(frozen=True)
class Function:
    name: str
    parameters: str
    doc: str
    body: str  # Already indented.
    result: str = "None"


@dataclass
class JobScope:
    """One job in a module, and the module-level functions made for it."""

    job: Job
    names: Names
    module: ModuleNames
    repetition: Repetition = field(default_factory=Repetition)
    functions: list[Function] = field(default_factory=list)

    def function_name(self, wish: str) -> str:
        return self.names.fresh(wish, self.job.name)

    def statement(self, component: str) -> str:
        """The source of a component, without what is shown elsewhere."""
        found = self.job.components[component]
        text = found.span.text
        if found.kind == "tMap":
            text = text[: text.index("{")] + "{...}"
        elif found.kind.startswith("tPython"):
            text = text[: text.index("(")] + "(...)"
        # In a joblet, the written name is only the end of the component's.
        return f"{component} = " + re.sub(r"^\w+\s*=\s*", "", text)


class Body:
    """A function in the making."""

    def __init__(self, scope: JobScope, depth: int = 1) -> None:
        self.scope = scope
        self.code = Code(scope.names.taken, depth)
        self.python = PythonExpressions(self.code, scope.module)

    def describe(self, component: str) -> None:
        self.code.comment(self.scope.statement(component))

    def blame(self, component: str, part: str, *values: Expr) -> None:
        """Note what is at work, if these values can raise an error."""
        if any(value.may_raise for value in values):
            self.code.working_on(component, part)

    def invocation(
        self, call: Invoke, fields: Locals | None = None, *leading: str
    ) -> str:
        arguments = [
            *(leading or ["run"]),
            *self.python.keywords(call.arguments, fields),
        ]
        return f"{call.function}({', '.join(arguments)})"

    def act(self, component: str, action: Action, fields: Locals | None = None) -> None:
        code = self.code
        if isinstance(action, Assign):
            for variable, value in action.values:
                self.blame(component, variable.name, value)
                text = self.python.text(value, fields)
                code.line(
                    assignment(
                        variable,
                        f"conceal(run, {text})" if variable.type.secret else text,
                    )
                )
            return
        code.working_on(component)
        if isinstance(action, Invoke):
            code.line(self.invocation(action, fields))
        else:
            code.line(f"run_python({self.code_function(component, action)}, run)")
            self.check_writes(action)

    def check_writes(self, python: PythonCode) -> None:
        for space, columns in (
            ("context", python.context_writes),
            ("globals", python.global_writes),
        ):
            if columns:
                types = self.python.constant(f"{space}_types", runtime_schema(columns))
                self.code.line(f"check_{space}(run, {types})")

    def code_function(
        self,
        component: str,
        python: PythonCode,
        parameters: str = "",
        result: str = "None",
    ) -> str:
        """Make a module-level function of users' code, and give its name."""
        name = self.scope.function_name(f"{component}_code")
        if name in self.code.names.taken:
            return self.code_function(component, python, parameters, result)
        self.code.names.taken.add(name)
        routines = self.scope.module.routines
        bound = [
            *((it, _RUN_FUNCTIONS.get(it, f"run.{it}")) for it in python.job_names),
            *(
                (it, f"ComponentVariables(run, {quote(it)})")
                for it in python.components
            ),
            *(
                (it, f"load_once({routines[it]}, run.routines)")
                for it in dict.fromkeys(r.module for r in python.routines)
            ),
        ]
        # A component may be called `run`, which the others still need.
        lines = [
            f"{key} = {value}"
            for key, value in sorted(bound, key=lambda it: it[0] == "run")
        ]
        body = indented_code("\n".join([*lines, _whole_text(python)]))
        doc = f"The code of {component}."
        self.scope.functions.append(
            Function(name, f"run: JobRun{parameters}", doc, body, result)
        )
        return name


def _whole_text(python: PythonCode) -> str:
    """tPythonFlex's parts become one generator, which is sent each row."""
    if not isinstance(python, FlexCode):
        return python.text
    names = (it if it in python.row_names else "_" for it in ("row", "out"))
    loop, main = "while (yield):", python.text
    if python.row_names:
        loop, main = (
            "while row_and_out := (yield):",
            f"{', '.join(names)} = row_and_out\n{main}",
        )
    return "\n".join(
        filter(None, [python.start, loop, indented_code(main), python.end])
    )
