import pytest

from servers import (
    PASSWORD,
    SECRET,
    errors_of,
    mail_server,
    surroundings,  # noqa: F401
)

LOGIN = 'user="ann", password=context.password'
PEOPLE = 'from="job@a.test", to="bob@b.test"'


def test_a_whole_mail(project):
    project.write("out/é report.csv", b"a\r\n\xff\n")
    project.write("out/log.txt.gz", b"\x1f\x8b")
    with mail_server("starttls") as box:
        project.output(f"""{SECRET}
            context {{ name: str = "<b>Ann & Co</b>" }}
            tSendMail(
                {box.address}, {LOGIN}, ca_file="ca.pem",
                from="job@a.test", from_name="Jobs, nightly <é>",
                to="bob@b.test; \\"Doe; J\\" <j@b.test>, J. Roe <r@bücher.test>;",
                cc="cc@b.test", bcc="hidden@b.test", reply_to="help@a.test",
                subject="Prêt {"x " * 60}.", text="é\\n.\\nend",
                html=f"<p title='{{context.name}}'>{{context.name:raw}} {{1.5:.2f}}</p>",
                attachments=["out/é report.csv", "out/log.txt.gz"],
                headers={{`X-Run` = 7, `X-None` = None}}, importance="high",
            )""")
    (mail,) = box.mails
    assert mail.envelope.rcpt_tos == [
        *(
            "bob@b.test",
            "j@b.test",
            "r@xn--bcher-kva.test",
            "cc@b.test",
            "hidden@b.test",
        )
    ]
    assert b"hidden" not in mail.envelope.content and mail.envelope.content.isascii()
    (sender,) = mail["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (
        "Jobs, nightly <é>",
        "job@a.test",
    )
    assert [it.display_name for it in mail["To"].addresses] == ["", "Doe; J", "J. Roe"]
    names = ("Subject", "Cc", "Reply-To", "X-Run", "X-None", "Importance", "X-Priority")
    assert [mail[it] for it in names] == [
        *(f"Prêt {'x ' * 60}.", "cc@b.test", "help@a.test", "7", None, "high", "1")
    ]
    assert mail.get_body(["plain"]).get_content().splitlines() == ["é", ".", "end"]
    assert mail.get_body(["html"]).get_content().strip() == (
        "<p title='&lt;b&gt;Ann &amp; Co&lt;/b&gt;'><b>Ann & Co</b> 1.50</p>"
    )
    assert [
        (it.get_filename(), it.get_content_type(), it.get_payload(decode=True))
        for it in mail.iter_attachments()
    ] == [
        ("é report.csv", "text/csv", b"a\r\n\xff\n"),
        ("log.txt.gz", "application/octet-stream", b"\x1f\x8b"),
    ]


def test_a_mail_for_each_row_or_a_reject(project):
    cases = {
        'subject = "a\\nBcc: x@b.test"': "BAD_VALUE the header Subject holds a line break",
        'subject = "=?utf-8?q?a=0Ab?="': "BAD_VALUE the header Subject holds a MIME",
        'name = "a\\r\\nX: 1"': "BAD_VALUE `to_name` holds a line break",
        'cc = "bob"': "BAD_VALUE `cc` holds 'bob', which is not a mail address",
        'cc = "a@b.test c@b.test"': "BAD_VALUE `cc` holds 'a@b.test c@b.test'",
        'cc = "a@"': "BAD_VALUE `cc` holds 'a@'",
        'cc = "nobody@b.test"': "550 nothing was sent, as the server refused nobody@",
        'subject = "spam"': "554 ",
        'file = "lost.csv"': "BAD_VALUE cannot attach lost.csv",
        'name = "x@b.test, <y@b.test>"': "sent",
    }
    with mail_server("none") as box:
        printed = project.output(
            f"""
            tFixedFlowInput(rows=[{", ".join(f"{{{it}}}" for it in cases)}])
                -> mail = tSendMail(
                    {box.address}, security="none", {PEOPLE}, to_name=row.name, cc=row.cc,
                    subject=row.subject, attachments=[row.file or "ca.pem"],
                    html=f"<i>{{row.name}}</i>" if row.name else "nameless",
                )
                -> tMsgBox(message="sent")
            mail.reject -> tMsgBox(message=f"{{row.errorCode}} {{row.errorMessage}}")"""
        )
    for line, wanted in zip(printed.splitlines(), cases.values(), strict=True):
        assert line.startswith(wanted)
    (mail,) = box.mails
    assert mail.envelope.rcpt_tos == ["bob@b.test"] and len(mail["To"].addresses) == 1
    assert "<i>x@b.test, &lt;y@b.test&gt;</i>" in mail.get_body().get_content()


@pytest.mark.parametrize(
    ("server", "options", "problem"),
    [
        ("ssl", 'security="ssl", ca_file="ca.pem"', None),
        ("ssl", 'security="ssl"', "the certificate is refused"),
        ("starttls", "", "the certificate is refused"),
        ("starttls", "verify=False", None),
        ("none", "", "STARTTLS extension not supported"),
        ("none", 'security="none", clear_login=True', None),
    ],
)
def test_the_password_goes_only_to_a_proven_server(project, server, options, problem):
    with mail_server(server) as box:
        done = project.job(
            f"{SECRET} tSendMail({box.address}, {PEOPLE}, {LOGIN}, {options})"
        )
    assert (problem or "") in done.stderr and done.returncode == bool(problem)
    assert len(box.mails) == len(box.logins) == (0 if problem else 1)


def test_a_failure_can_be_a_warning(project):
    with mail_server("starttls") as box:
        done = project.job(
            f"""{SECRET} tSendMail(
                {box.address}, {PEOPLE}, user="eve", password=context.password,
                ca_file="ca.pem", die_on_error=False,
            )""",
            "--log4jLevel=debug",
        )
    assert done.returncode == 0 and "said 535" in done.stderr
    assert PASSWORD not in done.stderr and not box.mails


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('from="a@a.test"', "this mail has no recipient"),
        (
            f'{PEOPLE}, {LOGIN}, security="none"',
            "the password would be sent unencrypted",
        ),
        (f'{PEOPLE}, html="<b>" + jobName', "`+` cannot tell the values in `html`"),
        (f'{PEOPLE}, html=f"{{context.password}}"', "a secret cannot be used here"),
        (f"{PEOPLE}, headers={{a = context.password}}", "a secret cannot be used here"),
        (f'{PEOPLE}, headers={{Bcc = "a@a.test"}}', "the header Bcc is set by"),
    ],
)
def test_compile_errors(project, options, message):
    (found,) = errors_of(project, f'{SECRET} tSendMail(host="", {options})')
    assert message in found
