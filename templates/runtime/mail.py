"""tSendMail."""

from __future__ import annotations

import mimetypes
import os
import re
import smtplib
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from typing import Any

from .failure import BadValue, explain
from .run import JobRun, conceal
from .services import (
    ServiceFailure,
    concealed_base64,
    network_problem,
    service_error_columns,
    single_line,
    tls_context,
)

SMTP_PORTS = {"starttls": 587, "ssl": 465, "none": 25}
MAIL_PRIORITIES = {"high": "1", "low": "5"}
MOST_ATTACHED_MEGABYTES = 150


def html_value(text: str) -> str:
    from html import escape

    return escape(text)


def send_mail(
    run: JobRun,
    sender: str,
    to: str | None = None,
    cc: str | None = None,
    bcc: str | None = None,
    reply_to: str | None = None,
    from_name: str | None = None,
    to_name: str | None = None,
    subject: str | None = None,
    text: str | None = None,
    html: str | None = None,
    attachments: Sequence[str] = (),
    missing_ok: bool = False,
    headers: Mapping[str, str | None] | None = None,
    importance: str = "normal",
    on_error: str = "fail",
    row: Sequence[Any] = (),
    **server: Any,
) -> list[tuple[Any, ...]]:
    """One row: `row`, and any error."""
    run.check_stop()
    try:
        senders = mail_addresses("from", sender, from_name)
        shown = mail_addresses("to", to, to_name), mail_addresses("cc", cc)
        recipients = [*shown[0], *shown[1], *mail_addresses("bcc", bcc)]
        if len(senders) != 1 or not recipients:
            raise BadValue("a mail needs one sender and at least one recipient")
        message = mail_message(
            {
                "Date": formatdate(localtime=True),
                "Message-ID": make_msgid(domain=senders[0].domain),
                "From": senders,
                "To": shown[0],
                "Cc": shown[1],
                "Reply-To": mail_addresses("reply_to", reply_to),
                "Subject": subject,
                "Importance": None if importance == "normal" else importance,
                "X-Priority": MAIL_PRIORITIES.get(importance),
                **(headers or {}),
            },
            text,
            html,
        )
        if missing_ok:
            attachments = list(filter(os.path.exists, attachments))
        attach_files(message, attachments)
        deliver_mail(run, message.as_bytes(), senders[0], recipients, **server)
    except BadValue as error:
        return [(*row, *service_error_columns(run, error, on_error))]
    return [(*row, "", "")]


def mail_header_text(what: str, text: str) -> str:
    # A mail program would decode it, to other text or to a line break.
    if re.search(r"=\?[^?]*\?[bBqQ]\?", single_line(what, text)):
        raise BadValue(f"{what} holds a MIME encoded word: {text!r}")
    return text


def mail_addresses(
    option: str, listed: str | None, name: str | None = None
) -> list[Address]:
    listed = mail_header_text(f"`{option}`", listed or "")
    found = []
    for item in re.findall(r'(?:"(?:\\.|[^"\\])*"|[^,;])+', listed):
        if item.strip():
            found.append(mail_address(option, item.strip(), name))
    if name and len(found) > 1:
        raise BadValue(f"`{option}_name` is for one address, not for {listed!r}")
    return found


def mail_address(option: str, text: str, name: str | None) -> Address:
    name = name and mail_header_text(f"`{option}_name`", name)
    # The parser has no single kind of error for text that it cannot follow.
    with suppress(MessageError, ValueError, IndexError, AttributeError):
        header: Any = SMTP.header_factory("To", text)
        (found,) = header.addresses
        # It calls the dot in `J. Doe <j@example.org>` a defect too.
        defects = [it for it in header.defects if "period in" not in str(it)]
        if found.username and found.domain and not defects:
            domain = found.domain.encode("idna").decode()
            return Address(name or found.display_name, found.username, domain)
    raise BadValue(f"`{option}` holds {text!r}, which is not a mail address")


def mail_message(
    headers: Mapping[str, Any], text: str | None, html: str | None
) -> EmailMessage:
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    for name, value in headers.items():
        if isinstance(value, str):
            mail_header_text(f"the header {name}", value)
        if value:
            message[name] = value
    if html is not None and text is None:
        message.set_content(html, "html")
    else:
        message.set_content(text or "")
        if html is not None:
            message.add_alternative(html, "html")
    return message


def attach_files(message: EmailMessage, paths: Sequence[str]) -> None:
    try:
        if sum(map(os.path.getsize, paths)) > MOST_ATTACHED_MEGABYTES * 1e6:
            raise BadValue(f"the attachments exceed {MOST_ATTACHED_MEGABYTES} MB")
        for path in paths:
            name = mail_header_text("an attachment's name", os.path.basename(path))
            kind, compression = mimetypes.guess_type(name)
            if not kind or compression or kind.startswith("message/"):
                kind = "application/octet-stream"
            with open(path, "rb") as file:
                message.add_attachment(file.read(), *kind.split("/"), filename=name)
    except OSError as error:
        raise BadValue(f"cannot attach {explain(error)}") from None


def deliver_mail(
    run: JobRun,
    data: bytes,
    sender: Address,
    recipients: Sequence[Address],
    host: str,
    port: int | None = None,
    security: str = "starttls",
    user: str | None = None,
    password: str | None = None,
    ca_file: str | None = None,
    verify: bool = True,
    read_timeout: float = 60,
) -> None:
    port, password = port or SMTP_PORTS[security], conceal(run, password or "")
    if not host:
        raise BadValue("`host` is empty")
    try:
        if security == "ssl":
            context = tls_context(ca_file, verify)
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                host, port, timeout=read_timeout, context=context
            )
        else:
            server = smtplib.SMTP(host, port, timeout=read_timeout)
        with closing(server):
            if security == "starttls":
                server.starttls(context=tls_context(ca_file, verify))
            server.ehlo_or_helo_if_needed()
            if user:
                smtp_login(run, server, user, password or "")
            submit_mail(server, data, sender, recipients)
            with suppress(OSError):  # The mail has been accepted.
                server.quit()
    except smtplib.SMTPResponseException as error:
        reply = smtp_reply(error.smtp_code, error.smtp_error)
        raise ServiceFailure(f"{host}:{port} said {reply}", error.smtp_code) from error
    except OSError as error:
        raise ServiceFailure(f"{host}:{port}: {network_problem(error)}") from error


def smtp_login(run: JobRun, server: smtplib.SMTP, user: str, password: str) -> None:
    if not (user + password).isascii():
        raise BadValue("`user` and `password` must be ASCII")
    concealed_base64(run, password)
    concealed_base64(run, f"\0{user}\0{password}")
    server.login(user, password)


def submit_mail(
    server: smtplib.SMTP, data: bytes, sender: Address, recipients: Sequence[Address]
) -> None:
    """To all or to none, so that a failed mail can be sent again."""
    code, reply = server.mail(sender.addr_spec)
    if code == 250:
        addresses = dict.fromkeys(it.addr_spec for it in recipients)
        replies = {it: server.rcpt(it) for it in addresses}
        if refused := {k: v for k, v in replies.items() if v[0] not in (250, 251)}:
            listed = "; ".join(f"{k} ({smtp_reply(*v)})" for k, v in refused.items())
            message = f"nothing was sent, as the server refused {listed}"
            raise ServiceFailure(message, max(refused.values())[0])
        code, reply = server.data(data)
    if code != 250:
        raise smtplib.SMTPResponseException(code, reply)


def smtp_reply(code: int, text: bytes | str) -> str:
    return f"{code} {text if isinstance(text, str) else text.decode(errors='replace')}"
