import base64
import gzip
import json
import socket
import threading
import time
from decimal import Decimal
from email.utils import formatdate
from urllib.parse import parse_qs, quote

import pytest

from servers import (
    HOST,
    PASSWORD,
    SECRET,
    errors_of,
    refusing_port,
    server_context,
    surroundings,  # noqa: F401
    web_server,
)


@pytest.fixture
def web():
    with web_server() as server:
        yield server


def outcomes(project, urls, options="", **more):
    """For each URL: `status|text` or, if it was rejected, `code|message`."""
    rows = ", ".join(f"{{url = {json.dumps(url)}}}" for url in urls)
    printed = project.output(
        f"""{SECRET}
        tFixedFlowInput(rows=[{rows}])
            -> api = tRESTClient(url=row.url, retry_wait=0, {options})
            -> tMsgBox(message=f"{{row.statusCode}}|{{row.string}}~")
        api.reject -> tMsgBox(message=f"{{row.errorCode}}|{{row.errorMessage}}~")""",
        **more,
    )
    return printed.split("~\n")[:-1]


def test_each_component_gives_its_columns(each_engine, web):
    web.routes["/a"] = [(201, "é", {"Link": "<next>"})]
    web.routes["/gone"] = [(404, "none")]
    printed = each_engine.output(f"""
        first = tHttpRequest(url="{web.url}/a") -> tLogRow(mode="basic")
        first.on_subjob_ok -> tMsgBox(message=f"{{first.RESPONSE_CODE}} {{first.CONNECTED}}")
        tREST(url="{web.url}/a") -> tMap {{ output {{ row.Body, row.ERROR_CODE }} }} -> tLogRow()
        tREST(url="{web.url}/gone", accept_status=[404]) -> tLogRow()
        tRESTClient(url="{web.url}/a", response_headers=["link", "ETag"]) -> tLogRow()
        tFixedFlowInput(rows=[{{id = 7}}])
            -> tRESTClient(url="{web.url}/a") -> tRESTClient(url="{web.url}/b") -> tLogRow()
        lost = tRESTClient(url="{web.url}/gone")
        lost.reject -> tMap {{ output {{ row.errorCode }} }} -> tLogRow()
        tRESTClient(url="{web.url}/gone", die_on_error=False) -> tLogRow()
        tRESTClient(url="{web.url}/last", method="head")""")
    assert printed.splitlines() == [
        *("é", "201 true", "é|", "none|404", "201|é|<next>|"),
        *("7|200|ok", "404", "404|none"),
    ]
    assert (web.seen[-1].command, web.seen[-1].path) == ("HEAD", "/last")


def test_values_stay_values(project, web):
    printed = project.output(f"""
        context {{ base: str = "{web.url}/v1", host: str = "{HOST}:{web.server_port}" }}
        tFixedFlowInput(rows=[
            {{id = "a/b?c#d é&e=%", note = "x"}}, {{id = "..", note = "x"}}, {{note = "x"}},
            {{id = "1", note = "x\\r\\nX-More: 1"}}, {{id = "2", note = "é"}}, {{id = "3"}},
        ])
            -> api = tREST(
                url=f"{{context.base}}/users/{{row.id}}?q={{url_encode(row.id)}}",
                query={{n = 1.50, `a b` = ["&", "="], note = None}},
                headers={{`X-Note` = row.note}},
            )
        api.reject -> tMsgBox(message=f"{{row.id}} {{row.errorCode}} {{row.errorMessage}}")
        tREST(url=f"{{context.base}}/{{url_encode('')}}", die_on_error=False)
        tREST(url=f"http://{{context.host}}/{{'x y/é?z=1':raw}}")""")
    value = quote("a/b?c#d é&e=%", "")
    assert [it.path for it in web.seen] == [
        f"/v1/users/{value}?q={value}&n=1.50&a%20b=%26&a%20b=%3D",
        "/v1/users/3?q=3&n=1.50&a%20b=%26&a%20b=%3D",
        "/x%20y/%C3%A9?z=1",
    ]
    assert [it.headers["X-Note"] for it in web.seen] == ["x", None, None]
    assert web.seen[0].client_address == web.seen[1].client_address
    dots, empty, broken, foreign = printed.splitlines()
    assert dots.startswith(".. BAD_VALUE a part of the path") and "is empty" in empty
    assert "X-Note holds a line break" in broken and "not ASCII" in foreign


def test_bodies(project, web):
    project.write("data.bin", bytes(range(256)) * 100)
    project.output(f"""
        tREST(url="{web.url}", body="é")
        tREST(url="{web.url}", body="é", headers={{`content-type` = "text/xml; charset=latin-1"}})
        tREST(url="{web.url}", form={{a = "x&y=é", b = True}})
        tREST(url="{web.url}", method="PUT", body_file="data.bin")
        tREST(url="{web.url}", json={{
            name = "a\\"b", n = 12345678901234567890.10, more = {{tags = [1, "x", None]}},
            day = parse_date("2024-01-31", "yyyy-MM-dd"),
        }})""")
    text, latin, form, file, document = web.seen
    assert (text.command, text.body, latin.body) == ("POST", "é".encode(), b"\xe9")
    assert latin.headers.get_all("Content-Type") == ["text/xml; charset=latin-1"]
    assert parse_qs(form.body.decode()) == {"a": ["x&y=é"], "b": ["true"]}
    assert form.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert (file.command, file.body) == ("PUT", bytes(range(256)) * 100)
    assert document.headers["Content-Type"] == "application/json"
    assert json.loads(document.body, parse_float=Decimal) == {
        "name": 'a"b',
        "n": Decimal("12345678901234567890.10"),
        "more": {"tags": [1, "x", None]},
        "day": "2024-01-31",
    }


def test_a_bad_status_fails_the_job_and_shows_no_secret(project, web):
    def echo(request):
        request.reply(401, f"{request.path} {request.headers['Authorization']}")

    web.routes["/in"] = [echo]
    done = project.job(
        f"""{SECRET}
        tREST(url=f"{web.url}/{{context.password}}", token=context.password)
        api = tREST(
            url="{web.url}/in", user="ann", password=context.password,
            query={{key = context.password}},
        )""",
        "--log4jLevel=debug",
    )
    basic = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    sent = [it.headers["Authorization"] for it in web.seen]
    assert sent == [f"Bearer {PASSWORD}", f"Basic {basic}"]
    assert done.returncode == 1
    assert (
        f"GET {web.url}/in: 401 Unauthorized\n  /in?key=**** Basic ****" in done.stderr
    )
    assert not any(it in done.stderr for it in (PASSWORD, quote(PASSWORD, ""), basic))


def test_reading_responses(project, web):
    packed, zipped = gzip.compress(b"unpacked"), {"Content-Encoding": "gzip"}
    chunked = {"Content-Length": None, "Transfer-Encoding": "chunked"}
    cases = {
        "200|é": (200, b"\xe9", {"Content-Type": "text/plain; charset=latin-1"}),
        "200|unpacked": (200, packed, zipped),
        "200|ab": (200, b"2\r\nab\r\n0\r\n\r\n", chunked),
        "204|": (204, b"", zipped),
        "read as utf-8; set `encoding`": (200, b"\xe9"),
        "more than 0.5 MB": (200, gzip.compress(bytes(600_000)), zipped),
        "only gzip": (200, b"x", {"Content-Encoding": "br"}),
        "was cut short": (200, b"half", {"Content-Length": 8}),
        "cut short": (200, packed[:-9], zipped),
        "short": (200, b"2\r\nab\r\n", chunked),
        "timed out": lambda request: time.sleep(1.5),
        "500 Internal Server Error\nbad \ufffd": (500, b"bad \xff"),
    }
    web.routes = {f"/{at}": [answer] for at, answer in enumerate(cases.values())}
    urls = [web.url + path for path in web.routes]
    found = outcomes(project, urls, "max_megabytes=0.5, retries=0, read_timeout=1")
    assert len(found) == len(cases) and found[:4] == list(cases)[:4]
    for wanted, outcome in list(zip(cases, found))[4:]:
        assert wanted in outcome and not outcome.startswith("200")
    assert outcomes(project, urls[4:5], 'encoding="cp1252"') == ["200|é"]


def test_only_http_urls_are_used(project, web):
    address = web.url.removeprefix("http://")
    urls = [f"file://{project.folder}/ca.pem", f"ftp://{address}", address, "http:///a"]
    urls += [f"http://ann:hidden@{address}", f"{web.url}/a\nb", f"http://{HOST}:x/"]
    found = outcomes(project, urls)
    assert [it.partition("|")[0] for it in found] == ["BAD_VALUE"] * 7
    assert not web.seen and "hidden" not in found[4]


def hang_up(request):
    request.close_connection = True


@pytest.mark.parametrize(
    ("options", "counts"),
    [("", 2), ('body="x"', 1), ('body="x", idempotent=True', 2)],
)
def test_retries_only_where_safe(project, web, options, counts):
    web.routes = {
        "/busy": [(503, "later"), (200, "ok")],
        "/lost": [hang_up, (200, "ok")],
        "/never": [(502,)],
        "/broken": [(500,)],
    }
    found = outcomes(project, [web.url + it for it in web.routes], options)
    paths = [it.path for it in web.seen]
    assert list(map(paths.count, web.routes)) == [counts, counts, 2 * counts - 1, 1]
    if counts == 1:
        assert found[0].startswith("503|") and "may have carried it out" in found[1]
    else:
        assert found[:2] == ["200|ok", "200|ok"]
    assert {it.body for it in web.seen} == {b"x" if options else b""}


def test_waits_between_attempts(project, web):
    web.routes["/a"] = [(429, "", {"Retry-After": formatdate(0)}), (200,)]
    web.routes["/b"] = [(429, "", {"Retry-After": "9999"})]
    with refusing_port() as port:
        done = project.job(f"""
            tREST(url="http://{HOST}:{port}", body="x", retry_wait=0.01, die_on_error=False)
            tREST(url="{web.url}/a", retry_wait=0.03)
            tREST(url="{web.url}/b", timeout=1)""")
    waits = [it.partition("again in ")[2] for it in done.stderr.splitlines()]
    assert list(filter(None, waits)) == ["0.01 s", "0.02 s", "0.03 s", "120 s"]
    assert "timed out after 1 s" in done.stderr


def test_a_connection_closed_between_rows_is_made_again(project, web):
    web.routes["/"] = [lambda request: (request.reply(200), hang_up(request))]
    project.output(f"""tFixedFlowInput(rows=[{{a = 1}}, {{a = 2}}])
        -> tREST(url="{web.url}/", body=str(row.a)) -> tSleep(seconds=0.3)""")
    assert [it.body for it in web.seen] == [b"1", b"2"]


def test_redirects(project, web):
    def moved(status, location):
        return [(status, "", {"Location": location})]

    with web_server() as other:
        web.routes = {
            "/near": moved(302, "end"),
            "/far": moved(307, f"{other.url}/end"),
            "/loop": moved(301, "/loop"),
            "/file": moved(302, f"file://{project.folder}/ca.pem"),
            "/see": moved(303, "/end"),
            "/again": moved(308, "/end"),
        }
        urls = [web.url + it for it in web.routes]
        login = 'token=context.password, headers={`X-Key` = "k", Accept = "a/b"}'
        near, far, loop, file, *_ = outcomes(project, urls, login)
        assert (near, far) == ("200|ok", "200|ok")
        assert "more than 10 redirects" in loop and file.startswith("302|")
        names = ("Authorization", "X-Key", "Accept")
        assert all(web.seen[1].headers[it] for it in names)
        assert [other.seen[0].headers[it] for it in names] == [None, None, "a/b"]
        web.seen.clear()
        near, far, _, _, see, again = outcomes(project, urls, 'body="x"')
        assert "whether the POST was carried out" in near and "another origin" in far
        assert (see, again, len(other.seen)) == ("200|ok", "200|ok", 1)
        ends = [(it.command, it.body) for it in web.seen if it.path == "/end"]
        assert ends == [("GET", b""), ("POST", b"x")]
    assert outcomes(project, urls[:1], "follow_redirects=False")[0].startswith("302|")


def test_tls_is_verified(project, web):
    with (
        web_server(server_context()) as right,
        web_server(server_context("a.test")) as wrong,
    ):
        right.routes["/down"] = [(302, "", {"Location": web.url})]
        urls = [right.url, wrong.url, f"{right.url}/down"]
        assert "certificate is refused" in outcomes(project, urls[:1])[0]
        trusted, misnamed, lowered = outcomes(project, urls, 'ca_file="ca.pem"')
        assert trusted == "200|ok" and "mismatch" in misnamed
        assert "leaves https" in lowered and not web.seen and not wrong.seen
        assert outcomes(project, urls[1:2], "verify=False") == ["200|ok"]


def test_the_environments_proxy_is_used(project, web):
    def relay(source, target):
        while chunk := source.recv(65536):
            target.sendall(chunk)

    def tunnel(request):
        request.reply(200)
        with socket.create_connection(secure.server_address) as far:
            threading.Thread(
                target=relay, args=(far, request.connection), daemon=True
            ).start()
            relay(request.connection, far)

    with web_server(server_context()) as secure, refusing_port() as port:
        web.routes[f"{HOST}:{secure.server_port}"] = [tunnel]
        proxy = web.url.replace("//", "//u:pw@")
        urls = [f"http://{HOST}:{port}/a", secure.url]
        env = {"http_proxy": proxy, "https_proxy": proxy}
        assert outcomes(project, urls, 'ca_file="ca.pem"', env=env) == ["200|ok"] * 2
    assert [it.command for it in web.seen] == ["GET", "CONNECT"]
    assert web.seen[0].path == urls[0]
    logins = [it.headers["Proxy-Authorization"] for it in (*web.seen, *secure.seen)]
    assert logins == ["Basic dTpwdw==", "Basic dTpwdw==", None]


def test_fetched_files_are_whole(project, web):
    data = bytes(range(256)) * 1000
    cut = (200, data[:100_000], {"Content-Length": len(data)})
    web.routes = {"/a": [cut, (200, data)], "/b": [cut], "/c": [(404, "no")]}
    project.write("out/b", "old")
    printed = project.output(f"""
        tFixedFlowInput(rows=[{{name = "a"}}, {{name = "b"}}, {{name = "c"}}])
            -> fetch = tFileFetch(url=f"{web.url}/{{row.name}}", file=f"out/{{row.name}}", retry_wait=0)
            -> found = tFileExist(file="out/a") -> tMsgBox(message=f"{{row.name}} {{found.EXISTS}}")
        fetch.reject -> tMsgBox(message=f"{{row.name}} {{row.errorCode}}")
        tFileFetch(url="{web.url}/d", file="new/d")""")
    assert printed == "a true\nb NO_ANSWER\nc 404\n"
    saved = {it.name: it.read_bytes() for it in (project.folder / "out").iterdir()}
    assert saved == {"a": data, "b": b"old"} and project.read("new/d") == "ok"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('url="a/" + jobName', "`+` cannot tell the values in `url` from the rest"),
        ("url=1", "expected str, found int"),
        ('url="", body="", form={a = 1}', "`form` cannot be given with `body`"),
        ('url="", password="x"', "`password` needs `user`"),
        ('url="", headers={`a b` = 1}', "'a b' cannot be a header's name"),
        ('url="", headers={`Content-Length` = 1}', "is set by `tREST_1` itself"),
        ('url="", response_headers=["Body"]', "already has a column `Body`"),
        ('url="", json={a: int}', "expected `a = value`"),
    ],
)
def test_compile_errors(project, options, message):
    (found,) = errors_of(project, f"tREST({options})")
    assert message in found
