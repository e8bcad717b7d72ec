"""tRunJob, and the checks between a parent and its child."""

from tjc.analysis.declarations import UNKNOWN_SCHEMA, difference
from tjc.analysis.expressions import check_as
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
)
from tjc.components.state import assigned, assignments
from tjc.components.support import mapped
from tjc.diagnostics import suggestion
from tjc.functions.conversions import WIDENINGS, literal
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import POISON, Call, Expr, JobClass, Literal, Spelling
from tjc.ir.jobs import DEFAULT_ENVIRONMENT, Job
from tjc.ir.operators import MAIN, Each, Produce
from tjc.ir.types import BOOL, INT, OBJECT, STR, Kind, Schema, Type, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_CHOSEN = Spelling("chosen_job", fails=True)
_CLASS = OBJECT.never_none()


class _JobCall:
    def __init__(self, site: Site) -> None:
        self.site, self.report = site, site.report
        self.children: list[Job] = []
        self.given: set[str] = set()

    def lower(self) -> None:
        site = self.site
        target = self.target()
        params = self.params()
        options = site.given(
            "context", "transmit_context", "die_on_error", "print_params"
        )
        call = Invoke("call_job", (("job_class", target), *options, *params))
        if site.constant("independent"):
            process = site.given("python_args", "memory_limit")
            call = Invoke("call_independent_job", call.arguments + process)
        for name in ("python_args", "memory_limit"):
            if name in site.nodes and not site.constant("independent"):
                message = f"`{name}` is for a child in a process of its own"
                self.report.error(
                    site.nodes[name].span, message, "add independent=True"
                )
        site.job.children += self.children
        for child in self.children:
            if self.is_known(child) and not site.job.lacks_context:
                self.check_environments(child)
            if site.constant("transmit_context") is not False:
                self.check_transmitted(child)
        if site.is_fed and site.constant("propagate"):
            schema = self.buffer_schema()
            site.add(Each(site.name, site.name, site.source, call, schema), schema)
        elif not site.is_fed and site.is_linked(MAIN):
            schema = self.buffer_schema()
            site.add(Produce(site.name, site.name, schema, call), schema)
        else:
            site.act(call)

    def child(self, node: tree.Node, pin: tree.String | None = None) -> Expr:
        if not isinstance(node, tree.Name):
            hint = "name it without quotes; for a name chosen at run time add `among=[A, B]`"
            self.report.error(node.span, "expected a job", hint)
        elif found := self.site.job.namespace.job(node, pin):
            self.children.append(found)
            return JobClass(_CLASS, found.name)
        return POISON

    def pinned_child(self, node: tree.Node) -> Expr:
        site = self.site
        if "version" not in site.nodes:
            return self.child(node)
        version = site.constant("version")
        if not isinstance(version, str):
            return POISON
        return self.child(node, tree.String(site.nodes["version"].span, version))

    def target(self) -> Expr:
        site = self.site
        node = site.nodes.get("job")
        if node is None:
            return POISON
        if "among" not in site.nodes:
            return self.pinned_child(node)
        if "version" in site.nodes:
            message = "a job that is chosen at run time is called in its latest version"
            self.report.error(site.nodes["version"].span, message, "remove `version`")
        for item in site.items("among"):
            self.child(item)
        among = {it.called: JobClass(_CLASS, it.name) for it in self.children}
        if isinstance(node, tree.Name) and node.text in among:
            message = "with `among`, `job` is text that names one of them"
            hint = f"to call `{node.text}` always, remove `among`"
            self.report.error(node.span, message, hint)
            return POISON
        name, listed = check_as(node, site.scope, STR), site.nodes["among"]
        if isinstance(listed, tree.Items) and not listed.items:
            self.report.error(listed.span, "`among` needs a job", "write `[A, B]`")
        elif (
            isinstance(name, Literal)
            and name.value is not None
            and name.value not in among
            and among
            and not site.failed
        ):
            self.report.unknown(node.span, "job", str(name.value), among)
        return Call(
            _CLASS,
            (name, mapped(among)),
            _CHOSEN,
        )

    def params(self) -> Arguments:
        values = {}
        for name, node, value in assignments(self.site, "params"):
            values[name.text] = value
            for child in self.children:
                variable = child.context.variables.get(name.text)
                if variable is None:
                    self.refuse_param(child, name)
                    continue
                fitted = assigned(self.site, node, value, variable.type)
                # Several children may each declare it with a type of their own.
                if len(self.children) == 1 or variable.type.temporal:
                    values[name.text] = fitted
                else:
                    values[name.text] = value
        self.given = set(values)
        if not values:
            return ()
        return (("params", mapped(values)),)

    def refuse_param(self, child: Job, name: tree.Name) -> None:
        if self.is_known(child) and not self.site.job.may_be_skipped(name.text):
            self.report.error(
                name.span,
                f"`{child.name}` has no context variable `{name.text}`",
                suggestion(name.text, child.context.variables),
                (child.span, "the child is defined here"),
            )

    def is_known(self, child: Job) -> bool:
        """Whether all of the child's context could be read."""
        return child not in self.site.job.namespace.program.lacking_context

    def check_transmitted(self, child: Job) -> None:
        for name, ours in self.site.job.context.variables.items():
            theirs = child.context.variables.get(name)
            if (
                theirs
                and name not in self.given
                and not _can_transmit(ours.type, theirs.type)
            ):
                self.report.error(
                    self.site.nodes["transmit_context"].span,
                    f"`{name}` is {ours.type} here, but {theirs.type} in `{child.name}`",
                    "give both one type, or convert it in `params`",
                    (ours.span, "the parent's"),
                    (theirs.span, "the child's"),
                )

    def check_environments(self, child: Job) -> None:
        site = self.site
        ours, theirs = site.job.context.environments, child.context.environments
        pinned = site.constant("context")
        if "context" not in site.nodes:
            if theirs[1:] and (
                lacking := [name for name in ours if name not in theirs]
            ):
                self.report.warning(
                    site.span,
                    f"`{child.name}` has no environment {lacking[0]}, so this fails in it",
                    f"add `env {lacking[0]} {{}}` to the child, or pin one with `context=`",
                )
        elif isinstance(pinned, str) and theirs[1:]:
            if pinned in theirs:
                self.warn_of_mixing(child, pinned)
            elif not site.job.may_be_skipped(pinned):
                self.report.unknown(
                    site.nodes["context"].span, "environment", pinned, theirs
                )

    def warn_of_mixing(self, child: Job, pinned: str) -> None:
        site, parent = self.site, self.site.job.context
        passed = self.given | (
            set(parent.variables) if site.constant("transmit_context") else set()
        )
        for other in parent.environments[1:]:
            differing = [
                f"`{name}`"
                for name in child.context.variables
                if name not in passed
                and _value_in(pinned, child, name) != _value_in(other, child, name)
            ]
            if differing:
                self.report.warning(
                    site.nodes["context"].span,
                    f"when this job runs in the environment {other}, `{child.name}` still "
                    f"takes {', '.join(differing)} from {pinned}",
                    "remove `context=`, so that the child follows its parent; or pass the "
                    "value in `params`, or declare it here too and say transmit_context=True",
                )
                return

    def buffer_schema(self) -> Schema:
        for child in self.children:
            first = self.children[0]
            if child.buffer is None:
                message, hint = (
                    f"`{child.name}` gives no rows",
                    "end a flow of it with tBufferOutput()",
                )
            elif problem := difference(first.buffer or UNKNOWN_SCHEMA, child.buffer):
                message = f"the schema of `{child.name}` differs from `{first.name}`'s: it has {problem}"
                hint = "make them buffer the same columns"
            else:
                continue
            self.report.error(
                self.site.span, message, hint, (child.span, "the child is defined here")
            )
        return (self.children and self.children[0].buffer) or UNKNOWN_SCHEMA


def _value_in(environment: str, job: Job, variable: str) -> Expr:
    values = job.context.variables[variable].values
    return values.get(environment) or values.get(DEFAULT_ENVIRONMENT, literal(None))


def _can_transmit(ours: Type, theirs: Type) -> bool:
    kinds = ours.kind, theirs.kind
    loose = Kind.UNKNOWN in kinds or Kind.OBJECT in kinds
    return (
        loose or kinds[0] is kinds[1] or kinds in WIDENINGS
    ) and theirs.secret >= ours.secret


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tRunJob",
        "Runs a child job, with a context and globalMap of its own, and gives the rows "
        "that it buffered. Fed rows, it runs the child for each, and passes them on.",
        lambda site: _JobCall(site).lower(),
        Input.OPTIONAL,
        options=(
            Option(
                "job", "job", REQUIRED, "A job or, with `among`, text that names one."
            ),
            Option("among", "list of jobs", None, "The jobs that the text may name."),
            Option(
                "version",
                STR,
                None,
                "The child's version; if not given, the latest.",
                fixed=True,
            ),
            Option(
                "context",
                STR,
                None,
                "The child's environment; if not given, the parent's.",
            ),
            Option(
                "transmit_context",
                BOOL,
                False,
                "Pass the variables that the child declares too.",
            ),
            Option(
                "params",
                "assignments",
                None,
                "Values for its variables, as in `{day = today()}`.",
            ),
            Option(
                "die_on_error",
                BOOL,
                True,
                "Fail if the child does. If not, a failed child gives no rows.",
            ),
            Option(
                "propagate",
                BOOL,
                False,
                "Give the child's rows in place of each incoming row.",
                fixed=True,
            ),
            Option(
                "independent",
                BOOL,
                False,
                "Run the child in a process of its own.",
                fixed=True,
            ),
            Option(
                "python_args",
                list_of(STR),
                None,
                'Flags for that process\'s Python, as in `["-X", "dev"]`.',
            ),
            Option(
                "memory_limit",
                INT,
                None,
                "The most memory that process may take, in megabytes.",
            ),
            Option(
                "print_params",
                BOOL,
                False,
                "Print the values passed, with secrets masked.",
            ),
        ),
        ports=(MAIN,),
        variables=(
            Variable("CHILD_RETURN_CODE", INT.or_none(), "The child's exit status."),
            Variable(
                "CHILD_EXCEPTION_STACKTRACE", STR.or_none(), "Why the child failed."
            ),
        ),
        in_tests=InTests.RUNS,
    ),
)
