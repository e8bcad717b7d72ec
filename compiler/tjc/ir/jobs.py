"""Jobs, their subjobs, and the triggers between them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tjc.ir.actions import Action, Invoke
from tjc.ir.expressions import Expr
from tjc.ir.operators import Each, Generate, Operator, Port, Script
from tjc.ir.types import Schema, Type
from tjc.source import SourceFile, Span

DEFAULT_ENVIRONMENT = "Default"


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    values: Mapping[str, Expr]  # By environment.
    span: Span


@dataclass(frozen=True)
class Context:
    variables: Mapping[str, Variable]
    environments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Flow:
    operators: tuple[Operator, ...]  # Each after those that feed it.
    # The globalMap keys that count a port's rows.
    counters: tuple[tuple[str, Port], ...]


@dataclass(frozen=True)
class Task:
    action: Action | None


@dataclass(frozen=True)
class Loop:
    call: Invoke
    # In a resumable job: given its passes, this gives them as the first run had them.
    replay: Invoke | None = None


@dataclass(frozen=True)
class Fork:
    options: Invoke


Work = Flow | Task | Loop | Fork


@dataclass(frozen=True)
class Trigger:
    source: str
    port: str
    target: str  # The start of a subjob.
    span: Span
    condition: Expr | None = None
    recover: bool = False
    parallel: Expr | None = None  # Of an iterate link: how many passes at once.


@dataclass(frozen=True, eq=False)
class Step:
    """A flow or a lone component, with the steps that it iterates."""

    start: str
    components: tuple[str, ...]
    work: Work
    iterated: tuple[tuple[str, Step], ...]  # With the component that iterates each.
    triggers: tuple[Trigger, ...]  # All that leave its components, in written order.

    # By name, its start's `retries`, `retry_wait` and `timeout`.
    limits: Mapping[str, Expr] = field(default_factory=dict)
    timed: tuple[str, ...] = ()  # The components that report to tStatCatcher.
    reports: tuple[Invoke, ...] = ()  # Made when its flow has succeeded.
    # What each pass of its loop does in its place, if it runs only after that loop.
    collects: Invoke | None = None

    def walk(self) -> Iterator[Step]:
        yield self
        for _, step in self.iterated:
            yield from step.walk()

    def on(self, *ports: str) -> list[Trigger]:
        return [trigger for trigger in self.triggers if trigger.port in ports]

    @property
    def actions(self) -> list[Action]:
        match self.work:
            case Flow(operators):
                codes: list[Action] = [
                    o.code for o in operators if isinstance(o, Script | Generate)
                ]
                return codes + [o.action for o in operators if isinstance(o, Each)]
            case Task(action):
                return [action] if action else []
            case Loop(call) | Fork(call):
                return [call]

    @property
    def expressions(self) -> Iterator[Expr]:
        parts = self.work.operators if isinstance(self.work, Flow) else self.actions
        for part in parts:
            yield from part.expressions
        for trigger in self.triggers:
            yield from filter(None, (trigger.condition, trigger.parallel))
        for call in filter(None, (*self.reports, self.collects)):
            yield from call.expressions
        yield from self.limits.values()


@dataclass(frozen=True)
class Component:
    name: str
    kind: str
    span: Span
    ends_job: bool = False


@dataclass(frozen=True)
class Link:
    source: str
    port: str
    target: str
    is_lookup: bool


@dataclass(frozen=True)
class RoutineFile:
    name: str
    file: SourceFile
    packages: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # Of its module: an older version's has the version in it.
    span: Span
    engine: str | None
    default_environment: str
    context: Context
    components: Mapping[str, Component]
    links: tuple[Link, ...]
    subjobs: Mapping[str, Step]  # By their starts.
    roots: tuple[str, ...]  # Those of tPrejob first.
    postjobs: tuple[str, ...]
    buffer: Schema | None
    children: tuple[Job, ...]
    routine_files: Mapping[str, RoutineFile]
    called: str  # Its `jobName`.
    settings: Mapping[str, object]
    catchers: Mapping[str, tuple[str, ...]]  # Their subjobs, by the kind of event.
    checks: tuple[Expr, ...]  # Evaluated before any work, so that a fault shows early.
    packages: frozenset[str]  # What it may import, though its code does not name it.
    opens_transactions: bool

    @property
    def steps(self) -> list[Step]:
        return [step for subjob in self.subjobs.values() for step in subjob.walk()]

    @property
    def expressions(self) -> Iterator[Expr]:
        """Every expression in the job, and every part of each."""
        variables = self.context.variables.values()
        roots = [value for variable in variables for value in variable.values.values()]
        roots += [it for it in self.settings.values() if isinstance(it, Expr)]
        for root in roots + [root for step in self.steps for root in step.expressions]:
            yield from root.walk()

    @property
    def family(self) -> list[Job]:
        """This job, then every job that it reaches."""
        found = [self]
        for job in found:
            found += [child for child in job.children if child not in found]
        return found
