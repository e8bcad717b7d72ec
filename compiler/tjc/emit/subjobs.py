"""A subjob as a method: its steps, loops, error handlers and triggers."""

import textwrap
from collections.abc import Callable
from contextlib import nullcontext

from tjc.emit.names import Names
from tjc.emit.polars.flow import PolarsFlow
from tjc.emit.python.flow import PythonFlow
from tjc.emit.quoting import quote
from tjc.emit.scope import Body, Function, JobScope
from tjc.ir.actions import Assign, PythonCode
from tjc.ir.expressions import Expr, State
from tjc.ir.jobs import Flow, Fork, Job, Loop, Step, Task, Trigger
from tjc.ir.operators import Iterate
from tjc.planning.plan import FlowPlan

Planner = Callable[[Flow, str, Job], FlowPlan]
_ENGINES = {"python": PythonFlow, "polars": PolarsFlow}


def method_names(job: Job) -> dict[str, str]:
    names = Names()
    return {start: names.fresh(f"{start}Process") for start in job.subjobs}


def _can_fail(value: Expr) -> bool:
    """Any variable can: a parent may unset it, or branches may dispute it."""
    return value.may_raise or any(isinstance(part, State) for part in value.walk())


class SubjobBody(Body):
    def __init__(
        self, scope: JobScope, root: Step, methods: dict[str, str], plan: Planner
    ) -> None:
        super().__init__(scope, depth=2)
        self.root, self.methods, self.planner = root, methods, plan
        self.on_error = self.in_written_order("on_subjob_error")
        self.guard = ""
        self.may_be_a_branch = any(isinstance(it.work, Fork) for it in scope.job.steps)

    def in_written_order(self, *ports: str) -> list[Trigger]:
        found = [trigger for step in self.root.walk() for trigger in step.on(*ports)]
        return sorted(found, key=lambda trigger: trigger.span.start)

    def write(self) -> None:
        code = self.code
        handlers = self.in_written_order("on_subjob_error", "on_component_error")
        if handlers:
            self.guard = code.names.fresh("subjob")
            watchers = dict.fromkeys(quote(trigger.source) for trigger in self.on_error)
            code.line(f"{self.guard} = SubjobGuard({', '.join(['run', *watchers])})")
        self.step(self.root)
        successors = self.in_written_order("on_subjob_ok")
        recovers = successors and any(trigger.recover for trigger in handlers)
        with code.block(f"if not {self.guard}.failed") if recovers else nullcontext():
            for trigger in successors:
                self.fire(trigger)

    def step(self, step: Step, next_iteration: str = "") -> None:
        """`next_iteration` is the statement that skips what else the loop iterates."""
        code = self.code
        handlers = step.on("on_component_error") + self.on_error
        successors = step.on("synchronize") + step.on("on_component_ok", "run_if")
        # A condition that fails is a failure of its component.
        guarded = any(it.condition and _can_fail(it.condition) for it in successors)
        attempt = f"with {self.guard}.attempt({', '.join(map(quote, step.components))})"
        with code.block(attempt) if handlers else nullcontext():
            self.work(step)
            for trigger in successors if guarded else ():
                self.fire(trigger)
        recovers = any(trigger.recover for trigger in handlers)
        if handlers:
            with code.block(f"if {self.guard}.failure"):
                self.handle(step, handlers)
                if recovers and next_iteration:
                    code.line(next_iteration)
        if successors and not guarded:
            falls_through = recovers and not next_iteration
            with code.block("else") if falls_through else nullcontext():
                for trigger in successors:
                    self.fire(trigger)

    def handle(self, step: Step, handlers: list[Trigger]) -> None:
        code, guard = self.code, self.guard
        tests = {
            trigger: f"{guard}.culprit == {quote(trigger.source)}"
            for trigger in handlers
            if trigger.port == "on_component_error" and step.components[1:]
        }
        recovering = [tests.get(trigger) for trigger in handlers if trigger.recover]
        if recovering:
            test = " or ".join(dict.fromkeys(filter(None, recovering)))
            with nullcontext() if None in recovering else code.block(f"if {test}"):
                code.line(f"{guard}.recover()")
        for trigger in handlers:
            with (
                code.block(f"if {tests[trigger]}")
                if trigger in tests
                else nullcontext()
            ):
                self.fire(trigger)
        if None not in recovering:
            code.line(f"{guard}.raise_unless_recovered()")

    def fire(self, trigger: Trigger) -> None:
        code = self.code
        code.comment(f"{trigger.source}{trigger.span.text} -> {trigger.target}")
        if trigger.condition and _can_fail(trigger.condition):
            code.working_on(trigger.source, "run_if")
        with (
            code.block(code.test(self.python.text(trigger.condition)))
            if trigger.condition
            else nullcontext()
        ):
            code.line(f"self.{self.methods[trigger.target]}()")
        code.at = None

    def work(self, step: Step) -> None:
        code, name = self.code, step.start
        if isinstance(step.work, Flow):
            self.flow(step, step.work)
            return
        self.describe(name)
        match step.work:
            case Task(action) if action:
                if isinstance(action, Assign):
                    values = [value for _, value in action.values]
                    if any(map(_can_fail, values)) and not values[0].may_raise:
                        code.working_on(name)
                elif isinstance(action, PythonCode) and self.may_be_a_branch:
                    code.line("run.check_stop()")
                self.act(name, action)
            case Loop(call):
                code.working_on(name)
                with code.block(f"for _ in {self.invocation(call)}"):
                    self.iterate(step, name, "continue")
            case Fork(call):
                code.working_on(name)
                owner = self.scope.module.jobs[self.scope.job.name]
                branches = (
                    f"{owner}.{self.methods[it.target]}"
                    for it in step.on("parallelize")
                )
                code.line(
                    self.invocation(call, None, "self", f"[{', '.join(branches)}]")
                )

    def iterate(self, step: Step, component: str, next_iteration: str) -> None:
        targets = [target for source, target in step.iterated if source == component]
        for target in targets:
            self.step(target, "" if target is targets[-1] else next_iteration)

    def flow(self, step: Step, flow: Flow) -> None:
        code = self.code
        plan = self.planner(flow, step.start, self.scope.job)
        name = self.scope.function_name(f"{step.start}_flow")
        code.names.taken.add(name)
        body = _ENGINES[plan.engine](self.scope, plan)
        body.write()
        parameters = ", ".join(["run: JobRun", *body.parameters])
        doc = f"The flow that starts at {step.start}."
        self.scope.functions.append(
            Function(name, parameters, doc, textwrap.indent(body.code.finish(), "    "))
        )
        arguments = ["run"]
        for operator in plan.operators:
            if isinstance(operator, Iterate):
                arguments.append(code.names.fresh(f"{operator.component}_iteration"))
                with code.block(f"def {arguments[-1]}() -> None"):
                    self.iterate(step, operator.component, "return")
        self.describe(step.start)
        code.working_on(step.start)
        code.line(f"{name}({', '.join(arguments)})")
        code.at = None
