"""The functions of the flows that one method calls."""

import textwrap
from collections.abc import Callable
from dataclasses import replace

from tjc.emit.polars.flow import PolarsFlow
from tjc.emit.python.flow import PythonFlow
from tjc.emit.scope import Body, Function
from tjc.emit.small_files import start_sharing
from tjc.emit.spark.flow import SparkFlow
from tjc.ir.jobs import Flow, Job, Step
from tjc.planning.plan import FlowPlan
from tjc.planning.small_files import shared_pass

Planner = Callable[[Flow, str, Job], FlowPlan]
_ENGINES = {"python": PythonFlow, "polars": PolarsFlow, "spark": SparkFlow}


class FlowFunctions:
    def __init__(self, method: Body, planner: Planner) -> None:
        self.method, self.scope, self.planner = method, method.scope, planner
        self.names: dict[Step, str] = {}
        self.plans: dict[Step, FlowPlan] = {}
        self.small_files: dict[Step, str] = {}  # The method's local for each.

    def name(self, step: Step) -> str:
        if step not in self.names:
            self.names[step] = self.scope.function_name(f"{step.start}_flow")
            self.method.code.names.taken.add(self.names[step])
        return self.names[step]

    def plan(self, step: Step) -> FlowPlan:
        if step not in self.plans:
            assert isinstance(step.work, Flow)
            plan = self.planner(step.work, step.start, self.scope.job)
            keeps = plan.engine == "python" and step.work in self.scope.repetition.flows
            self.plans[step] = replace(plan, keeps_lookups=keeps)
        return self.plans[step]

    def share_passes(self, loop: Step, step: Step) -> str | None:
        """The loop's `SmallFiles`, if the one step that it repeats can have one."""
        if not isinstance(step.work, Flow):
            return None
        if not (shared := shared_pass(loop, step, self.plan(step))):
            return None
        self.plans[step] = replace(self.plans[step], shared=shared)
        self.small_files[step] = start_sharing(self.method, shared, self.name(step))
        return self.small_files[step]

    def define(self, step: Step, waits_for_passes: bool) -> list[str]:
        """Gives its first arguments."""
        plan, name = self.plan(step), self.name(step)
        body = _ENGINES[plan.engine](self.scope, plan)
        body.write()
        if waits_for_passes:  # The flow's files appear only if every pass succeeds.
            wait = body.code.names.fresh("wait_for_passes")
            body.parameters.append(f"{wait}: Callable[[], object]")
            body.code.line(f"    {wait}()")
        parameters = ", ".join(["run: JobRun", *body.parameters])
        doc = f"The flow that starts at {step.start}."
        self.scope.functions.append(
            Function(name, parameters, doc, textwrap.indent(body.code.finish(), "    "))
        )
        return ["run", self.small_files[step]] if plan.shared else ["run"]
