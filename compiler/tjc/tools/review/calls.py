"""A job's calls of other jobs, and what else it does that sets variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tjc.ir import expressions as ir
from tjc.ir.actions import Action, Invoke
from tjc.ir.jobs import Flow, Job
from tjc.ir.operators import Each, Generate, Operator, Produce, Script


@dataclass(frozen=True)
class Act:
    component: str
    action: Action
    operator: Operator | None = None  # If it is part of a flow.


@dataclass(frozen=True)
class JobCall:
    component: str
    children: tuple[Job, ...]
    options: Mapping[str, ir.Expr]
    operator: Operator | None

    @property
    def params(self) -> dict[str, ir.Expr]:
        given = self.options.get("params")
        return (
            dict(zip(given.keys, given.parts)) if isinstance(given, ir.Mapping) else {}
        )

    @property
    def transmits(self) -> bool | None:
        """None if that is decided while the job runs."""
        given = self.options.get("transmit_context")
        if isinstance(given, ir.Literal):
            return bool(given.value)
        return False if given is None else None


def acts(job: Job) -> Iterator[Act]:
    for step in job.steps:
        if not isinstance(step.work, Flow):
            yield from (Act(step.start, action) for action in step.actions)
            continue
        for it in step.work.operators:
            if isinstance(it, Each):
                yield Act(it.component, it.action, it)
            elif isinstance(it, Produce):
                yield Act(it.component, it.call, it)
            elif isinstance(it, Script | Generate):
                yield Act(it.component, it.code, it)


def job_calls(job: Job) -> list[JobCall]:
    children = {child.name: child for child in job.children}
    calls = []
    for act in acts(job):
        options = dict(act.action.arguments) if isinstance(act.action, Invoke) else {}
        if chosen := options.get("job_class"):
            classes = (it for it in chosen.walk() if isinstance(it, ir.JobClass))
            called = tuple(children[it.name] for it in classes)
            calls.append(JobCall(act.component, called, options, act.operator))
    return sorted(calls, key=lambda it: job.components[it.component].span.order)
