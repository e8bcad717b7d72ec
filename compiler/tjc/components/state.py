"""Components that set and show the context and globalMap."""

from tjc.analysis.contexts import refuse_literal_secret
from tjc.analysis.declarations import entries_of, is_unknown
from tjc.analysis.expressions import check, reported
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
    counter,
)
from tjc.functions.conversions import as_text, literal, stored
from tjc.ir.actions import Assign, Invoke
from tjc.ir.expressions import POISON, ROW, Expr, Field, Global, State
from tjc.ir.operators import MAIN, Produce
from tjc.ir.types import BOOL, OBJECT, STR, Column, Type
from tjc.syntax import tree
lazy from tjc.analysis.site import Site


def assignments(site: Site, option: str) -> list[tuple[tree.Name, tree.Node, Expr]]:
    """Each name in an option's braces, with its value as written and as checked."""
    record, found = site.record(option), []
    for entry in entries_of(record, "name", site.report) if record else ():
        if entry.type or entry.annotations or not entry.value:
            hint = "types are declared in `context { }` and `globals { }`"
            site.report.error(entry.span, f"expected `{entry.name.text} = value`", hint)
        else:
            found.append((entry.name, entry.value, check(entry.value, site.scope)))
    return found


def assigned(site: Site, node: tree.Node, value: Expr, target: Type) -> Expr:
    if target.secret:
        refuse_literal_secret(node, value, site.report)
    return reported(node, site.scope, lambda: stored(value, target))


def _values(site: Site) -> list[tuple[tree.Name, tree.Node, Expr]]:
    record = site.record("values")
    if record and not record.entries:
        site.report.error(record.span, "this sets nothing", "write `{name = value}`")
    return assignments(site, "values")


def _set_globals(site: Site) -> None:
    values: list[tuple[State, Expr]] = []
    for name, node, value in _values(site):
        kind = (
            declared.type if (declared := site.job.globals.get(name.text)) else OBJECT
        )
        site.job.keys_written.add(name.text)
        values.append(
            (Global(kind, name.text, False), assigned(site, node, value, kind))
        )
    site.act(Assign(tuple(values)))


def _set_context(site: Site) -> None:
    values = []
    for name, node, value in _values(site):
        if isinstance(variable := site.job.context_variable(name), State):
            values.append((variable, assigned(site, node, value, variable.type)))
    site.act(Assign(tuple(values)))


def _load(site: Site) -> None:
    columns = {column.name.lower(): column for column in site.source.schema}
    arguments = []
    for name in ("key", "value"):
        if column := columns.get(name):
            arguments.append((name, as_text(Field(column.type, ROW, column.name))))
        elif not is_unknown(site.source.schema):
            site.report.error(
                site.span,
                f"tContextLoad needs a column `{name}`",
                f"its rows have {', '.join(columns)}; rename one with a tMap",
                *(
                    (edge.span, "the rows come from here")
                    for edge in site.node.incoming[:1]
                ),
            )
            arguments.append((name, POISON))
    function = "load_context"
    if answers := site.given("unknown", "unloaded"):
        function, component = "load_and_note", ("component", literal(site.name))
        site.job.after_flow[site.name] = Invoke("report_keys", (component, *answers))
    site.act(Invoke(function, (*arguments, ("echo", site.value("print")))))


def _dump(site: Site) -> None:
    schema = (Column("key", STR), Column("value", STR.or_none()))
    call = Invoke("dump_context", (("echo", site.value("print")),))
    site.add(Produce(site.name, site.name, schema, call), schema)


_VALUES = Option(
    "values", "assignments", REQUIRED, "As in `{total = 0}`; set in order."
)
_PRINT = Option("print", BOOL, False, "Print each `name=value`, with secrets masked.")
_ANSWERS = ("ignore", "warn", "fail")
_ROWS = counter("NB_LINE", MAIN, "Rows.")

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tSetGlobalVar",
        "Sets keys of globalMap.",
        _set_globals,
        Input.OPTIONAL,
        (_VALUES,),
        (MAIN,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tSetContext",
        "Sets context variables.",
        _set_context,
        Input.OPTIONAL,
        (_VALUES,),
        (MAIN,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tContextLoad",
        "Sets context variables from rows of `key` and `value`. It warns of an unknown "
        "key, fails on a value of the wrong type, and skips keys that start with `#` or `!`.",
        _load,
        Input.REQUIRED,
        options=(
            _PRINT,
            Option(
                "unknown",
                STR,
                "warn",
                "What to do about keys that name no variable.",
                choices=_ANSWERS,
            ),
            Option(
                "unloaded",
                STR,
                "ignore",
                "And about variables, other than secrets, that no key names.",
                choices=_ANSWERS,
            ),
        ),
        ports=(MAIN,),
        variables=(
            _ROWS,
            Variable(
                "KEY_NOT_INCONTEXT",
                STR.or_none(),
                "The unknown keys, if `unknown` or `unloaded` is given.",
            ),
            Variable(
                "KEY_NOT_LOADED", STR.or_none(), "Likewise, the unloaded variables."
            ),
        ),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tContextDump",
        "Gives the context as rows of `key` and `value`, with secrets masked.",
        _dump,
        options=(_PRINT,),
        ports=(MAIN,),
        variables=(_ROWS,),
        in_tests=InTests.RUNS,
    ),
)
