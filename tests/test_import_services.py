"""Imported HTTP, mail and FTP components, against servers on the loopback address."""

import os

import pytest

from servers import (
    HOST,
    PASSWORD,
    USER,
    ftp_server,
    mail_server,
    sftp_server,
    surroundings,  # noqa: F401
    web_server,
)
from test_import_orchestration import get, in_turn, lines, says

ANSWER = {
    "RESPONSE": "statusCode Integer, body Document, string String",
    "FAULT": "errorCode Integer, errorMessage String",
}


def test_rest_client(talend, monkeypatch):
    monkeypatch.setenv("TRESTCLIENT_1_X_API_KEY", "from-outside")
    job = talend.job()
    with web_server() as web:
        web.routes["/v1/a/b"] = [
            (200, '[{"n": 1.50, "a b": "<"}, {"n": null}]'),
            (404, "gone"),
            (200, '{"only": [1, 2]}'),
        ]
        rows = lines(talend, job, "string String, path String", "{};a/b\n[];a/b\n")
        client = job.add(
            "tRESTClient", ANSWER, URL=f'"{web.url}/v1"', PATH="row1.path", METHOD="POST",
            CONTENT_TYPE="application/json", ACCEPT_TYPE="application/json",
            QUERY=[{"NAME": '"q"', "VALUE": '"x y"'}],
            HEADERS=[{"NAME": '"X-Api-Key"', "VALUE": '"typed-in"'}],
        )  # fmt: skip
        job.link(rows, client)
        for connector, columns in ANSWER.items():
            job.link(client, job.add("tLogRow", columns), connector, output=connector)
        bare = job.add(
            "tRESTClient",
            ANSWER,
            URL=f'"{web.url}/v1/a/b"',
            ACCEPT_TYPE="application/json",
            WRAP_JSON_RESPONSE=False,
        )
        job.link(
            bare,
            job.add("tLogRow", "body Document"),
            "RESPONSE",
            output="RESPONSE",
        )
        in_turn(job, rows, bare)
        assert talend.output().splitlines() == [
            "200|<root><root><n>1.50</n><a_b>&lt;</a_b></root><root><n></n></root></root>|",
            *("404|gone", "<only><only>1</only><only>2</only></only>"),
        ]
    first = web.seen[0]
    assert (first.command, first.body) == ("POST", b"{}")
    assert first.path in ("/v1/a/b?q=x+y", "/v1/a/b?q=x%20y")
    assert first.headers["X-Api-Key"] == "from-outside"
    assert "typed-in" not in talend.source()


def test_other_requests(talend, monkeypatch):
    monkeypatch.setenv("TREST_1_URL_1", "sesame")
    job, content = talend.job(), "ResponseContent String"
    with web_server() as web:
        web.routes["/no"] = [(500, "broken")]
        rest = job.add(
            "tREST",
            "Body String, ERROR_CODE Integer",
            URL=f'"{web.url}/no?api_key=typed-in&a=1"',
            METHOD="PUT",
            BODY='"b"',
        )
        job.link(rest, job.add("tLogRow", "Body String, ERROR_CODE Integer"))
        refused = job.add("tHttpRequest", content, URI=f'"{web.url}/no"')
        saved = job.add(
            "tHttpRequest",
            content,
            URI=f'"{web.url}/"',
            OUT_TO_FILE=True,
            OUT_FILE_NAME='"page"',
        )
        for source in (refused, saved):
            job.link(source, job.add("tLogRow", content))
        fetch = job.add(
            "tFileFetch",
            URI=f'"{web.url}/a/" + jobName',
            DIRECTORY='"got"',
            FILENAME='""',
        )
        in_turn(job, rest, refused, saved, fetch)
        assert talend.output() == "broken|500\n\nok\n"
    assert (web.seen[0].command, web.seen[0].path) == ("PUT", "/no?api_key=sesame&a=1")
    assert talend.project.read("page") == talend.project.read("got/Test") == "ok"


def test_mail(talend, monkeypatch):
    monkeypatch.setenv("TSENDMAIL_1_AUTH_PASSWORD", PASSWORD)
    talend.project.write("report.csv", "1\n")
    job = talend.job()
    job.context(bold="<b>done</b>")
    with mail_server("none") as box:
        job.add(
            "tSendMail", SMTP_HOST=f'"{HOST}"', SMTP_PORT=box.address.rpartition("=")[2],
            NEED_AUTH=True, AUTH_USERNAME=f'"{USER}"', AUTH_PASSWORD='"typed-in"',
            FROM='"job@a.test"', TO='"bob@b.test;cy@b.test"', CC='""', SUBJECT="jobName",
            MESSAGE='"<p>" + context.bold', TEXT_SUBTYPE="html", CHECK_ATTACHMENT=False,
            ATTACHMENTS=[{"FILE": '"report.csv"'}, {"FILE": '"absent"'}],
        )  # fmt: skip
        talend.output()
    (mail,) = box.mails
    assert mail.envelope.rcpt_tos == ["bob@b.test", "cy@b.test"] and box.logins
    assert mail.get_body(["html"]).get_content().strip() == "<p><b>done</b>"
    assert [it.get_filename() for it in mail.iter_attachments()] == ["report.csv"]


@pytest.mark.parametrize("server", [ftp_server, sftp_server])
def test_transfers(talend, monkeypatch, server):
    monkeypatch.setenv("TFTPCONNECTION_1_PASS", PASSWORD)
    for name in ("remote/out/a.csv", "remote/out/b.txt", "remote/in/old", "send/c.csv"):
        talend.project.write(name, name)
    remote, job = talend.project.folder / "remote", talend.job()
    os.utime(remote / "out/a.csv", (0, 1_700_000_000))

    def step(kind, folder, *files, columns=None, **settings):
        rows = [dict(zip(("FILEMASK", "NEWNAME"), it.split(" as "))) for it in files]
        shared = {"USE_EXISTING_CONNECTION": True, "CONNECTION": "tFTPConnection_1"}
        return job.add(
            kind, columns, REMOTEDIR=f'"{folder}"', FILES=rows, **shared, **settings
        )

    with server(remote) as port:
        opener = job.add(
            "tFTPConnection",
            HOST=f'"{HOST}"',
            PORT=port,
            USER=f'"{USER}"',
            PASS='"typed-in"',
            SFTP=server is sftp_server,
        )
        files = step("tFTPFileList", "/out", '"*.csv"')
        path = get(f"{files}_CURRENT_FILEPATH")
        job.link(
            files, step("tFTPGet", "/", path, '"absent"', LOCALDIR='"got"'), "ITERATE"
        )
        facts = step(
            "tFTPFileProperties",
            "/out",
            columns="size Long, mtime Long",
            FILENAME='"a.csv"',
        )
        job.link(facts, job.add("tLogRow", "size Long, mtime Long"))
        in_turn(
            job,
            opener,
            files,
            facts,
            step("tFTPPut", "/in", '"*.csv"', '"c.csv" as "d.csv"', LOCALDIR='"send"'),
            step("tFTPRename", "/out", '"absent" as "x"', DIE_ON_ERROR=False),
            step("tFTPRename", "/out", '"a.csv" as "/in/e.csv"'),
            step("tFTPDelete", "/in", '"old"', '"absent"'),
            step("tFTPFileExist", "/in", FILENAME='"old"'),
            says(job, get("tFTPFileExist_1_EXISTS", "Boolean")),
            job.add("tFTPClose", CONNECTION=opener),
        )
        assert talend.output() == "16|1700000000000\nfalse\n"
    assert talend.project.read("got/a.csv") == "remote/out/a.csv"
    assert sorted(os.listdir(remote / "in")) == ["c.csv", "d.csv", "e.csv"]
