"""FTP and FTPS."""

from __future__ import annotations

import ftplib
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import IO

from .run import JobRun, conceal
from .services import TRANSFER_BYTES, single_line, tls_context


class FtpServer:
    errors: tuple[type[BaseException], ...] = (*ftplib.all_errors, UnicodeError)

    def __init__(
        self,
        protocol: str,
        host: str,
        port: int | None = None,
        user: str = "anonymous",
        password: str | None = None,
        connect_timeout: float = 30,
        read_timeout: float = 60,
        passive: bool = True,
        encoding: str = "utf-8",
        ca_file: str | None = None,
        verify: bool = True,
    ) -> None:
        self.protocol, self.host = protocol, host
        self.port = port or (990 if protocol == "ftps_implicit" else 21)
        self.user, self.password = user, password or ""
        self.connect_timeout, self.trust = connect_timeout, (ca_file, verify)
        self.ftp = ftplib.FTP(timeout=read_timeout, encoding=encoding)
        self.ftp.set_pasv(passive)

    def log_in(self, run: JobRun) -> None:
        single_line("`user`", self.user)
        single_line("`password`", conceal(run, self.password))
        # `FTP.connect` would wait for the greeting before an implicit handshake.
        plain = socket.create_connection((self.host, self.port), self.connect_timeout)
        self.use_socket(plain, self.protocol == "ftps_implicit")
        self.ftp.getresp()
        if self.protocol == "ftps":
            self.ftp.voidcmd("AUTH TLS")
            self.use_socket(plain, True)
        self.control.settimeout(self.ftp.timeout)
        self.ftp.login(self.user, self.password)
        if self.protocol != "ftp":
            self.ftp.voidcmd("PBSZ 0")
            self.ftp.voidcmd("PROT P")
        self.ftp.voidcmd("TYPE I")

    def use_socket(self, control: socket.socket, encrypt: bool) -> None:
        if encrypt:
            context = tls_context(*self.trust)
            control = context.wrap_socket(control, server_hostname=self.host)
        self.control = self.ftp.sock = control
        self.ftp.af = control.family
        self.ftp.file = control.makefile("r", encoding=self.ftp.encoding)

    def log_out(self, politely: bool) -> None:
        with suppress(*self.errors):
            if politely:
                self.ftp.quit()
        self.ftp.close()

    def ping(self) -> None:
        self.ftp.voidcmd("NOOP")

    @contextmanager
    def data_channel(self, command: str) -> Iterator[socket.socket]:
        channel, control = self.ftp.transfercmd(command), self.control
        if isinstance(control, ssl.SSLSocket):
            # Many servers insist on the session, as proof that it is the same client.
            channel = control.context.wrap_socket(
                channel, server_hostname=self.host, session=control.session
            )
        with channel:
            yield channel
            if isinstance(channel, ssl.SSLSocket):
                with suppress(OSError):  # The reply below tells how it went.
                    channel.unwrap()
        self.ftp.voidresp()

    def listing_lines(self, command: str) -> list[str]:
        with self.data_channel(command) as channel, channel.makefile("rb") as stream:
            text = stream.read().decode(self.ftp.encoding)
        return [it for it in text.split("\r\n" if "\r\n" in text else "\n") if it]

    def folder_entries(self, folder: str) -> dict[str, bool]:
        """Each name, and whether it is known to be a file."""
        home = self.ftp.pwd()
        self.ftp.cwd(folder)  # Some servers list a missing folder as empty.
        try:
            lines = [it.partition(" ") for it in self.listing_lines("MLSD")]
            found = {
                name: "type=file;" in facts.lower()
                for facts, _, name in lines
                if "type=cdir;" not in facts.lower()
                and "type=pdir;" not in facts.lower()
            }
        except ftplib.error_perm as error:
            if not str(error).startswith(("500", "502")):  # It lacks the command.
                raise
            found = dict.fromkeys(self.listing_lines("NLST"), False)
        self.ftp.cwd(home)
        return found

    def has_folder(self, path: str) -> bool:
        home = self.ftp.pwd()
        try:
            self.ftp.cwd(path)
        except ftplib.error_perm:
            return False
        self.ftp.cwd(home)
        return True

    def file_size(self, path: str) -> int | None:
        try:
            return self.ftp.size(path)
        except ftplib.error_perm as error:
            if str(error).startswith("550"):
                return None
            raise

    def modified_millis(self, path: str) -> int:
        stamp = self.ftp.voidcmd(f"MDTM {path}")[4:18]  # In UTC.
        return int(datetime.strptime(f"{stamp}Z", "%Y%m%d%H%M%S%z").timestamp()) * 1000

    def download(self, path: str, write: Callable[[bytes], None]) -> None:
        with self.data_channel(f"RETR {path}") as channel:
            while chunk := channel.recv(TRANSFER_BYTES):
                write(chunk)

    def upload(self, run: JobRun, source: IO[bytes], path: str) -> None:
        with self.data_channel(f"STOR {path}") as channel:
            while chunk := source.read(TRANSFER_BYTES):
                run.check_stop()
                channel.sendall(chunk)

    def rename_file(self, old: str, new: str, over: bool = False) -> None:
        self.ftp.rename(old, new)

    def remove_file(self, path: str) -> None:
        self.ftp.delete(path)

    def make_folder(self, path: str) -> None:
        self.ftp.mkd(path)
