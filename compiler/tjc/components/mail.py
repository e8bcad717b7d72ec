"""tSendMail."""

from tjc.components.declaration import REQUIRED, Declaration, Input, InTests, Option
from tjc.components.services import (
    DIE_ON_ERROR,
    PASSWORD,
    READ_TIMEOUT,
    TLS_OPTIONS,
    add_service_call,
    escaped_text,
    header_values,
    require_with,
)
from tjc.ir.expressions import Spelling
from tjc.ir.operators import MAIN, REJECT
from tjc.ir.types import BOOL, INT, SECRET, STR, list_of
lazy from tjc.analysis.site import Site

_OWN_HEADERS = (
    *("from", "to", "cc", "bcc", "reply-to", "subject", "date", "message-id"),
    *("content-type", "content-transfer-encoding", "mime-version"),
)
_COMPILE_TIME_ONLY = ("die_on_error", "clear_login")


def _check_mail(site: Site) -> None:
    require_with(site, "password", "user")
    if not site.failed and not site.nodes.keys() & {"to", "cc", "bcc"}:
        site.report.error(site.span, "this mail has no recipient", "add `to=...`")
    is_clear = site.constant("security") == "none" and "user" in site.nodes
    if is_clear and not site.constant("clear_login"):
        site.report.error(
            site.nodes["security"].span,
            "the password would be sent unencrypted",
            'use "starttls" or "ssl"; if it is meant, add clear_login=True',
        )


def _send(site: Site) -> None:
    _check_mail(site)
    given = site.given(*(it for it in site.options if it not in _COMPILE_TIME_ONLY))
    arguments = tuple(("sender" if k == "from" else k, v) for k, v in given)
    if "html" in site.nodes:
        html = escaped_text(
            site, "html", STR.or_none(), lambda *_: Spelling("html_value")
        )
        arguments += (("html", html),)
    arguments += header_values(site, _OWN_HEADERS, secrets=False)
    add_service_call(site, "send_mail", arguments)


def _text(name: str, doc: str) -> Option:
    return Option(name, STR.or_none(), None, doc)


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tSendMail",
        "Sends a mail by SMTP: to all its recipients or, if one is refused, to none.",
        _send,
        Input.OPTIONAL,
        options=(
            Option("host", STR, REQUIRED, "The mail server."),
            Option(
                "port",
                INT.or_none(),
                None,
                "If not given, 587, 465 or 25, by `security`.",
            ),
            Option(
                "security",
                STR,
                "starttls",
                "How the connection is encrypted.",
                choices=("starttls", "ssl", "none"),
            ),
            Option(
                "user", SECRET.or_none(), None, "The login, if the server needs one."
            ),
            PASSWORD,
            Option("from", STR, REQUIRED, 'As in `"Ann <ann@example.org>"`.'),
            _text("from_name", "The sender's name, whatever marks it holds."),
            _text("to", "Addresses, with `,` or `;` between them."),
            _text("to_name", "The name of the one address in `to`."),
            _text("cc", "Addresses that get a copy."),
            _text("bcc", "Addresses that get a copy, unseen by the others."),
            _text("reply_to", "Addresses for answers."),
            _text("subject", "One line."),
            _text("text", "The body as plain text."),
            Option(
                "html",
                "text",
                None,
                "The body as HTML. In an f-string, each value but `{x:raw}` is escaped.",
            ),
            Option("attachments", list_of(STR), None, "Paths of files; 150 MB in all."),
            Option(
                "missing_ok", BOOL, False, "Leave out attachments that are missing."
            ),
            Option(
                "headers",
                "assignments",
                None,
                'More headers, as in `{Keywords = "stock"}`.',
            ),
            Option(
                "importance",
                STR,
                "normal",
                "How mail programs mark it.",
                choices=("low", "normal", "high"),
            ),
            DIE_ON_ERROR,
            READ_TIMEOUT,
            *TLS_OPTIONS,
            Option(
                "clear_login",
                BOOL,
                False,
                'Allow a login with `security="none"`.',
                fixed=True,
            ),
        ),
        ports=(MAIN, REJECT),
        in_tests=InTests.CAPTURED,
    ),
)
