import os
from contextlib import contextmanager

import paramiko
import pytest
from OpenSSL._util import lib as openssl
from pyftpdlib.handlers import FTPHandler, TLS_DTPHandler

from servers import (
    HOST,
    PASSWORD,
    SECRET,
    errors_of,
    ftp_server,
    refusing_port,
    sftp_server,
    ssh_key,
    surroundings,  # noqa: F401
)

DATA = bytes(range(256)) * 1000 + b"\r\n\n"
LOGIN = 'user="ann", password=context.password'


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "remote").mkdir()
    return tmp_path / "remote"


def files_in(folder):
    found = (it for it in folder.rglob("*") if it.is_file())
    return {str(it.relative_to(folder)): it.read_bytes() for it in found}


def described(protocol, port, options=LOGIN):
    address = f'protocol="{protocol}", host="{HOST}", port={port}'
    return f"{SECRET} ftp = tFTPConnection({address}, {options})\n"


@contextmanager
def connection(root, protocol="ftp", options="", **overrides):
    """Starts a server, and gives the statement that describes it as `ftp`."""
    if protocol == "sftp":
        server, trust = (
            sftp_server(root, **overrides),
            f'host_key="{ssh_key("host").fingerprint}",',
        )
    else:
        server = ftp_server(root, protocol, **overrides)
        trust = "" if protocol == "ftp" else 'ca_file="ca.pem",'
    with server as port:
        yield described(protocol, port, f"{LOGIN}, {trust} {options}")


def problems(project, prelude, *components):
    """The error of each component, which must fail."""
    handled = (
        f"c{at} = {it}\nc{at}.on_component_error(recover=True)"
        f" -> tMsgBox(message=c{at}.ERROR_MESSAGE)"
        for at, it in enumerate(components)
    )
    found = project.output(prelude + "\n".join(handled)).splitlines()
    assert len(found) == len(components), found
    return found


def refuse_renaming_over(handler, path):
    if os.path.exists(path):
        handler.respond("550 File exists.")
    else:
        FTPHandler.ftp_RNTO(handler, path)


OLD_FTP = {
    "ftp_MLSD": lambda handler, _: handler.respond("500 Unknown command."),
    "ftp_RNTO": refuse_renaming_over,
}


@pytest.mark.parametrize(
    ("protocol", "options", "overrides"),
    [
        ("ftp", "", {}),
        ("ftp", "passive=False", OLD_FTP),
        ("ftps", "", {}),
        ("ftps_implicit", "", {}),
        ("sftp", "", {}),
        ("sftp", "", {"posix_rename": lambda *_: paramiko.sftp.SFTP_OP_UNSUPPORTED}),
    ],
)
def test_every_component(project, remote, protocol, options, overrides):
    for name, data in {
        "b é.csv": DATA,
        "a[1].csv": b"",
        "a1.csv": b"1",
        "c.txt": b"c",
    }.items():
        project.write(f"out/{name}", data)
    project.write("remote/in/a1.csv", "old")
    project.write("remote/in/folder.csv/x", "x")
    with connection(remote, protocol, options, **overrides) as ftp:
        printed = project.output(f"""{ftp}
            tPrejob().on_component_ok -> ftp
            put = tFTPPut(connection=ftp, local_dir="out", remote_dir="in", masks=["*.csv"])
            tFTPPut(
                connection=ftp, local_dir="out", file="c.txt", new_name="d.txt",
                remote_dir="/x/y/", create_dir=True, atomic=False,
            )
            get = tFTPGet(connection=ftp, remote_dir="in", local_dir="got")
            list = tFTPFileList(connection=ftp, remote_dir="in", masks=["a*", "*.csv"])
            list.iterate -> tMsgBox(message=f"{{list.CURRENT_FILE}} {{list.CURRENT_FILEPATH}}")
            tFTPDelete(connection=ftp, remote_dir="in", file="a[1].csv")
            gone = tFTPDelete(connection=ftp, remote_dir="in", masks=["b*"])
            tFTPRename(connection=ftp, remote_dir="in", file="a1.csv", new_dir="x", new_name="z")
            tFixedFlowInput(rows=[{{name = "z"}}, {{name = "y"}}, {{name = "q"}}])
                -> has = tFTPFileExist(connection=ftp, remote_dir="x", file=row.name)
                -> tMsgBox(message=f"{{has.FILENAME}} {{has.EXISTS}}")
            tMsgBox(message=f"{{put.NB_FILE}} {{get.NB_FILE}} {{list.NB_FILE}} {{gone.NB_FILE}}")
            tPostjob().on_component_ok -> tFTPClose(connection=ftp)""")
    assert printed.splitlines() == [
        *("a1.csv in/a1.csv", "a[1].csv in/a[1].csv", "b é.csv in/b é.csv"),
        *("z true", "y true", "q false", "3 3 3 1"),
    ]
    assert files_in(project.folder / "got") == {
        "b é.csv": DATA,
        "a[1].csv": b"",
        "a1.csv": b"1",
    }
    assert files_in(remote) == {"in/folder.csv/x": b"x", "x/y/d.txt": b"c", "x/z": b"1"}
    assert ("paramiko" in project.read("build/Test.py")) == (protocol == "sftp")


def test_overwriting(project, remote):
    for folder in ("never", "differs"):
        for name, text in {"same": "1", "longer": "22", "new": "3"}.items():
            project.write(f"remote/{name}", text)
            project.write(f"out/{name}", text)
            if name != "new":
                project.write(f"{folder}/{name}", "x")
                project.write(f"remote/{folder}/{name}", "x")
    with connection(remote) as ftp:
        found = problems(
            project,
            f"""{ftp}
            tFTPGet(connection=ftp, local_dir="never", overwrite="never")
            tFTPGet(connection=ftp, local_dir="differs", overwrite="size_differs")
            tFTPPut(connection=ftp, local_dir="out", remote_dir="never", overwrite="never")
            tFTPPut(connection=ftp, local_dir="out", remote_dir="differs", overwrite="size_differs")
            """,
            'tFTPGet(connection=ftp, local_dir="never", overwrite="error")',
            'tFTPRename(connection=ftp, file="same", new_name="new")',
        )
    assert all("already exists" in it for it in found)
    for side in (project.folder, remote):
        assert files_in(side / "never") == {"same": b"x", "longer": b"x", "new": b"3"}
        assert files_in(side / "differs") == {
            "same": b"x",
            "longer": b"22",
            "new": b"3",
        }


@pytest.mark.parametrize("protocol", ["ftp", "sftp"])
def test_what_is_missing_or_misnamed_is_an_error(project, remote, protocol):
    project.write("remote/keep", "k")
    project.write("remote/odd/a\nb", "k")
    project.write("out/a", "a")
    cases = {
        'Get(local_dir="got", file="lost"': "cannot get lost",
        'Get(local_dir="got", masks=["*.x", "lost"]': "has no file 'lost'",
        'FileList(remote_dir="lost"': "cannot list lost",
        'Put(local_dir="out", masks=["lost"]': "out has no file 'lost'",
        'Put(local_dir="out", file="lost"': "out/lost: No such file",
        'Put(local_dir="out", remote_dir="lost"': "cannot put lost/a",
        'Delete(file="lost"': "cannot delete lost",
        'Rename(file="lost", new_name="keep", overwrite="always"': "cannot rename lost",
        'Get(local_dir="got", file="../keep"': "is not the plain name",
        'Get(local_dir="got", file="keep", new_name="../x"': "is not the plain name",
        'Get(local_dir="got", remote_dir="odd"': "holds a line break",
        'FileExist(file="a\\r\\nDELE keep"': "holds a line break",
        'FileList(remote_dir="a\\r\\nDELE keep"': "holds a line break",
    }
    with connection(remote, protocol) as ftp:
        found = problems(
            project,
            f"{ftp} tPrejob().on_component_ok -> ftp\n",
            *(f"tFTP{it}, connection=ftp)" for it in cases),
        )
    for wanted, message in zip(cases.values(), found):
        assert wanted in message
    assert files_in(remote).keys() == {"keep", "odd/a\nb"}
    assert not files_in(project.folder / "got")


def test_short_transfers_and_listed_paths_change_nothing(project, remote):
    def one_more(handler, path):
        if os.path.exists(path):
            handler.respond(f"213 {os.path.getsize(path) + 1}")
        else:
            handler.respond("550 No such file.")

    def list_a_path(handler, _):
        handler.push_dtp_data(b"type=file; ../a\r\n", cmd="MLSD")

    project.write("remote/a", "theirs")
    project.write("local/a", "ours")
    with connection(remote, ftp_SIZE=one_more, ftp_MLSD=list_a_path) as ftp:
        got, put, listed = problems(
            project,
            ftp,
            'tFTPGet(connection=ftp, local_dir="local", file="a")',
            'tFTPPut(connection=ftp, local_dir="local")',
            'tFTPGet(connection=ftp, local_dir="local")',
        )
    assert got == "a has 7 bytes, but 6 arrived" and "has 4 bytes, but 5" in put
    assert listed == "'../a' is not the plain name of a file"
    assert files_in(remote) == {"a": b"theirs"}
    assert files_in(project.folder / "local") == {"a": b"ours"}


def test_one_login_serves_until_the_close(project, remote):
    logins = []
    for name in "abcd":
        project.write(f"remote/{name}", DATA)
    with connection(remote, on_login=lambda _, user: logins.append(user)) as ftp:
        (late,) = problems(
            project,
            f"""{ftp}
            ftp.on_subjob_ok -> list = tFTPFileList(connection=ftp)
            list.iterate(parallel=3) -> tFTPGet(connection=ftp, file=list.CURRENT_FILE, local_dir="got")
            list.on_subjob_ok -> tFTPClose(connection=ftp)
            """,
            'tFTPFileExist(connection=ftp, file="a")',
        )
    assert logins == ["ann"] and "has been closed" in late
    assert files_in(project.folder / "got") == files_in(remote)


def test_an_idle_connection_is_made_again(project, remote):
    (remote / "café").write_text("")
    with connection(
        remote, "ftp", 'encoding="latin-1"', timeout=1, encoding="latin-1"
    ) as ftp:
        project.output(f"""{ftp}
            ftp.on_subjob_ok -> tSleep(seconds=1.4)
            tFTPGet(connection=ftp, local_dir="got")""")
    assert files_in(project.folder / "got") == {"café": b""}


def test_a_resumed_job_connects_again(project, remote):
    with connection(remote) as ftp:
        project.compile(f"""job Test(resumable=True) {{ {ftp}
            ftp.on_subjob_ok -> tFTPGet(connection=ftp, file="a", local_dir="got")
        }}""")
        assert project.run("Test", "--checkpoint", "state").returncode == 1
        project.write("remote/a", "a")
        assert project.run("Test", "--checkpoint", "state", "--resume").stderr == ""
    assert project.read("got/a") == "a"


def test_ftps_is_verified_and_reuses_its_session(project, remote):
    reused, logins = [], []

    class Data(TLS_DTPHandler):
        def handle_ssl_established(self):
            reused.append(openssl.SSL_session_reused(self.socket._ssl))

    project.write("remote/a", "a")
    get = 'tFTPGet(connection=ftp, local_dir="got")'
    with ftp_server(
        remote, "ftps", dtp_handler=Data, on_login=lambda _, it: logins.append(it)
    ) as port:
        assert (
            "certificate is refused"
            in project.job(described("ftps", port) + get).stderr
        )
        assert not logins
        project.output(described("ftps", port, f"{LOGIN}, verify=False") + get)
    assert reused == [1, 1]


def test_failing_to_connect(project, remote):
    get = 'tFTPGet(connection=ftp, local_dir="got")'
    with ftp_server(remote) as port, refusing_port() as closed:
        login = 'user="eve", password=context.password'
        wrong = project.job(described("ftp", port, login) + get, "--log4jLevel=debug")
        plain = project.job(described("ftps", port) + get)
        refused = project.job(described("ftp", closed) + get)
    with ftp_server(remote, handle=lambda _: None) as port:
        silent = project.job(described("ftp", port, "connect_timeout=0.2") + get)
    assert "cannot connect: 530" in wrong.stderr and PASSWORD not in wrong.stderr
    assert "cannot connect: 500" in plain.stderr
    assert f"{HOST}:{closed}: cannot connect: Connection refused" in refused.stderr
    assert "cannot connect: timed out" in silent.stderr


def test_host_keys_and_private_keys(project, remote):
    def public(owner):
        return f"{ssh_key(owner).get_name()} {ssh_key(owner).get_base64()}"

    ssh_key("user").write_private_key_file(str(project.folder / "key"), PASSWORD)
    passwords, key = [], 'user="ann", key_file="key"'
    with sftp_server(remote, passwords) as port:
        project.write("right", f"[{HOST}]:{port} {public('host')}\n")
        project.write(".ssh/known_hosts", f"[{HOST}]:{port} {public('user')}\n")
        project.write("empty", "")
        cases = {
            LOGIN: "does not match",
            f'{LOGIN}, known_hosts="empty"': f"{ssh_key('host').fingerprint}, is not known",
            f'{LOGIN}, host_key="{public("user")}"': "does not match",
            f'{LOGIN}, host_key="{ssh_key("user").fingerprint}"': "is not known",
            f'{key}, known_hosts="right"': "`passphrase` is not its own",
            f'{key}, passphrase=context.password, known_hosts="right"': "",
            f'{key}, passphrase=context.password, host_key="{public("host")}"': "",
            f"{key}, passphrase=context.password, verify=False": "",
        }
        body = "".join(
            f"""c{at} = tFTPConnection(protocol="sftp", host="{HOST}", port={port}, {it})
            c{at}.on_component_ok -> tMsgBox(message="")
            c{at}.on_component_error(recover=True) -> tMsgBox(message=c{at}.ERROR_MESSAGE)
            """
            for at, it in enumerate(cases)
        )
        done = project.job(SECRET + body)
    for line, wanted in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert wanted in line and bool(wanted) == bool(line)
    assert not passwords and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("options", "component", "message"),
    [
        ('"ftp", key_file="k"', "", "`key_file` means nothing with the protocol ftp"),
        ('"sftp", user="a"', "", "`ftp` needs `password` or `key_file`"),
        ("jobName", "", "`protocol` is fixed when compiling"),
        ('"ftp"', "tFTPClose(connection=ftp)", "nothing opens `ftp`"),
        ('"ftp"', "tFTPDelete(connection=ftp)", "needs `file` or `masks`"),
        (
            '"ftp"',
            'tFTPDelete(connection=ftp, file="a", masks=["b"])',
            "cannot be given",
        ),
        ('"ftp"', 'tFTPFileList(connection=ftp, masks=["a/*"])', "without its folder"),
        ('"ftp"', "tFTPFileList(connection=fpt)", "unknown connection `fpt`"),
    ],
)
def test_compile_errors(project, options, component, message):
    source = f'ftp = tFTPConnection(host="", protocol={options})\n{component}'
    (found,) = errors_of(project, source)
    assert message in found


def test_a_resumed_job_goes_on_with_the_first_list(project, remote):
    for name in "abc":
        (remote / name).touch()
    with connection(remote) as ftp:
        project.compile(f"""job Test(resumable=True) {{ {ftp}
            files = tFTPFileList(connection=ftp)
            files.iterate -> take = tFTPDelete(connection=ftp, file=files.CURRENT_FILE)
            take.run_if(files.CURRENT_FILE == "b") -> tFileRowCount(file="late")
            take.on_component_ok -> tMsgBox(message=files.CURRENT_FILE)
        }}""")
        assert project.run("Test", "--checkpoint", "state").stdout == "a\n"
        project.write("late", "")
        done = project.run("Test", "--checkpoint", "state", "--resume")
    assert (done.stdout, done.stderr) == ("b\nc\n", "")
