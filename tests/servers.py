"""Throwaway servers on the loopback address, and a way to run jobs against them."""

import email
import email.policy
import os
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import paramiko
import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

HOST, USER, PASSWORD = "127.0.0.1", "ann", "p@ss/w rd+1"
SECRET = 'context { password: secret = getenv("PASSWORD") }\n'


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path):
    """No proxy, a home of the test's own, the password, and `ca.pem`."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PASSWORD", PASSWORD)
    authority().cert_pem.write_to_path(tmp_path / "ca.pem")


@cache
def authority():
    return trustme.CA()


def server_context(name=HOST):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority().issue_cert(name).configure_cert(context)
    return context


@contextmanager
def refusing_port():
    """A port that is held, so that nothing else can answer on it."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield held.getsockname()[1]


def errors_of(project, body):
    return [it.message for it in project.check(f"job Test {{\n{body}\n}}")]


class WebHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = ("command", "path", "headers", "body", "client_address")
        self.server.seen.append(SimpleNamespace(**{k: getattr(self, k) for k in seen}))
        answers = self.server.routes.get(self.path.partition("?")[0], [(200, "ok")])
        answer = answers.pop(0) if answers[1:] else answers[0]
        answer(self) if callable(answer) else self.reply(*answer)

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = do_CONNECT = serve

    def reply(self, status, body=b"", headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        headers = {"Content-Length": len(body)} | (headers or {})
        if headers["Content-Length"] != len(body):
            headers["Connection"] = "close"
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(context=None):
    """`routes` has each path's answers, in turn; the last one repeats."""
    with ThreadingHTTPServer((HOST, 0), WebHandler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.routes, server.seen, server.handle_error = {}, [], lambda *_: None
        server.url = f"http{'s' * bool(context)}://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Mailbox:
    def __init__(self):
        self.mails, self.logins = [], []

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login)
        is_right = (login.login, login.password) == (USER.encode(), PASSWORD.encode())
        return AuthResult(success=is_right, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if b"Subject: spam" in envelope.content:
            return "554 looks like spam"
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.envelope = envelope
        self.mails.append(mail)
        return "250 OK"


class AnyPortController(Controller):
    def _trigger_server(self):
        self.port = self.server.sockets[0].getsockname()[1]
        super()._trigger_server()


@contextmanager
def mail_server(security):
    box = Mailbox()
    options = {
        "starttls": {"tls_context": server_context(), "require_starttls": True},
        "ssl": {"ssl_context": server_context(), "auth_require_tls": False},
        "none": {"auth_require_tls": False},
    }[security]
    controller = AnyPortController(
        box, HOST, 0, server_hostname="test", authenticator=box.authenticate, **options
    )
    controller.start()
    box.address = f'host="{HOST}", port={controller.port}'
    try:
        yield box
    finally:
        controller.stop()


class ImplicitTlsHandler(TLS_FTPHandler):
    def handle(self):
        self.secure_connection(self.ssl_context)

    def handle_ssl_established(self):
        super().handle()


@contextmanager
def ftp_server(root, protocol="ftp", **overrides):
    """`overrides` replace attributes and methods of pyftpdlib's handler."""
    authorizer = DummyAuthorizer()
    authorizer.add_user(USER, PASSWORD, str(root), perm="elradfmw")
    settings = {"authorizer": authorizer, "auth_failed_timeout": 0}
    if protocol != "ftp":
        pem = root.parent / "server.pem"
        authority().issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(pem)
        settings |= {"certfile": str(pem), "ssl_context": None}
        settings |= {"tls_control_required": True, "tls_data_required": True}
    base = {"ftp": FTPHandler, "ftps": TLS_FTPHandler}.get(protocol, ImplicitTlsHandler)
    handler = type("Handler", (base,), settings | overrides)
    server, done = FTPServer((HOST, 0), handler, ioloop=IOLoop()), threading.Event()

    def serve():
        while not done.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield server.address[1]
    finally:
        done.set()
        thread.join()


def sftp_call(action):
    """Turns what `action` does with the local paths into SFTP's answer."""

    def method(self, *arguments):
        paths = (
            self.root / it.lstrip("/") if isinstance(it, str) else it
            for it in arguments
        )
        try:
            found = action(*paths)
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno)
        return paramiko.sftp.SFTP_OK if found is None else found

    return method


def opened_handle(path, flags, _):
    handle = paramiko.SFTPHandle(flags)
    descriptor = os.open(path, flags)
    handle.readfile = handle.writefile = os.fdopen(descriptor, "wb" if flags else "rb")
    handle.stat = lambda: paramiko.SFTPAttributes.from_stat(os.fstat(descriptor))
    return handle


def rename_strictly(old, new):
    os.link(old, new)
    os.remove(old)


class SftpFolder(paramiko.SFTPServerInterface):
    stat = sftp_call(lambda path: paramiko.SFTPAttributes.from_stat(path.stat()))
    list_folder = sftp_call(
        lambda path: [
            paramiko.SFTPAttributes.from_stat(it.lstat(), it.name)
            for it in path.iterdir()
        ]
    )
    open = sftp_call(opened_handle)
    remove = sftp_call(os.remove)
    rename = sftp_call(rename_strictly)
    posix_rename = sftp_call(os.replace)
    mkdir = sftp_call(lambda path, _: path.mkdir())


class SshLogin(paramiko.ServerInterface):
    def __init__(self, passwords):
        self.passwords = passwords

    def get_allowed_auths(self, user):
        return "password,publickey"

    def check_auth_password(self, user, password):
        self.passwords.append(password)
        is_right = (user, password) == (USER, PASSWORD)
        return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

    def check_auth_publickey(self, user, key):
        is_right = key == ssh_key("user")
        return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, number):
        return paramiko.OPEN_SUCCEEDED


@cache
def ssh_key(owner):
    return paramiko.ECDSAKey.generate()


@contextmanager
def sftp_server(root, passwords=None, **overrides):
    """`passwords` collects those that clients try."""
    folder = type("Folder", (SftpFolder,), {"root": root} | overrides)
    transports, login = [], SshLogin([] if passwords is None else passwords)

    def serve():
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transports.append(transport)
                transport.add_server_key(ssh_key("host"))
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, folder)
                transport.start_server(threading.Event(), login)

    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
            for transport in transports:
                transport.close()
