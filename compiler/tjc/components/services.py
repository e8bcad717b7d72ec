"""What the components that talk to a server have in common."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from tjc.analysis.expressions import check, check_as, reported
from tjc.components.columns import Computed, passed_on
from tjc.components.declaration import Option
from tjc.components.formats import reject_schema
from tjc.components.orchestration import check_positive
from tjc.components.state import assignments
from tjc.components.support import mapped
from tjc.functions.conversions import as_text, literal
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import (
    POISON,
    ROW,
    Expr,
    Field,
    Format,
    Items,
    Spelling,
    call,
)
from tjc.ir.operators import (
    ERROR_COLUMNS,
    MAIN,
    REJECT,
    Each,
    Output,
    Port,
    Produce,
    Select,
)
from tjc.ir.types import BOOL, FLOAT, OBJECT, SECRET, STR, Column, Kind, Type, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

# How to escape the placeholder at a position among an f-string's parts, if at all.
Escaping = Callable[[tree.FormatString, int], Spelling | None]

PASSWORD = Option("password", SECRET.or_none(), None, "The user's password.")
CONNECT_TIMEOUT = Option(
    "connect_timeout",
    FLOAT,
    30,
    "Seconds to wait for a connection.",
    check=check_positive,
)
READ_TIMEOUT = Option(
    "read_timeout",
    FLOAT,
    60,
    "Seconds for which the server may be silent.",
    check=check_positive,
)
TLS_OPTIONS = (
    Option(
        "ca_file",
        STR.or_none(),
        None,
        "A PEM file of the certificates to trust, in place of the system's.",
    ),
    Option("verify", BOOL, True, "Whether the server must prove who it is."),
)
DIE_ON_ERROR = Option(
    "die_on_error",
    BOOL,
    True,
    "If not, a failure that `.reject` does not take is a warning, and the row goes on.",
    fixed=True,
)


def escaped_text(site: Site, option: str, kind: Type, escaping: Escaping) -> Expr:
    """The option's value. Its f-strings escape each placeholder but `{x:raw}`."""

    def piece(node: tree.FormatString, at: int) -> Expr:
        part = node.parts[at]
        if isinstance(part, str):
            return literal(part)
        spelling = None if part.spec == "raw" else escaping(node, at)
        part = replace(part, spec="") if part.spec == "raw" else part
        text = check(replace(node, parts=(part,)), site.scope)
        if text.type.unknown:
            return POISON
        (value,) = text.operands
        return call(spelling, text.type, value) if spelling else value

    def intercept(node: tree.Node) -> Expr | None:
        if isinstance(node, tree.Binary) and node.operator == "+":
            value = check(node, site.scope)
            if value.type.kind is Kind.STR:
                message = f"`+` cannot tell the values in `{option}` from the rest"
                hint = "use an f-string, which escapes each; `{x:raw}` is left as it is"
                site.report.error(node.span, message, hint)
                return POISON
            return value
        if not isinstance(node, tree.FormatString):
            return None
        parts = tuple(piece(node, at) for at in range(len(node.parts)))
        if any(part.type.unknown for part in parts):
            return POISON
        return Format(replace(STR, secret=any(it.type.secret for it in parts)), parts)

    node = site.nodes.get(option)
    scope = replace(site.scope, intercept=intercept)
    return check_as(node, scope, kind) if node else POISON


def header_values(site: Site, reserved: Collection[str], secrets: bool) -> Arguments:
    """`reserved` are the names, in lower case, that the component sets itself."""

    def text_of(value: Expr) -> Expr:
        if value.type.secret and not secrets:
            raise Misuse(
                "a secret cannot be used here", "if it is meant, write reveal(...)"
            )
        return as_text(value)

    values = {}
    for name, node, value in assignments(site, "headers"):
        if not re.fullmatch(r"[\w!#$%&'*+.^|~-]+", name.text, re.ASCII):
            message = f"{name.text!r} cannot be a header's name"
            site.report.error(name.span, message, "write it as in `X-Request-Id`")
        elif name.text.lower() in reserved:
            message = f"the header {name.text} is set by `{site.name}` itself"
            site.report.error(name.span, message, "remove it")
        values[name.text] = reported(node, site.scope, partial(text_of, value))
    return (("headers", mapped(values)),) if values else ()


def refuse_together(site: Site, *options: str) -> None:
    given = [it for it in options if it in site.nodes]
    if given[1:]:
        message = f"`{given[1]}` cannot be given with `{given[0]}`"
        site.report.error(site.nodes[given[1]].span, message, "remove one")


def require_with(site: Site, option: str, needed: str) -> None:
    if option in site.nodes and needed not in site.nodes:
        message = f"`{option}` needs `{needed}`"
        site.report.error(site.nodes[option].span, message, f"add `{needed}=...`")


def passes_failures(site: Site) -> bool:
    return site.constant("die_on_error") is False and not site.is_linked(REJECT)


def answer_field(site: Site, name: str, kind: Type) -> Field:
    """Named so that an incoming column cannot be mistaken for it."""
    return Field(kind, ROW, f"{site.name} {name}")


def add_service_call(
    site: Site,
    function: str,
    arguments: Arguments,
    answer: tuple[Field, ...] = (),
    columns: tuple[Computed, ...] = (),
) -> None:
    """`function` gives one row: the incoming one, `answer`, and the error's columns.

    The main port has the incoming columns and `columns`, which are made of `answer`.
    """
    rejects = site.is_linked(REJECT)
    if rejects or passes_failures(site):
        arguments += (("on_error", literal("reject" if rejects else "warn")),)
    if not rejects and not (columns and (site.is_fed or site.is_linked(MAIN))):
        site.act(Invoke(function, arguments))
        return
    if not (site.is_fed or columns) and site.is_linked(MAIN):
        hint = "it passes on only rows that it gets; to run next, use `.on_subjob_ok`"
        site.report.error(site.span, f"`{site.name}` has no rows to give", hint)
    incoming = site.source.schema if site.is_fed else ()
    errors = tuple(answer_field(site, it.name, it.type) for it in ERROR_COLUMNS)
    schema = (*incoming, *(Column(it.name, it.type) for it in (*answer, *errors)))
    answers = Port(f"{site.name} answers", MAIN, schema)
    if site.is_fed:
        row = Items(list_of(OBJECT), passed_on(incoming))
        action = Invoke(function, (*arguments, ("row", row)))
        site.operators.append(
            Each(answers.operator, site.name, site.source, action, schema)
        )
    else:
        action = Invoke(function, arguments)
        site.operators.append(Produce(answers.operator, site.name, schema, action))
    added = {column.name: column for column, _ in columns}
    kept = tuple(it for it in incoming if it.name not in added)
    main = site.port((*kept, *added.values()))
    outputs = [Output(main, (*passed_on(kept), *(value for _, value in columns)))]
    if rejects:
        port = site.port(reject_schema(site) if site.is_fed else ERROR_COLUMNS, REJECT)
        failed = call(Spelling("a != ''", "a != ''"), BOOL, errors[0])
        outputs = [
            Output(port, (*passed_on(port.schema[:-2]), *errors), "where", failed),
            replace(outputs[0], mode="otherwise"),
        ]
    site.operators.append(
        Select(site.name, site.name, answers, (), tuple(outputs), is_continuation=True)
    )
