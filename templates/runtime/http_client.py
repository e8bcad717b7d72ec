"""Sending a request: connections, proxies, retries and redirects."""

from __future__ import annotations

import os
import selectors
import ssl
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from gzip import GzipFile
from http.client import (
    HTTPConnection,
    HTTPException,
    HTTPResponse,
    HTTPSConnection,
    IncompleteRead,
)
from time import time
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

from .actions import pause
from .http_messages import URL_MARKS, HttpRequest, http_authorization
from .run import JobRun
from .services import TRANSFER_BYTES, ServiceFailure, network_problem, tls_context

MOST_REDIRECTS = 10
LONGEST_HTTP_WAIT = 120
IDEMPOTENT_METHODS = ("GET", "HEAD", "PUT", "DELETE", "OPTIONS")
BUSY_STATUSES = (429, 502, 503, 504)
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
# Any other header may be a credential.
HARMLESS_HEADERS = ("accept", "accept-encoding", "accept-language", "user-agent")
HTTP_ERRORS = (OSError, HTTPException, EOFError, zlib.error)


class KeptConnection:
    """The last connection that a component used, which its next row may use again."""

    def __init__(self, component: str) -> None:
        self.component = component
        self.connection: HTTPConnection | None = None
        self.made_for: object = None
        self.target_prefix = ""
        self.proxy_headers: dict[str, str] = {}

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if self.connection:
            self.connection.close()

    def is_usable(self, purpose: object) -> bool:
        if not (self.connection and self.connection.sock and self.made_for == purpose):
            return False
        with selectors.DefaultSelector() as watched:
            watched.register(self.connection.sock, selectors.EVENT_READ)
            return not watched.select(0)  # Only its end can arrive unasked.


class HttpClient:
    def __init__(
        self,
        run: JobRun,
        kept: KeptConnection | None = None,
        connect_timeout: float = 30,
        read_timeout: float = 60,
        retries: int = 2,
        retry_wait: float = 1,
        idempotent: bool | None = None,
        follow_redirects: bool = True,
        ca_file: str | None = None,
        verify: bool = True,
    ) -> None:
        self.run, self.kept = run, kept or KeptConnection(run.component)
        self.connect_timeout, self.read_timeout = connect_timeout, read_timeout
        self.retries, self.retry_wait, self.idempotent = retries, retry_wait, idempotent
        self.follow_redirects, self.trust = follow_redirects, (ca_file, verify)

    def fetch(
        self, request: HttpRequest, receive: Callable[[HTTPResponse], bytes]
    ) -> tuple[HTTPResponse, bytes]:
        """The last response, and what `receive` made of its body."""
        for _ in range(MOST_REDIRECTS + 1):
            response, data = self.persist(request, receive)
            location = response.getheader("Location")
            is_moved = response.status in REDIRECT_STATUSES and self.follow_redirects
            if not (is_moved and location):
                return response, data
            request = self.redirected(request, response.status, location)
        message = f"{request.label}: more than {MOST_REDIRECTS} redirects"
        raise ServiceFailure(message, response.status)

    def redirected(self, old: HttpRequest, status: int, location: str) -> HttpRequest:
        def refusal(reason: str) -> ServiceFailure:
            shown = location.partition("?")[0]
            message = f"{old.label}: {status} redirect to {shown} refused: {reason}"
            return ServiceFailure(message, status)

        try:
            url = urljoin(old.url, quote(location, URL_MARKS + "#", "latin-1"))
            new = HttpRequest(self.run, old.method, url, old.headers, old.body)
        except ValueError as error:
            raise refusal(str(error)) from None
        if status == 303 and old.method != "HEAD":  # It is done; the result is there.
            new = HttpRequest(self.run, "GET", url, old.headers, None)
        if (old.scheme, new.scheme) == ("https", "http"):
            raise refusal("it leaves https")
        if status in (301, 302) and old.method not in ("GET", "HEAD"):
            raise refusal(f"it does not say whether the {old.method} was carried out")
        if new.origin != old.origin:
            if new.body:
                raise refusal("it would send the body to another origin")
            new.headers = {
                name: value
                for name, value in old.headers.items()
                if name.lower() in HARMLESS_HEADERS
            }
        return new

    def persist(
        self, request: HttpRequest, receive: Callable[[HTTPResponse], bytes]
    ) -> tuple[HTTPResponse, bytes]:
        """Try again where that cannot do the same thing twice."""
        may_repeat = self.idempotent
        if may_repeat is None:
            may_repeat = request.method in IDEMPOTENT_METHODS
        left, wait = self.retries, self.retry_wait
        while True:
            self.run.check_stop()
            connection, asked = None, 0.0
            try:
                connection = self.connection_for(request)
                with self.exchange(connection, request) as response:
                    data = receive(response)
                if not (response.status in BUSY_STATUSES and may_repeat and left > 0):
                    return response, data
                problem = f"{request.label}: {response.status} {response.reason}"
                asked = retry_after_seconds(response.getheader("Retry-After", ""))
            except BaseException as error:
                self.kept.close()
                if not isinstance(error, HTTP_ERRORS):
                    raise
                problem = f"{request.label}: {http_problem(error)}"
                if connection and not may_repeat:
                    message = f"{problem}; the server may have carried it out"
                    raise ServiceFailure(message) from error
                if left <= 0 or isinstance(error, ssl.SSLCertVerificationError):
                    raise ServiceFailure(problem) from error
            seconds = min(max(wait, asked), LONGEST_HTTP_WAIT)
            message = f"{problem}; trying again in {seconds:g} s"
            self.run.log("warn", message, self.run.component)
            pause(self.run, seconds)
            left, wait = left - 1, wait * 2

    def exchange(
        self, connection: HTTPConnection, request: HttpRequest
    ) -> HTTPResponse:
        headers = {**request.headers, **self.kept.proxy_headers}
        if request.body:
            headers["Content-Length"] = str(request.body.seek(0, os.SEEK_END))
            request.body.seek(0)
        target = self.kept.target_prefix + request.target
        connection.sock.settimeout(self.read_timeout)
        connection.request(request.method, target, request.body, headers)
        return connection.getresponse()

    def connection_for(self, request: HttpRequest) -> HTTPConnection:
        kept, purpose = self.kept, (request.origin, self.trust)
        if not (kept.connection and kept.is_usable(purpose)):
            kept.close()
            kept.connection, kept.made_for = self.new_connection(request), purpose
            kept.connection.connect()
        return kept.connection

    def new_connection(self, request: HttpRequest) -> HTTPConnection:
        host, port, login = request.host, request.port, {}
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        proxy = None if proxy_bypass(authority) else getproxies().get(request.scheme)
        if proxy:
            via = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            if via.scheme != "http":
                raise ServiceFailure(f"{request.scheme}_proxy must start with http://")
            host, port = via.hostname or "", via.port or 80
            user, password = via.username and unquote(via.username), via.password or ""
            if value := http_authorization(self.run, user, unquote(password), None):
                login = {"Proxy-Authorization": value}
        self.kept.target_prefix, self.kept.proxy_headers = "", {}
        if request.scheme == "http":
            if proxy:
                self.kept.target_prefix = f"http://{authority}"
                self.kept.proxy_headers = login
            return HTTPConnection(host, port, self.connect_timeout)
        connection = HTTPSConnection(
            host, port, timeout=self.connect_timeout, context=tls_context(*self.trust)
        )
        if proxy:
            connection.set_tunnel(request.host, request.port, login)
        return connection


def http_problem(error: BaseException) -> str:
    is_short = isinstance(error, (IncompleteRead, EOFError))
    return "the response was cut short" if is_short else network_problem(error)


def retry_after_seconds(header: str) -> float:
    with suppress(ValueError, OverflowError):
        moment = parsedate_tz(header)
        return mktime_tz(moment) - time() if moment else int(header)
    return 0


def response_chunks(run: JobRun, response: HTTPResponse) -> Iterator[bytes]:
    coding = response.getheader("Content-Encoding", "identity").lower()
    if coding not in ("identity", "gzip"):
        message = f"the response has the Content-Encoding {coding}; only gzip is read"
        raise ServiceFailure(message, "BAD_VALUE")
    source = GzipFile(fileobj=response) if coding == "gzip" else response
    while chunk := source.read(TRANSFER_BYTES):
        run.check_stop()
        yield chunk
    if response.length:  # Reading in parts does not notice it.
        raise IncompleteRead(b"", response.length)
