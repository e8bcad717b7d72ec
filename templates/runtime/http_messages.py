"""Putting a job's values into a request, where they stay values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from email.message import Message
from typing import IO, Any
from urllib.parse import SplitResult, quote, urlsplit

from .failure import BadValue
from .run import JobRun, conceal
from .services import concealed_base64, single_line

HTTP_PORTS = {"http": 80, "https": 443}
URL_MARKS = "%/:?@!$&'()*+,;=[]"


def url_value(run: JobRun, text: str, safe: str = "") -> str:
    encoded = quote(text, safe)
    if encoded != text and run.masked(text) != text:
        conceal(run, encoded)
    return encoded


def url_segment(run: JobRun, text: str | None) -> str:
    """An empty one would name the folder, as `.` does, and is refused like it."""
    return url_value(run, text or ".")


def url_fields(run: JobRun, fields: Mapping[str, Any]) -> str:
    return "&".join(
        f"{quote(name, '')}={url_value(run, text)}"
        for name, value in fields.items()
        for text in (value if isinstance(value, list) else [value])
        if text is not None
    )


def split_http_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(single_line("the URL", url.replace("\t", "%09")))
        has_host = parts.port != 0 and (parts.hostname or "").encode("idna")
    except BadValue:
        raise
    except ValueError:
        raise BadValue("the URL has a malformed host or port") from None
    if "@" in parts.netloc:
        raise BadValue("the URL holds a login; give it as `user` and `password`")
    if parts.scheme not in HTTP_PORTS or not has_host or re.search("[% ]", parts[1]):
        shown = url.partition("?")[0]
        raise BadValue(f"{shown!r} does not start with http:// or https:// and a host")
    if re.search(r"(?i)/(\.|%2e){1,2}(/|$)", parts.path):
        raise BadValue(f"a part of the path {parts.path} is empty, `.` or `..`")
    return parts


class HttpRequest:
    def __init__(
        self,
        run: JobRun,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: IO[bytes] | None,
    ) -> None:
        self.method, self.url, self.headers, self.body = method, url, headers, body
        parts = split_http_url(url)
        self.scheme = parts.scheme
        self.host = (parts.hostname or "").encode("idna").decode()
        self.port = parts.port or HTTP_PORTS[parts.scheme]
        self.origin = self.scheme, self.host, self.port
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self.target = url_value(run, target, URL_MARKS)
        # A query often holds a key, so messages leave it out.
        self.label = f"{method} {parts.scheme}://{parts.netloc}{parts.path}"


def http_headers(
    given: Mapping[str, str | None], defaults: Mapping[str, str | None]
) -> dict[str, str]:
    names = {name.lower() for name, value in given.items() if value is not None}
    kept = [it for it in defaults.items() if it[0].lower() not in names]
    found = {name: text for name, text in [*kept, *given.items()] if text is not None}
    for name, text in found.items():
        if not single_line(f"the header {name}", text).isascii():
            raise BadValue(f"the header {name} is not ASCII: {text!r}")
    return found


def http_authorization(
    run: JobRun, user: str | None, password: str | None, token: str | None
) -> str | None:
    if token is not None:
        return f"Bearer {conceal(run, token)}"
    if user is None:
        return None
    if ":" in user:
        raise BadValue("`user` cannot hold a colon")
    return "Basic " + concealed_base64(run, f"{user}:{conceal(run, password or '')}")


def encoded_http_body(text: str, headers: Mapping[str, str]) -> bytes:
    fields = Message()
    for name, value in headers.items():
        fields[name] = value
    try:
        return text.encode(fields.get_content_charset("utf-8"))
    except (LookupError, UnicodeError) as error:
        raise BadValue(f"the body does not fit its Content-Type: {error}") from None
