"""tSendMail."""

from tjc.importer.converters.action_settings import (
    filled,
    login_password,
    masks_of,
    named_values,
    required,
    unescaped_text,
    whole_number,
)
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes


@converts("tSendMail", ignores=["SET_LOCALHOST", "USE_TWO_LINE_TOKEN"])
def _mail(draft: Draft) -> None:
    mode, port = draft.text("AUTH_MODE"), whole_number(draft, "SMTP_PORT")
    if mode not in ("", "BASIC", "NO_AUTH"):
        raise Untranslatable("a mail server's login by OAuth")
    logs_in = draft.flag("NEED_AUTH") and not mode or mode == "BASIC"
    security = "starttls" if draft.flag("STARTTLS") else "none"
    if draft.flag("SSL") and (security == "none" or draft.text("SMTP_PORT") != "587"):
        security = "ssl"
    is_html = draft.text("TEXT_SUBTYPE") == "html" and draft.text("MESSAGE")
    files, checks = masks_of(draft, "ATTACHMENTS", "FILE") or [], draft.flag(
        "CHECK_ATTACHMENT", True
    )
    headers = named_values(draft, "HEADERS", "KEY", "VALUE")
    draft.add(
        "tSendMail",
        host=required(draft, "SMTP_HOST"),
        port=port,
        security=security,
        user=draft.value("AUTH_USERNAME") if logs_in else None,
        password=login_password(draft, "AUTH_PASSWORD") if logs_in else None,
        clear_login=logs_in and security == "none",
        **{"from": required(draft, "FROM")},
        from_name=(
            filled(draft, "PERSONAL_NAME") if draft.flag("NEED_PERSONAL_NAME") else None
        ),
        **{it.lower(): filled(draft, it) for it in ("TO", "CC", "BCC", "SUBJECT")},
        text=None if is_html else filled(draft, "MESSAGE"),
        html=unescaped_text(draft, draft.text("MESSAGE")) if is_html else None,
        attachments=[nodes.logic("or", [it, ""]) if it.optional else it for it in files]
        or None,
        missing_ok=bool(files) and not checks,
        headers={name: revealed(it) for name, it in headers.items()} or None,
        importance=draft.text("IMPORTANCE", "Normal").lower(),
        die_on_error=draft.flag("DIE_ON_ERROR", True),
    )
