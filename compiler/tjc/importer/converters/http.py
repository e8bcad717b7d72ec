"""tHttpRequest, tREST, tRESTClient and tFileFetch."""

import re
from dataclasses import replace

from tjc.importer.columns import by_name, type_of, unset_value
from tjc.importer.converters.action_settings import (
    filled,
    login_password,
    named_values,
    required,
    seconds_from,
    typed_in_secret,
    unescaped_text,
)
from tjc.importer.draft import Draft
from tjc.importer.java.spelling import python_text
from tjc.importer.model import Column, Columns
from tjc.importer.passwords import without_embedded
from tjc.importer.registry import converts
from tjc.importer.shape import flow_of
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

Options = dict[str, object]
_FORM, _JSON = "application/x-www-form-urlencoded", "application/json"
_STATUS, _TEXT = nodes.member("row", "statusCode"), nodes.member("row", "string")


def _url(draft: Draft, name: str, path: str = "") -> tree.Node:
    if not draft.text(name):
        raise Untranslatable(f"a {draft.component.kind} with no address")
    return unescaped_text(draft, draft.text(name) + path, is_url=True)


def _login(draft: Draft, user: str, password: str) -> Options:
    return {
        "user": draft.value(user) or "",
        "password": login_password(draft, password),
    }


def _seconds(draft: Draft, name: str) -> Value | None:
    """0 was no limit."""
    value = draft.value(name, None)
    return value if value and value.type != "String" and value.constant != 0 else None


def _headers(given: dict[str, Value], **defaults: str | None) -> Options | None:
    taken = {it.lower() for it in given}
    ours = {k.replace("_", "-"): it for k, it in defaults.items() if it}
    headers: Options = {k: it for k, it in ours.items() if k.lower() not in taken}
    headers |= {
        k: it
        for k, it in given.items()
        if k.lower() not in ("content-length", "transfer-encoding")
    }
    return headers or None


def _answers(draft: Draft, *columns: Column) -> None:
    """Our component adds these to the incoming row."""
    kept = tuple(it for it in draft.incoming if it.name not in by_name(columns))
    draft.incoming = (*kept, *columns)
    if draft.is_linked():
        draft.adapt()
    draft.gives(draft.incoming)


@converts("tHttpRequest", "tHttpRequest", "tFileFetch", ignores=["CREATE_DIRS"])
def _http_request(draft: Draft) -> None:
    posts, dies = draft.text("METHOD_CHOSED") == "POST", draft.flag("DIE_ON_ERROR")
    body = filled(draft, "POST_PARAMS_FROM_FILE") if posts else None
    headers = named_values(draft, "HEADERS", "HEADER_NAME", "HEADER_VALUE")
    options: Options = {
        "url": _url(draft, "URI"),
        "method": "POST" if posts and not body else None,
        "headers": _headers(headers, Content_Type=_FORM if body else None),
        "body_file": body,
        **(_login(draft, "USR", "PWD") if draft.flag("NEED_AUTHENTICATION") else {}),
        "die_on_error": dies,
    }
    if draft.flag("TIMEOUT_SETTING"):
        options["connect_timeout"] = _seconds(draft, "CONNECT_TIMEOUT")
        options["read_timeout"] = _seconds(draft, "READ_TIMEOUT")
    if draft.flag("OUT_TO_FILE"):
        _saved(draft, options)
        return
    draft.add("tHttpRequest", **options)
    content = Column("ResponseContent", "String", not dies)
    if not dies and draft.is_linked():  # Talend gives no text with a refusal.
        status = nodes.member(draft.name, "RESPONSE_CODE")
        text = nodes.choice(
            nodes.compare(status, "==", 200), nodes.member("row", content.name), ""
        )
        draft.add_columns(
            nodes.record([nodes.star(), nodes.entry(content.name, text)]),
            draft.incoming,
        )
    _answers(draft, content)


def _saved(draft: Draft, options: Options) -> None:
    """Any row is read back from the file."""
    file = required(draft, "OUT_FILE_NAME")
    fetch = draft.add("tFileFetch", **options, file=file)
    if not draft.is_linked():
        return
    if draft.inputs:
        raise Untranslatable("a tHttpRequest that passes rows on and writes a file")
    content = Column("ResponseContent", "String", False)
    draft.parts.append(draft.made("tFileInputRaw", file=file))
    is_saved = nodes.compare(nodes.member(draft.name, "RESPONSE_CODE"), "==", 200)
    draft.link(fetch, "run_if", draft.parts[-1], is_saved)
    if not options["die_on_error"]:
        draft.differs(
            "A refused tHttpRequest that writes a file gives no row; Talend gave an empty one."
        )
    entry = nodes.entry(content.name, nodes.member("row", "content"))
    draft.add_columns(nodes.record([entry]), (content,))
    _answers(draft, content)


@converts("tREST")
def _rest(draft: Draft) -> None:
    method = draft.text("METHOD", "GET")
    code = without_embedded(
        re.sub(r"[\r\n]", " ", draft.text("BODY")) or '""',
        lambda number: python_text(typed_in_secret(draft, f"body_{number}").node),
    )
    draft.add(
        "tREST",
        url=_url(draft, "URL"),
        method=None if method in ("GET", "POST") else method,
        headers=_headers(named_values(draft, "HEADERS", "NAME", "VALUE")),
        body=draft.java(code, "String") if method in ("POST", "PUT") else None,
        any_status=True,
    )
    _answers(draft, Column("Body", "String", False), Column("ERROR_CODE", "Integer"))


@converts(
    "tFileFetch",
    ignores=["MAKEDIRS", "PRINT", "SINGLE_COOKIE", "REDIRECT_302_AS_303", "POST"],
)
def _fetch(draft: Draft) -> None:
    if not draft.text("PROTO", "http").startswith("http"):
        raise Untranslatable(f"a tFileFetch by {draft.text('PROTO')}")
    url = _url(draft, "URI")
    name: object = filled(draft, "FILENAME")
    if not name and isinstance(url, tree.String):
        name = url.value.rpartition("/")[2]
    elif not name:
        name = nodes.index(nodes.method(required(draft, "URI"), "rpartition", "/"), 2)
    posts = draft.flag("POST")
    fields = (
        named_values(
            draft, "COMMON_PARAMS", "COMMON_PARAMS_NAME", "COMMON_PARAMS_VALUE"
        )
        if posts
        else {}
    )
    if fields:
        draft.differs(
            "tFileFetch posts its parameters URL-encoded; Talend sent them as multipart."
        )
    headers = (
        named_values(draft, "HEADERS", "HEADER_NAME", "HEADER_VALUE")
        if draft.flag("ADD_HEADER")
        else {}
    )
    timeout = _seconds(draft, "TIMEOUT")
    draft.add(
        "tFileFetch",
        url=url,
        file=nodes.formatted([required(draft, "DIRECTORY"), "/", name]),
        method="POST" if posts and not fields else None,
        form=fields or None,
        headers=_headers(headers),
        **(
            _login(draft, "AUTH_USERNAME", "AUTH_PASSWORD")
            if draft.flag("NEED_AUTH")
            else {}
        ),
        follow_redirects=draft.flag("REDIRECT") or not posts,
        connect_timeout=seconds_from(timeout),
        verify=not draft.flag("TRUST_ALL_SERVER"),
        die_on_error=draft.flag("DIE_ON_ERROR", True),
    )


@converts(
    "tRESTClient",
    ignores=[
        "LOG_MESSAGES",
        "ENABLE_WEBCLIENT_OPERATION_REPORTING",
        "DISABLE_CHUNKED_ENCODING",
        "CHECK_SERVER_IDENTITY",
        "REDIRECT_NON_SAME_HOST",
        "UNWRAP_JSON_REQUEST",
        "CONVERT_TYPES_TO_STRINGS",
        "WRAP_JSON_RESPONSE",
        "CONVERT_RESPONSE_TO_DOM",
    ],
)
def _rest_client(draft: Draft) -> None:
    method, accepted = draft.text("METHOD", "GET"), draft.text("ACCEPT_TYPE")
    sent = draft.text("CONTENT_TYPE") if method not in ("GET", "DELETE") else ""
    if "multipart" in sent + accepted:
        raise Untranslatable("a multipart request")
    fields = named_values(draft, "QUERY", "NAME", "VALUE")
    has_faults, dies = draft.is_linked("FAULT"), draft.flag("DIE_ON_ERROR", True)
    converts_any = accepted in ("", "*/*") and _gives_document(draft)
    draft.main = draft.add(
        "tRESTClient",
        url=_url(draft, "URL", _path(draft)),
        method=None if method == "GET" else method,
        **{"form" if sent == _FORM else "query": fields or None},
        headers=_headers(
            named_values(draft, "HEADERS", "NAME", "VALUE"),
            Accept=accepted,
            Content_Type=sent,
        ),
        body=_request_body(draft, sent),
        **_authentication(draft),
        any_status=has_faults,
        die_on_error=dies,
        follow_redirects=draft.flag("FOLLOW_REDIRECTS"),
        connect_timeout=_seconds(draft, "CONNECTION_TIMEOUT"),
        read_timeout=_seconds(draft, "RECEIVE_TIMEOUT"),
        response_headers=["Content-Type"] if converts_any else None,
    )
    outputs = []
    if draft.is_linked("RESPONSE"):
        is_fine = nodes.compare(_STATUS, "<", 300) if has_faults or not dies else None
        outputs.append(_output(draft, "RESPONSE", is_fine, _response(draft, accepted)))
    if has_faults:
        fault: dict[str, tree.Node] = {"errorCode": _STATUS, "errorMessage": _TEXT}
        outputs.append(
            _output(draft, "FAULT", nodes.compare(_STATUS, ">=", 300), fault)
        )
    if outputs:
        draft.add_map(it for it, _ in outputs)
    for output, columns in outputs:
        assert output.name
        draft.gives(columns, output.name.text.upper(), output.name.text)


def _path(draft: Draft) -> str:
    """Java that joins the relative path to the URL with one slash."""
    if not (path := filled(draft, "PATH")):
        return ""
    code, base = draft.text("PATH"), draft.text("URL")
    slashes = base.endswith('/"') + code.startswith('"/')
    if slashes == 2:
        code = '"' + code[2:]
    elif not slashes and (path.constant is None or not base.endswith('"')):
        draft.differs(
            "A computed URL and its relative path are joined with a slash, even if one has it."
        )
    return f' + "/" + {code}' if not slashes else f" + {code}"


def _request_body(draft: Draft, sent: str) -> object:
    known = [it for it in ("body", "string") if it in by_name(draft.incoming)]
    if sent in ("", _FORM) or not known:
        return None
    if sent == _JSON and "body" in known:
        job = draft.job
        kinds = {
            job.components[it].kind for it in flow_of(job.links, draft.component.name)
        }
        if (
            kinds & {"tXMLMap", "tWriteXMLField"}
            or "parseTo_Document" in job.process.java
        ):
            raise Untranslatable("an XML document that is sent as JSON")
        known.remove("body")
    values = [nodes.member("row", it) for it in known]
    return nodes.call("coalesce", *values) if values[1:] else next(iter(values), None)


def _authentication(draft: Draft) -> Options:
    if not draft.flag("NEED_AUTH"):
        return {}
    kind = draft.text("AUTH_TYPE", "BASIC")
    if kind == "OAUTH2_BEARER":
        return {"token": login_password(draft, "AUTH_BEARER_TOKEN")}
    if kind != "BASIC":
        raise Untranslatable(f"a login by {kind}")
    return _login(draft, "AUTH_USERNAME", "AUTH_PASSWORD")


def _gives_document(draft: Draft) -> bool:
    is_text = draft.text("ACCEPT_TYPE").startswith("text/plain")
    return (
        draft.flag("CONVERT_RESPONSE_TO_DOM", True)
        and not is_text
        and draft.is_linked("RESPONSE")
    )


def _response(draft: Draft, accepted: str) -> dict[str, tree.Node]:
    if not _gives_document(draft):
        return {"statusCode": _STATUS, "string": _TEXT}
    root = ["root"] * draft.flag("WRAP_JSON_RESPONSE", True)
    document: tree.Node = nodes.call("json_to_xml", _TEXT, *root)
    if accepted in ("", "*/*"):
        is_json = nodes.compare("json", "in", nodes.member("row", "Content-Type"))
        document = nodes.choice(is_json, document, _TEXT)
    return {"statusCode": _STATUS, "body": _TEXT if "xml" in accepted else document}


def _output(
    draft: Draft, connector: str, test: tree.Node | None, values: dict[str, tree.Node]
) -> tuple[tree.Output, Columns]:
    columns = tuple(replace(it, pattern=None) for it in draft.schema(connector))
    entries = (
        (
            nodes.entry(it.name, values[it.name])
            if it.name in values
            else nodes.entry(it.name, nodes.node(unset_value(it)), type_of(it))
        )
        for it in columns
    )
    name, mode = nodes.name(connector.lower()), "where" if test else ""
    return tree.Output(nodes.NOWHERE, name, mode, test, nodes.record(entries)), columns
