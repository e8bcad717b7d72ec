"""SFTP, with the same methods as `FtpServer`."""

from __future__ import annotations

import logging
import stat
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any

import paramiko

from .failure import BadValue
from .run import JobRun, conceal


class SftpServer:
    errors: tuple[type[BaseException], ...] = (
        *(OSError, EOFError, UnicodeError),
        *(paramiko.SSHException, paramiko.SFTPError),
    )

    def __init__(
        self,
        protocol: str,
        host: str,
        user: str,
        port: int | None = None,
        password: str | None = None,
        connect_timeout: float = 30,
        read_timeout: float = 60,
        key_file: str | None = None,
        passphrase: str | None = None,
        known_hosts: str | None = None,
        host_key: str | None = None,
        verify: bool = True,
    ) -> None:
        self.protocol, self.host, self.port = protocol, host, port or 22
        self.user, self.password = user, password
        self.connect_timeout, self.read_timeout = connect_timeout, read_timeout
        self.key_file, self.passphrase = key_file, passphrase
        self.known_hosts, self.host_key, self.verify = known_hosts, host_key, verify

    def log_in(self, run: JobRun) -> None:
        logger = logging.getLogger("paramiko")
        if not logger.handlers:  # It would print a traceback beside the job's error.
            logger.addHandler(logging.NullHandler())
        self.ssh = paramiko.SSHClient()
        self.load_host_keys()
        policy: Any = SimpleNamespace(missing_host_key=self.judge_host_key)
        self.ssh.set_missing_host_key_policy(policy)
        self.ssh.connect(
            self.host,
            self.port,
            self.user,
            conceal(run, self.password),
            ssh_private_key(self.key_file, conceal(run, self.passphrase)),
            timeout=self.connect_timeout,
            banner_timeout=self.connect_timeout,
            auth_timeout=self.read_timeout,
            allow_agent=False,
            look_for_keys=False,
        )
        transport: Any = self.ssh.get_transport()
        channel = transport.open_session(timeout=self.read_timeout)
        channel.settimeout(self.read_timeout)
        channel.invoke_subsystem("sftp")
        self.sftp = paramiko.SFTPClient(channel)

    def load_host_keys(self) -> None:
        name = self.host if self.port == 22 else f"[{self.host}]:{self.port}"
        try:
            if self.verify and not self.host_key:
                self.ssh.load_system_host_keys(self.known_hosts)
            elif self.verify and " " in (self.host_key or "").strip():
                line = f"{name} {self.host_key}"
                entry = paramiko.hostkeys.HostKeyEntry.from_line(line)
                if entry and entry.key:
                    self.ssh.get_host_keys().add(name, entry.key.get_name(), entry.key)
        except paramiko.hostkeys.InvalidHostKey as error:
            raise BadValue(f"cannot read the host key {error.line!r}") from None

    def judge_host_key(self, _: object, name: str, key: paramiko.PKey) -> None:
        if self.verify and key.fingerprint != self.host_key:
            raise paramiko.SSHException(
                f"its host key, {key.get_name()} {key.fingerprint}, is not known; if "
                "that is the server's, give it as `host_key`, or add it to known_hosts"
            )

    def log_out(self, politely: bool) -> None:
        self.ssh.close()

    def ping(self) -> None:
        self.sftp.normalize(".")

    def folder_entries(self, folder: str) -> dict[str, bool]:
        entries = self.sftp.listdir_attr(folder)
        return {it.filename: stat.S_ISREG(it.st_mode or 0) for it in entries}

    def status_of(self, path: str) -> paramiko.SFTPAttributes | None:
        try:
            return self.sftp.stat(path)
        except FileNotFoundError:
            return None

    def has_folder(self, path: str) -> bool:
        found = self.status_of(path)
        return bool(found and stat.S_ISDIR(found.st_mode or 0))

    def file_size(self, path: str) -> int | None:
        found = self.status_of(path)
        return found.st_size if found and not stat.S_ISDIR(found.st_mode or 0) else None

    def modified_millis(self, path: str) -> int:
        return int(self.sftp.stat(path).st_mtime or 0) * 1000

    def download(self, path: str, write: Callable[[bytes], None]) -> None:
        target: Any = SimpleNamespace(write=write)
        self.sftp.getfo(path, target, max_concurrent_prefetch_requests=128)

    def upload(self, run: JobRun, source: IO[bytes], path: str) -> None:
        self.sftp.putfo(source, path, 0, lambda *_: run.check_stop(), confirm=False)

    def rename_file(self, old: str, new: str, over: bool = False) -> None:
        (self.sftp.posix_rename if over else self.sftp.rename)(old, new)

    def remove_file(self, path: str) -> None:
        self.sftp.remove(path)

    def make_folder(self, path: str) -> None:
        self.sftp.mkdir(path)


def ssh_private_key(path: str | None, passphrase: str | None) -> paramiko.PKey | None:
    phrase: Any = passphrase.encode() if passphrase else None
    try:
        return paramiko.PKey.from_path(path, phrase) if path else None
    except (TypeError, ValueError, paramiko.pkey.UnknownKeyType):
        message = f"{path} is not a private key, or `passphrase` is not its own"
        raise BadValue(message) from None
