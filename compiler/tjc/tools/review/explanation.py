"""Why each flow runs on its engine, and where a child's context comes from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tjc.diagnostics import Report
from tjc.emit.quoting import printable
from tjc.ir.actions import Assign, PythonCode
from tjc.ir.expressions import ContextVariable, Literal
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Flow, Job
from tjc.planning.cores import gains_by_parsing_ahead, has_results, split_obstacle
from tjc.planning.plan import FlowPlan
from tjc.planning.planner import engine_obstacle, plan_flow
from tjc.planning.spark import driver_reason
from tjc.syntax import tree
from tjc.tools.review.calls import JobCall, acts, job_calls
from tjc.tools.review.project import Project, one_line


@dataclass(frozen=True)
class EngineChoice:
    flow: str
    engine: str
    reason: str
    cores: str  # Whether the Python engine may split it, or what Spark cannot.


@dataclass(frozen=True)
class ChildContext:
    component: str
    child: Job
    environment: str
    sources: dict[str, list[str]]  # By variable; the first that applies wins.
    loaded: list[str]  # What may then set any of them.


def engine_choices(project: Project, job: Job) -> Iterator[EngineChoice]:
    asked = job.engine or project.engine
    if job.engine:
        origin = f'the job says engine="{asked}"'
    else:
        origin = "the default" if asked == "python" else f"--engine {asked}"
    for step in job.steps:
        if not isinstance(step.work, Flow):
            continue
        plan = plan_flow(step.work, step.start, job, project.engine, Report())
        engine = plan.engine
        reason = origin + "; Polars could run it" * (engine == "python")
        if obstacle := engine_obstacle(
            "polars" if asked == "python" else asked, step.work, job
        ):
            joint = "; Polars could not run it:" if engine == asked else ", but"
            reason = f"{origin}{joint} `{obstacle[0]}` {obstacle[1]}"
        yield EngineChoice(step.start, engine, printable(reason), _cores(plan))


def _cores(plan: FlowPlan) -> str:
    if plan.engine == "spark":
        names = dict.fromkeys(
            f"`{it.component}`" for it in plan.operators if driver_reason(it)
        )
        return f"through the driver: {', '.join(names)}" if names else ""
    if plan.engine != "python":
        return ""
    loops = (*plan.pulled.values(), *plan.loops)
    obstacles = {it: split_obstacle(it, plan) for it in loops}
    if split := [
        it.component for it in loops if not obstacles[it] and has_results(it, plan)
    ]:
        return f"several cores, for a large file in `{'` or `'.join(split)}`"
    # A lookup's loop comes before the one that uses it.
    sources = [why for it, why in obstacles.items() if why and not it.inputs]
    is_helped = any(gains_by_parsing_ahead(it, plan) for it in loops)
    verdict = "one core, but for parsing" if is_helped else "one core"
    return verdict + "".join(f": `{name}` {why}" for name, why in sources[-1:])


def child_contexts(project: Project, job: Job) -> Iterator[ChildContext]:
    for call in job_calls(job):
        for child in call.children:
            yield _Handover(project, job, call, child).explained()


class _Handover:
    def __init__(self, project: Project, job: Job, call: JobCall, child: Job) -> None:
        self.project, self.job, self.call, self.child = project, job, call, child
        self.values = project.context_values(child)
        pin = call.options.get("context")
        self.pinned = str(pin.value) if isinstance(pin, Literal) and pin.value else None
        params = project.option(job, call.component, "params")
        self.params = {
            it.name.text: one_line(it.value)
            for it in (params.entries if isinstance(params, tree.Record) else ())
            if isinstance(it, tree.Entry) and it.value
        }
        given = project.syntax(child).settings
        files = (it for it in given if it.name and it.name.text == "context_file")
        self.file = next((one_line(it.value) for it in files), None)

    def written(self, option: str) -> str:
        node = self.project.option(self.job, self.call.component, option)
        return one_line(node) if node else ""

    def explained(self) -> ChildContext:
        later = self.assigned_later()
        sources = {}
        for name in self.child.context.variables:
            first, *rest = self.at_start(name)
            sources[name] = [first, *(f"else {it}" for it in rest), *later[name]]
        loaded = [
            name
            for name, it in self.child.components.items()
            if it.kind == "tContextLoad"
        ]
        environment = f"the environment of {self.job.name}"
        if self.pinned:
            environment = f"the environment {printable(self.pinned)} (pinned)"
        elif self.written("context"):
            environment = f"the environment that {self.written('context')} names"
        return ChildContext(
            self.call.component, self.child, environment, sources, loaded
        )

    def at_start(self, name: str) -> Iterator[str]:
        """From the strongest source down to the first that is sure to give a value."""
        if name in self.params:
            yield f"params: {self.params[name]}"
            return
        ours = self.job.context.variables.get(name)
        if ours and self.call.transmits is not False:
            has_value = ours.type.optional or (
                DEFAULT_ENVIRONMENT in ours.values
                and not any(it.type.optional for it in ours.values.values())
            )
            tests = [] if self.call.transmits else [self.written("transmit_context")]
            tests += [] if has_value else ["it has a value there"]
            condition = f", if {' and '.join(tests)}" if tests else ""
            yield f"transmitted from {self.job.name}{condition}"
            if not tests:
                return
        if self.file:
            yield f"the context file {self.file}, if it has this name"
        for environment in self.child.context.environments[1:]:
            value, shown = self.values.get((name, environment)), printable(environment)
            if value and environment == self.pinned:
                yield f"environment {shown}: {value}"
                return
            if value and not self.pinned:
                yield f"environment, if it is {shown}: {value}"
        if default := self.values.get((name, DEFAULT_ENVIRONMENT)):
            yield f"default: {default}"
        elif self.child.context.variables[name].type.optional:
            yield "default: None"
        else:
            yield "no value: reading it fails the job"

    def assigned_later(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for act in acts(self.child):
            component = printable(act.component)
            if isinstance(act.action, Assign):
                for variable, _ in act.action.values:
                    if isinstance(variable, ContextVariable):
                        found[variable.name].append(f"later set by {component}")
            elif isinstance(act.action, PythonCode):
                for column in act.action.context_writes:
                    found[column.name].append(
                        f"later, Python in {component} may set it"
                    )
        return found


def explanation(project: Project, job: Job) -> str:
    lines = [f"job {job.name} ({job.span.file.shown_path}:{job.span.line})"]
    choices = list(engine_choices(project, job))
    lines += ["", "  Flows" if choices else "  It has no flow of rows."]
    for_flows = {
        it.flow: [f"{it.engine}  {it.reason}", *filter(None, [it.cores])]
        for it in choices
    }
    lines += _aligned(for_flows)
    for it in child_contexts(project, job):
        lines += ["", f"  {it.component} calls {it.child.name} in {it.environment}"]
        lines += _aligned(it.sources) or ["    It has no context variable."]
        lines += [f"    Any may be loaded later, by {name}." for name in it.loaded]
    return "\n".join(map(printable, lines))


def _aligned(rows: dict[str, list[str]]) -> list[str]:
    width = max(map(len, rows), default=0)
    return [
        f"    {'' if at else name:{width}}  {line}"
        for name, lines in rows.items()
        for at, line in enumerate(lines)
    ]
