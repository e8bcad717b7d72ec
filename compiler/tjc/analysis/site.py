"""One use of a component: its checked options, and what it is lowered to."""

from collections.abc import Mapping, Sequence

from tjc.analysis.declarations import UNKNOWN_SCHEMA, schema_of
from tjc.analysis.expressions import check, reported
from tjc.analysis.python_code import NO_CODE, check_code
from tjc.analysis.scope import Scope
from tjc.components.declaration import REQUIRED, Option
from tjc.diagnostics import Report, closest, suggestion
from tjc.functions.conversions import as_text, literal, stored
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Action, Arguments, Invoke, PythonCode
from tjc.ir.expressions import POISON, Expr, Literal
from tjc.ir.jobs import Task, Work
from tjc.ir.operators import MAIN, REJECT, Consumer, Each, Operator, Port
from tjc.ir.types import Kind, Schema, Type
from tjc.source import Span
from tjc.syntax import tree
lazy from tjc.analysis.graph import Edge, Node
lazy from tjc.analysis.job import JobChecker

UNKNOWN_PORT = Port("", "", UNKNOWN_SCHEMA)
_LITERAL_HINTS = {
    Kind.STR: "put it in quotes",
    Kind.INT: "write a whole number, without quotes",
    Kind.BOOL: "write True or False",
}


def named_options(
    given: Sequence[tree.Argument],
    options: Sequence[Option],
    owner: tree.Name,
    report: Report,
    kind: str = "",
) -> dict[str, tree.Node]:
    """`kind` is what the owner is, where its name doesn't say."""
    kind = kind or owner.text
    declared = {option.name: option for option in options}
    named = {argument.name.text for argument in given if argument.name}
    missing = [name for name in declared if name not in named]
    found: dict[str, tree.Argument] = {}
    for argument in given:
        name = argument.name.text if argument.name else ""
        span = (argument.name or argument).span
        if name in found:
            report.twice(argument.span, "option", name, found[name].span)
        elif name in declared:
            found[name] = argument
        elif not declared:
            report.error(span, f"{kind} has no options", "remove it")
        elif not name:
            example = missing.pop(0) if missing else "option"
            report.error(span, "an option needs its name", f"write `{example}=...`")
        else:
            meant = closest(name, declared)
            # An option that resembles none may still stand for the one that is lacking.
            missing = [it for it in missing if meant and it != meant]
            hint = suggestion(name, declared)
            report.error(span, f"{kind} has no option `{name}`", hint)
            if meant and meant not in named and closest(name, [meant], likeness=0.66):
                found.setdefault(meant, argument)  # So that its value is checked too.
    for name in missing:
        if declared[name].default is REQUIRED:
            hint = f"add `{name}=...`. {declared[name].doc}"
            report.error(owner.span, f"{kind} needs the option `{name}`", hint)
    return {name: argument.value for name, argument in found.items()}


def option_value(option: Option, node: tree.Node, scope: Scope) -> Expr:
    value = check(node, scope)
    return reported(node, scope, lambda: _allowed(option, _fitted(option, value)))


def _fitted(option: Option, value: Expr) -> Expr:
    wanted = option.type
    assert isinstance(wanted, Type)
    is_shown = wanted.secret and value.type.kind is Kind.OBJECT
    try:
        return stored(as_text(value) if is_shown else value, wanted)
    except Misuse as misuse:
        # The usual hints speak of columns, whose types can be changed.
        if value.type.kind is Kind.NONE:
            misuse.hint = "give a value"
            misuse.hint += (
                "" if option.default is REQUIRED else ", or leave the option out"
            )
        elif wanted.item and not value.type.item:
            misuse.hint = "put it in `[...]`"
        elif isinstance(value, Literal) and value.type.kind is not wanted.kind:
            misuse.hint = _LITERAL_HINTS.get(wanted.kind, misuse.hint)
        raise


def _allowed(option: Option, value: Expr) -> Expr:
    if value.type.unknown:
        return value
    if not isinstance(value, Literal):
        if option.choices or option.fixed:
            message = f"`{option.name}` is fixed when compiling"
            raise Misuse(message, "write a plain value")
    elif option.choices and value.value not in option.choices:
        hint = suggestion(str(value.value), option.choices)
        raise Misuse(f"`{option.name}` cannot be {value.value!r}", hint)
    elif option.check and value.value is not None:
        option.check(value.value)
    return value


class Site:
    skips_bad_rows = False

    def __init__(self, job: JobChecker, node: Node, source: Port | None) -> None:
        assert node.declaration
        self.job, self.node, self.name, self.report = job, node, node.name, job.report
        self.is_fed = source is not None
        self.source = source or UNKNOWN_PORT
        self.options = {option.name: option for option in node.declaration.options}
        self._errors_before = self.report.errors
        self.nodes = named_options(
            node.syntax.arguments,
            node.declaration.options,
            node.syntax.kind,
            self.report,
        )
        self.plain_scope = Scope(job, node.name)
        self.scope = (
            self.plain_scope.with_row(source.schema) if source else self.plain_scope
        )
        scope = self.scope if node.declaration.options_see_row else self.plain_scope
        self.values = {
            name: option_value(self.options[name], value, scope)
            for name, value in self.nodes.items()
            if isinstance(self.options[name].type, Type)
        }
        self.operators: list[Operator] = []
        # Those that belong to the flow at the other end of a link.
        self.senders: dict[Edge, Operator] = {}
        self.ports: dict[str, Port] = {}
        self.work: Work | None = None
        self.variables: dict[str, tuple[str, Type]] = {}  # Each with its globalMap key.

    @property
    def span(self) -> Span:
        return self.node.syntax.kind.span

    @property
    def failed(self) -> bool:
        """Whether checking it has already given an error."""
        return self.report.errors > self._errors_before

    def is_linked(self, port: str) -> bool:
        is_drained = port == REJECT and self.skips_bad_rows
        return is_drained or any(edge.port == port for edge in self.node.outgoing)

    def value(self, name: str) -> Expr:
        default = self.options[name].default
        return self.values.get(name) or (
            POISON if default is REQUIRED else literal(default)
        )

    def constant(self, name: str) -> object:
        value = self.value(name)
        return value.value if isinstance(value, Literal) else None

    def given(self, *names: str) -> Arguments:
        """Those of the options that are written; support code has the same defaults."""
        return tuple((name, self.values[name]) for name in names if name in self.values)

    def invoke(self, function: str, *names: str) -> Invoke:
        return Invoke(function, tuple((name, self.value(name)) for name in names))

    def record(self, name: str) -> tree.Record | None:
        node = self.nodes.get(name)
        if node and not isinstance(node, tree.Record):
            self.report.error(
                node.span, f"`{name}` takes braces", "write `{name = value}`"
            )
        return node if isinstance(node, tree.Record) else None

    def items(self, name: str) -> Sequence[tree.Node]:
        node = self.nodes.get(name)
        if node and not isinstance(node, tree.Items):
            self.report.error(node.span, f"`{name}` takes a list", "put it in `[...]`")
        return node.items if isinstance(node, tree.Items) else ()

    def schema(self, option: str = "schema") -> Schema:
        match node := self.nodes.get(option):
            case tree.Record():
                return schema_of(node, self.report)
            case tree.Name():
                return self.job.namespace.schema(node)
            case tree.Node():
                hint = "name one, or write it: `{id: int, name: str}`"
                self.report.error(node.span, "expected a schema", hint)
        return UNKNOWN_SCHEMA

    def code(self, rows: Mapping[str, Schema]) -> PythonCode:
        return (
            check_code(self.nodes["code"], self.job, rows)
            if "code" in self.nodes
            else NO_CODE
        )

    def port(self, schema: Schema, name: str = MAIN) -> Port:
        """Declare a port of the operator that has this component's name."""
        self.ports[name] = Port(self.name, name, schema)
        return self.ports[name]

    def add(self, operator: Operator, schema: Schema | None = None) -> None:
        """With no schema, the operator passes its rows on."""
        self.operators.append(operator)
        if schema is None and isinstance(operator, Consumer):
            schema = operator.source.schema
        self.port(schema or UNKNOWN_SCHEMA)

    def act(self, action: Action) -> None:
        """Do this for each row if rows come in, and otherwise once."""
        if self.is_fed:
            self.add(Each(self.name, self.name, self.source, action))
            return
        self.work = Task(action)
        for edge in self.node.outgoing:
            if edge.port == MAIN and not self.job.graph.is_doubtful(self.node):
                hint = "it passes on only rows that it gets; to run next, use `.on_subjob_ok`"
                self.report.error(edge.span, f"`{self.name}` has no rows to give", hint)
