"""tHttpRequest, tREST, tRESTClient and tFileFetch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from http.client import HTTPResponse
from io import BytesIO
from typing import IO, Any

from .actions import set_variables
from .failure import BadValue, explain
from .file_placing import lone_output
from .http_client import HTTP_ERRORS, HttpClient, response_chunks
from .http_messages import (
    HttpRequest,
    encoded_http_body,
    http_authorization,
    http_headers,
    url_fields,
)
from .run import JobRun
from .services import ServiceFailure, service_error_columns


def http_request(
    run: JobRun,
    url: str,
    method: str | None = None,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, str | None] | None = None,
    body: str | None = None,
    content_type: str = "text/plain; charset=utf-8",
    form: Mapping[str, Any] | None = None,
    body_file: str | None = None,
    user: str | None = None,
    password: str | None = None,
    token: str | None = None,
    accept_status: Sequence[int] = (),
    any_status: bool = False,
    response_headers: Sequence[str] = (),
    encoding: str | None = None,
    max_megabytes: float = 100,
    file: str | None = None,
    on_error: str = "fail",
    row: Sequence[Any] = (),
    **settings: Any,
) -> list[tuple[Any, ...]]:
    """One row: `row`, the status, the text, the named headers, and any error."""

    def receive(response: HTTPResponse) -> bytes:
        set_variables(run, run.component, CONNECTED=True, RESPONSE_CODE=response.status)
        if file is not None and response.status // 100 == 2:
            save_response(run, response, file)
            return b""
        return held_body(response_chunks(run, response), max_megabytes, request.label)

    set_variables(run, run.component, CONNECTED=False, RESPONSE_CODE=None)
    status, text, errors = None, None, ("", "")
    fields: list[str | None] = [None] * len(response_headers)
    try:
        with ExitStack() as cleanup:
            if form is not None:
                body = url_fields(run, form)
                content_type = "application/x-www-form-urlencoded"
            elif body_file is not None:
                content_type = "application/octet-stream"
            has_body = body is not None or body_file is not None
            defaults = {
                "User-Agent": "tjc",
                "Accept-Encoding": "gzip",
                "Content-Type": content_type if has_body else None,
                "Authorization": http_authorization(run, user, password, token),
            }
            sent = http_headers(headers or {}, defaults)
            data = None if body is None else BytesIO(encoded_http_body(body, sent))
            request = HttpRequest(
                run,
                http_method(method or ("POST" if has_body else "GET")),
                with_query(url, url_fields(run, query or {})),
                sent,
                data if body_file is None else open_http_body(body_file, cleanup),
            )
            response, content = HttpClient(run, **settings).fetch(request, receive)
        status = response.status
        fields = [response.getheader(name) for name in response_headers]
        is_wanted = status // 100 == 2 or status in accept_status
        text = response_text(response, content, encoding, is_wanted, request.label)
        if not (is_wanted or any_status):
            lines = [f"{request.label}: {status} {response.reason}", run.masked(text)]
            raise ServiceFailure("\n".join(lines)[:2000].strip(), status)
    except BadValue as error:
        errors = service_error_columns(run, error, on_error)
    return [(*row, status, text, *fields, *errors)]


def http_method(name: str) -> str:
    if not (name.isascii() and name.isalpha()):
        raise BadValue(f"{name!r} is not an HTTP method")
    return name.upper()


def with_query(url: str, fields: str) -> str:
    url = url.partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{fields}" if fields else url


def open_http_body(path: str, cleanup: ExitStack) -> IO[bytes]:
    try:
        return cleanup.enter_context(open(path, "rb"))
    except OSError as error:
        raise BadValue(explain(error)) from None


def held_body(chunks: Iterable[bytes], max_megabytes: float, label: str) -> bytes:
    held = BytesIO()
    for chunk in chunks:
        held.write(chunk)
        if held.tell() > max_megabytes * 1e6:
            raise BadValue(
                f"{label}: the response has more than {max_megabytes:g} MB; "
                "save it with tFileFetch, or raise `max_megabytes`"
            )
    return held.getvalue()


def response_text(
    response: HTTPResponse, body: bytes, encoding: str | None, strict: bool, label: str
) -> str:
    charset = encoding or response.headers.get_content_charset("utf-8")
    try:
        return body.decode(charset, "strict" if strict else "replace")
    except (LookupError, UnicodeError):
        message = f"{label}: the response cannot be read as {charset}; set `encoding`"
        raise BadValue(message) from None


def save_response(run: JobRun, response: HTTPResponse, file: str) -> None:
    with lone_output(run, file) as output:
        try:
            for chunk in response_chunks(run, response):
                output.write(chunk)
        except HTTP_ERRORS as error:
            if output.direct:  # A retry would repeat what a pipe has already got.
                raise ServiceFailure(f"the download to {file} broke off") from error
            raise
