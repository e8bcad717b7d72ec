"""A subjob as a method: its steps, loops, error handlers and triggers."""

from contextlib import ExitStack, nullcontext

from tjc.emit.flow_functions import FlowFunctions, Planner
from tjc.emit.names import Names
from tjc.emit.quoting import quote
from tjc.emit.scope import Body, JobScope
from tjc.ir.actions import Arguments, Assign, Invoke, PythonCode
from tjc.ir.expressions import Expr, State
from tjc.ir.jobs import Flow, Fork, Loop, Step, Task, Trigger
from tjc.ir.operators import Gathered, Iterate

Pools = dict[str, str]  # The local that runs each parallel target's passes.


class JobMethods:
    """The methods of a job's class."""

    def __init__(self, scope: JobScope, planner: Planner, resumable: bool) -> None:
        job = scope.job
        self.planner, self.resumable, self.fresh = planner, resumable, Names()
        self.names = {it: self.fresh.fresh(f"{it}Process") for it in job.subjobs}
        forks = [it.work for it in job.steps if isinstance(it.work, Fork)]
        self.may_leave_branches = any(
            "wait" in dict(it.options.arguments) for it in forks
        )
        has_passes = any(link.parallel for it in job.steps for link in it.on("iterate"))
        self.forks = bool(forks or has_passes or job.settings.get("parallel"))
        self.uses_spark = False
        self.bodies: dict[str, str] = {}
        self.passes: dict[str, str] = {}
        for start, subjob in job.subjobs.items():
            body = SubjobBody(scope, subjob, self)
            body.write()
            self.bodies[self.names[start]] = body.code.finish(owner="self")


def _can_fail(value: Expr) -> bool:
    """Any variable can: a parent may unset it, or branches may dispute it."""
    return value.may_raise or any(isinstance(part, State) for part in value.walk())


def _gathered_keys(step: Step) -> list[str]:
    """Where a loop's passes leave rows for it, if it runs only after that loop."""
    operators = step.work.operators if isinstance(step.work, Flow) else ()
    return [it.id for it in operators if isinstance(it, Gathered)]


class SubjobBody(Body):
    def __init__(self, scope: JobScope, root: Step, owner: JobMethods) -> None:
        super().__init__(scope, depth=2)
        self.root, self.owner, self.methods = root, owner, owner.names
        self.on_error = self.in_written_order("on_subjob_error")
        self.handlers = self.in_written_order("on_subjob_error", "on_component_error")
        self.guard = ""
        self.flows = FlowFunctions(self, owner.planner)
        self.retries: Arguments = ()  # Those of the loops around the step at hand.

    def in_written_order(self, *ports: str) -> list[Trigger]:
        found = [trigger for step in self.root.walk() for trigger in step.on(*ports)]
        return sorted(found, key=lambda trigger: trigger.span.order)

    def write(self) -> None:
        code = self.code
        self.make_guard()
        with code.block(f"with run.subjob({quote(self.root.start)})"):
            code.at = self.root.start
            self.step(self.root)
        successors = self.in_written_order("on_subjob_ok")
        recovers = successors and any(trigger.recover for trigger in self.handlers)
        with code.block(f"if not {self.guard}.failed") if recovers else nullcontext():
            for trigger in successors:
                self.fire(trigger)

    def write_pass(self, step: Step) -> None:
        """One pass of a parallel loop. It returns whether it recovered from a failure."""
        self.make_guard()
        with self.code.block(f"with run.subjob({quote(step.start)})"):
            self.code.at = step.start
            self.step(step)
        self.code.line(f"return {self.guard}.failed" if self.guard else "return False")

    def make_guard(self) -> None:
        if self.handlers:
            self.guard = self.code.names.fresh("subjob")
            watchers = dict.fromkeys(quote(trigger.source) for trigger in self.on_error)
            self.code.line(
                f"{self.guard} = SubjobGuard({', '.join(['run', *watchers])})"
            )

    def step(self, step: Step, next_iteration: str = "") -> None:
        """`next_iteration` is the statement that skips what else the loop iterates."""
        code = self.code
        handlers = step.on("on_component_error") + self.on_error
        successors = step.on("synchronize") + step.on("on_component_ok", "run_if")
        # A condition that fails is a failure of its component.
        guarded = any(it.condition and _can_fail(it.condition) for it in successors)
        attempt = f"with {self.guard}.attempt({', '.join(map(quote, step.components))})"
        with code.block(attempt) if handlers else nullcontext():
            self.supervised(step)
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

    def supervised(self, step: Step) -> None:
        """Its work, inside whatever records, repeats or times it."""
        code, python = self.code, self.python
        if step.work == Task(None):
            self.describe(step.start)
            return
        self.blame(step.start, "", *step.limits.values())
        inherited = self.retries
        own = tuple(it for it in step.limits.items() if it[0] != "timeout")
        self.retries = own or inherited
        is_leaf = not step.iterated and not isinstance(step.work, Fork)
        with ExitStack() as blocks:
            if self.owner.resumable:
                pending = code.names.fresh("pending")
                blocks.enter_context(
                    code.block(f"with {self.checkpoint(step, is_leaf)} as {pending}")
                )
                blocks.enter_context(code.block(f"if {pending}"))
            if step.timed and "stats" in self.scope.job.catchers:
                timed = ", ".join(map(quote, step.timed))
                blocks.enter_context(code.block(f"with with_statistics(run, {timed})"))
            # Repeating a whole loop would repeat its finished passes, so each is retried.
            if self.retries and is_leaf:
                attempt, options = code.names.fresh("attempt"), ", ".join(
                    python.keywords(self.retries)
                )
                blocks.enter_context(
                    code.block(f"for {attempt} in Retries(run, {options})")
                )
                if self.owner.resumable:
                    code.line("new_attempt(run)")
                blocks.enter_context(code.block(f"with {attempt}"))
            if timeout := step.limits.get("timeout"):
                limit = f"time_limit(run, {quote(step.start)}, {python.text(timeout)})"
                blocks.enter_context(code.block(f"with {limit}"))
            self.with_loops(step)
            for report in step.reports:
                code.line(self.invocation(report))
        self.retries = inherited

    def checkpoint(self, step: Step, is_leaf: bool) -> str:
        # Branches may outlive the step that starts them, which then proves nothing.
        replays = not is_leaf and (
            isinstance(step.work, Fork) or self.owner.may_leave_branches
        )
        extra = [f"guard={self.guard}"] * bool(self.guard and not is_leaf) + [
            "replays=True"
        ] * replays
        return f"checkpoint({', '.join(['run', quote(step.start), *extra])})"

    def with_loops(self, step: Step) -> None:
        """Its work, with what its iterate links need before and after."""
        code = self.code
        collectors = [target for _, target in step.iterated if target.collects]
        for target in collectors:
            code.line(f"globalMap[{quote(f'{target.start}_ROWS')}] = []")
        gatherers = [target for _, target in step.iterated if _gathered_keys(target)]
        keys = [quote(key) for it in gatherers for key in _gathered_keys(it)]
        gathering = f"with gathering({', '.join(['run', *keys])})"
        with code.block(gathering) if keys else nullcontext():
            keeps = step in self.scope.repetition.loops
            with code.block("with keeping_lookups(run)") if keeps else nullcontext():
                self.with_pools(step)
            for target in collectors + gatherers:
                self.step(target)

    def with_pools(self, step: Step) -> None:
        code = self.code
        pools: Pools = {}
        with ExitStack() as blocks:
            for link in step.on("iterate"):
                if link.parallel:
                    code.working_on(link.source)
                    pools[link.target] = pool = code.names.fresh("passes")
                    width = self.python.text(link.parallel)
                    blocks.enter_context(
                        code.block(f"with Fork(self, {width}) as {pool}")
                    )
            self.work(step, pools)
        for pool in pools.values() if self.guard else ():
            code.line(f"{self.guard}.failed |= {pool}.had_failure")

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
        # A failure that ends the job has its handlers run anew on each resuming.
        unrecorded = self.owner.resumable and not recovering
        with code.block("with inside(run, None)") if unrecorded else nullcontext():
            for trigger in handlers:
                only = tests.get(trigger)
                with code.block(f"if {only}") if only else nullcontext():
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
            dies = self.scope.job.components[trigger.target].ends_job
            if dies and trigger.condition and self.owner.resumable:
                steps = (it for it in self.root.walk() if trigger in it.triggers)
                code.line(f"check_again(run, {quote(next(steps).start)})")
            code.line(f"self.{self.methods[trigger.target]}()")
        code.at = None

    def work(self, step: Step, pools: Pools) -> None:
        code, name = self.code, step.start
        if isinstance(step.work, Flow):
            self.flow(step, pools)
            return
        self.describe(name)
        match step.work:
            case Task(action) if action:
                if isinstance(action, Assign):
                    values = [value for _, value in action.values]
                    if any(map(_can_fail, values)) and not values[0].may_raise:
                        code.working_on(name)
                elif isinstance(action, PythonCode) and self.owner.forks:
                    code.line("run.check_stop()")
                self.act(name, action)
            case Loop(call, replay):
                code.working_on(name)
                passes = self.small_file_passes(step, call) or self.invocation(call)
                if replay and self.owner.resumable:
                    given = ["run", passes, *self.python.keywords(replay.arguments)]
                    passes = f"{replay.function}({', '.join(given)})"
                with code.block(f"for _ in {passes}"):
                    self.iterate(step, name, "continue", pools)
            case Fork(call):
                code.working_on(name)
                branches = (
                    f"self.{self.methods[it.target]}" for it in step.on("parallelize")
                )
                code.line(
                    self.invocation(call, None, "self", f"[{', '.join(branches)}]")
                )

    def small_file_passes(self, loop: Step, call: Invoke) -> str | None:
        repeated = [it for _, it in loop.iterated if not _gathered_keys(it)]
        is_parallel = any(link.parallel for link in loop.on("iterate"))
        if is_parallel or self.owner.resumable or len(repeated) != 1:
            return None
        name = self.flows.share_passes(loop, repeated[0])
        options = ", ".join(self.python.keywords(call.arguments))
        return name and f"{name}.each_file({options})"

    def iterate(
        self, step: Step, component: str, next_iteration: str, pools: Pools
    ) -> None:
        code = self.code
        targets = [
            target
            for source, target in step.iterated
            if source == component and not _gathered_keys(target)
        ]
        scope = f"with iteration(run, {quote(component)})"
        with code.block(scope) if self.owner.resumable else nullcontext():
            for target in targets:
                if target.collects:
                    self.describe(target.start)
                    self.act(target.start, target.collects)
                elif target.start in pools:
                    code.line(
                        f"{pools[target.start]}.start(self.{self.pass_method(target)})"
                    )
                else:
                    self.step(target, "" if target is targets[-1] else next_iteration)

    def pass_method(self, step: Step) -> str:
        name = self.owner.fresh.fresh(f"{step.start}Iteration")
        body = SubjobBody(self.scope, self.root, self.owner)
        body.retries = self.retries
        body.write_pass(step)
        self.owner.passes[name] = body.code.finish(owner="self")
        self.code.names.taken |= self.scope.names.taken
        return name

    def flow(self, step: Step, pools: Pools) -> None:
        code, plan = self.code, self.flows.plan(step)
        self.owner.uses_spark |= plan.engine == "spark"
        arguments = self.flows.define(step, waits_for_passes=bool(pools))
        for operator in plan.operators:
            if isinstance(operator, Iterate):
                arguments.append(code.names.fresh(f"{operator.component}_iteration"))
                with code.block(f"def {arguments[-1]}() -> None"):
                    self.iterate(step, operator.component, "return", pools)
        waits = [f"{pool}.wait" for pool in pools.values()]
        if waits:
            arguments.append(
                f"lambda: [{'(), '.join(waits)}()]" if waits[1:] else waits[0]
            )
        self.describe(step.start)
        code.working_on(step.start)
        code.line(f"{self.flows.name(step)}({', '.join(arguments)})")
        code.at = None
