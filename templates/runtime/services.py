"""What the components that talk to a server have in common."""

from __future__ import annotations

import re
import ssl
from base64 import b64encode
from functools import cache

from .failure import BadValue, JobFailure
from .run import JobRun, conceal

TRANSFER_BYTES = 1 << 16


class ServiceFailure(BadValue):
    """`code` is the server's status or NO_ANSWER, for a reject row."""

    def __init__(self, message: str, code: int | str = "NO_ANSWER") -> None:
        super().__init__(message)
        self.code = str(code)


def service_error_columns(
    run: JobRun, error: BadValue, on_error: str
) -> tuple[str, str]:
    """`on_error` is "fail", "warn" or "reject"."""
    if on_error == "fail":
        raise error
    message = run.masked(str(error))
    run.globalMap[f"{run.component}_ERROR_MESSAGE"] = message
    if on_error == "warn":
        run.log("warn", message, run.component)
    return getattr(error, "code", "BAD_VALUE"), message


def network_problem(error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = error.verify_message.rstrip(".")
        return f"the certificate is refused: {reason}; for a private one, set `ca_file`"
    return getattr(error, "strerror", None) or str(error) or "the connection was closed"


def single_line(what: str, text: str) -> str:
    """A line break would end a header or a command, and start another."""
    if re.search(r"[\0-\x08\n-\x1f\x7f\x85\u2028\u2029]", text):
        raise BadValue(f"{what} holds a line break or a control character: {text!r}")
    return text


@cache
def tls_context(ca_file: str | None, verify: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise JobFailure(f"cannot read {ca_file}: {error.strerror}") from None
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def concealed_base64(run: JobRun, text: str) -> str:
    return str(conceal(run, b64encode(text.encode()).decode()))
