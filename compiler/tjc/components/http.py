"""Components that make HTTP requests."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tjc.analysis.declarations import entries_of
from tjc.analysis.expressions import check, reported
from tjc.components.columns import Computed
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    Option,
    Variable,
    check_not_negative,
)
from tjc.components.formats import ENCODING, FILE
from tjc.components.orchestration import check_positive
from tjc.components.services import (
    CONNECT_TIMEOUT,
    DIE_ON_ERROR,
    PASSWORD,
    READ_TIMEOUT,
    TLS_OPTIONS,
    add_service_call,
    answer_field,
    escaped_text,
    header_values,
    passes_failures,
    refuse_together,
    require_with,
)
from tjc.components.state import assignments
from tjc.components.support import mapped
from tjc.functions.conversions import as_text, literal
from tjc.ir.actions import Arguments
from tjc.ir.expressions import POISON, Expr, Items, Once, OnNone, Spelling, call
from tjc.ir.operators import MAIN, REJECT
from tjc.ir.types import BOOL, FLOAT, INT, OBJECT, SECRET, STR, Column, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

# The columns of a response, from its status and its text.
Response = Callable[[Expr, Expr], dict[str, Expr]]

_VALUE = Spelling("url_value(run, a)")
_AUTHORITY = Spelling("url_value(run, a, ':[]')")
_SEGMENT = Spelling("url_segment(run, a)", on_none=OnNone.CALLED)
_ENCODED_SEGMENT = Spelling("a or '.'", on_none=OnNone.CALLED)  # As url_segment does.
_JSON = Spelling("to_json", fails=True, on_none=OnNone.CALLED)
_UNLESS_SUCCESS = Spelling("None if a // 100 == 2 else a")


def _url_escaping(node: tree.FormatString, at: int) -> Spelling | None:
    if not any(node.parts[:at]):
        return None  # The base URL.
    texts = [it if isinstance(it, str) else "x" for it in node.parts]
    before, after = "".join(texts[:at]), "".join(texts[at + 1 :])
    is_segment = before.endswith("/") and after[:1] in ("", "/", "?", "#")
    is_segment &= "?" not in before
    match node.parts[at]:
        case tree.Placeholder(value=tree.Call(callee=tree.Name(text="url_encode"))):
            return _ENCODED_SEGMENT if is_segment else None
    if re.fullmatch(r"\w+://[^/?]*", before):
        return _AUTHORITY
    return _SEGMENT if is_segment else _VALUE


def _field_text(value: Expr) -> Expr:
    if isinstance(value, Items):
        return Items(list_of(STR), tuple(map(as_text, value.parts)))
    return value if value.type.item == STR else as_text(value)


def _fields(site: Site, option: str) -> Arguments:
    values = {
        name.text: reported(node, site.scope, partial(_field_text, value))
        for name, node, value in assignments(site, option)
    }
    return ((option, mapped(values)),) if option in site.nodes else ()


def _json_value(site: Site, node: tree.Node) -> Expr:
    if isinstance(node, tree.Items):
        return Items(list_of(OBJECT), tuple(_json_value(site, it) for it in node.items))
    if not isinstance(node, tree.Record):
        return check(node, site.scope)
    values = {}
    for entry in entries_of(node, "name", site.report):
        if entry.type or entry.annotations or not entry.value:
            message = f"expected `{entry.name.text} = value`"
            site.report.error(entry.span, message, "give only a name and a value")
        values[entry.name.text] = (
            _json_value(site, entry.value) if entry.value else POISON
        )
    return mapped(values)


def _json_body(site: Site) -> Arguments:
    if "json" not in site.nodes:
        return ()
    body = call(_JSON, STR, _json_value(site, site.nodes["json"]))
    return ("body", body), ("content_type", literal("application/json"))


def _header_names(site: Site, taken: list[str]) -> list[str]:
    names: list[str] = []
    for node in site.items("response_headers"):
        if not isinstance(node, tree.String) or not node.value:
            site.report.error(node.span, "expected a header's name", 'write `"Link"`')
        elif node.value in (*taken, *names):
            message = f"the response already has a column `{node.value}`"
            site.report.error(node.span, message, "remove it")
        else:
            names.append(node.value)
    return names


def _request(response: Response, site: Site) -> None:
    refuse_together(site, "body", "json", "form", "body_file")
    refuse_together(site, "user", "token")
    require_with(site, "password", "user")
    arguments = (
        ("url", escaped_text(site, "url", SECRET, _url_escaping)),
        *_fields(site, "query"),
        *header_values(site, ("content-length", "transfer-encoding"), secrets=True),
        *_fields(site, "form"),
        *_json_body(site),
        *site.given(*(it for it in site.options if it != "die_on_error")),
    )
    status = answer_field(site, "status", INT.or_none(passes_failures(site)))
    text = answer_field(site, "text", STR.or_none(passes_failures(site)))
    values = response(status, text)
    names = _header_names(site, list(values))
    fields = [answer_field(site, f"header {it}", STR.or_none()) for it in names]
    if names:
        listed = Items(list_of(STR), tuple(map(literal, names)))
        arguments += (("response_headers", listed),)
    if site.is_fed:
        kept = call(Spelling("KeptConnection"), OBJECT.never_none(), literal(site.name))
        arguments += (("kept", Once(kept.type, (kept,), f"{site.name}_connection")),)
    columns: tuple[Computed, ...] = tuple(
        (Column(name, value.type), value)
        for name, value in (*values.items(), *zip(names, fields))
    )
    add_service_call(site, "http_request", arguments, (status, text, *fields), columns)


_REQUEST_OPTIONS = (
    Option(
        "url",
        "text",
        REQUIRED,
        "In an f-string, each value but a leading one or `{x:raw}` is URL-encoded.",
    ),
    Option("method", STR, None, "If not given, POST with a body and GET without."),
    Option(
        "query",
        "assignments",
        None,
        "As in `{page = 2}`. None is left out; a list repeats the name.",
    ),
    Option(
        "headers",
        "assignments",
        None,
        'As in `{Accept = "text/csv"}`. None is left out.',
    ),
    Option("body", SECRET.or_none(), None, "Text to send as it is."),
    Option("json", "value", None, "A body as in `{id = 1, tags = [row.tag]}`."),
    Option("form", "assignments", None, "A URL-encoded body, written like `query`."),
    Option("body_file", STR, None, "A file to send as the body."),
    Option("user", SECRET.or_none(), None, "For basic authentication."),
    PASSWORD,
    Option("token", SECRET.or_none(), None, "For bearer authentication."),
    Option(
        "accept_status", list_of(INT), None, "Statuses beyond 2xx that are no failure."
    ),
    Option("any_status", BOOL, False, "No status is a failure."),
    DIE_ON_ERROR,
    Option("follow_redirects", BOOL, True, "Follow up to 10, where that is safe."),
    Option(
        "retries",
        INT,
        2,
        "How often to try again, where that is safe.",
        check=check_not_negative,
    ),
    Option(
        "retry_wait",
        FLOAT,
        1,
        "Seconds before the first retry; it doubles, up to 120.",
        check=check_not_negative,
    ),
    Option(
        "idempotent",
        BOOL,
        None,
        "Whether it may be sent twice. If not given: GET, HEAD, PUT, DELETE and OPTIONS.",
    ),
    CONNECT_TIMEOUT,
    READ_TIMEOUT,
    *TLS_OPTIONS,
)
_RESPONSE_OPTIONS = (
    replace(
        ENCODING,
        default=None,
        doc="Of the response; if not given, its charset or UTF-8.",
    ),
    Option(
        "max_megabytes",
        FLOAT,
        100,
        "The largest response, unpacked.",
        check=check_positive,
    ),
    Option(
        "response_headers",
        "list of names",
        None,
        'Headers to give as columns, as in `["Link"]`.',
    ),
)


def _declared(
    name: str,
    doc: str,
    response: Response,
    options: tuple[Option, ...] = _RESPONSE_OPTIONS,
) -> Declaration:
    return Declaration(
        name,
        doc,
        partial(_request, response),
        Input.OPTIONAL,
        (*_REQUEST_OPTIONS, *options),
        (MAIN, REJECT),
        variables=(
            Variable("RESPONSE_CODE", INT.or_none(), "The last response's status."),
            Variable("CONNECTED", BOOL.or_none(), "Whether the server answered."),
        ),
    )


COMPONENTS: tuple[Declaration, ...] = (
    _declared(
        "tRESTClient",
        "Makes an HTTP request, and adds the columns `statusCode` and `string`.",
        lambda status, text: {"statusCode": status, "string": text},
    ),
    _declared(
        "tHttpRequest",
        "Makes an HTTP request, and adds the column `ResponseContent`.",
        lambda _, text: {"ResponseContent": text},
    ),
    _declared(
        "tREST",
        "Makes an HTTP request, and adds the columns `Body` and `ERROR_CODE`, which "
        "is None for a status of 2xx.",
        lambda status, text: {
            "Body": text,
            "ERROR_CODE": call(_UNLESS_SUCCESS, INT.or_none(), status),
        },
    ),
    _declared(
        "tFileFetch",
        "Saves an HTTP response of any size as a file, which appears when it is whole.",
        lambda status, text: {},
        (FILE,),
    ),
)
