"""Throwaway PostgreSQL and MariaDB servers on loopback, for tests and benchmarks."""

import glob
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

PASSWORD = "pä$$ word"
_NUMBERS = count(1)


class MissingProgram(Exception):
    pass


def program(name):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *sorted(glob.glob("/usr/lib/postgresql/*/bin")),
    ]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise MissingProgram(f"{name} is not installed")


@dataclass
class Database:
    type: str
    name: str
    port: int = 0

    @property
    def settings(self):
        """The options of a tDBConnection."""
        server = (
            f', host="127.0.0.1", port={self.port}, user="etl", password="{PASSWORD}"'
        )
        return f'type="{self.type}", database="{self.name}"' + server * bool(self.port)

    def connect(self):
        account = {
            "host": "127.0.0.1",
            "port": self.port,
            "user": "etl",
            "autocommit": True,
        }
        if self.type == "sqlite":
            return sqlite3.connect(self.name, isolation_level=None)
        if self.type == "postgresql":
            import psycopg

            return psycopg.connect(dbname=self.name, password=PASSWORD, **account)
        import pymysql

        return pymysql.connect(
            database=self.name, password=PASSWORD.encode(), ssl_disabled=True, **account
        )

    def sql(self, *statements):
        """The rows of the last."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return (
                [tuple(row) for row in cursor.fetchall()] if cursor.description else []
            )

    def fresh(self):
        """An empty database on the same server."""
        name = f"shop_{next(_NUMBERS)}"
        self.sql(f"create database {name}")
        return Database(self.type, name, self.port)


@contextmanager
def _folder():
    """With the options that run a program as its owner: no server runs as root."""
    with tempfile.TemporaryDirectory(prefix="tjc-db-") as folder:
        options = {
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        yield Path(folder), options


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command, options, database, stop):
    server = subprocess.Popen(command, **options)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                database.sql("select 1")
                break
            except Exception:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        yield database
    finally:
        server.send_signal(stop)
        server.wait()


@contextmanager
def postgresql(durable=False):
    initdb, postgres = program("initdb"), program("postgres")
    with _folder() as (folder, options):
        (folder / "password").write_text(PASSWORD, "utf-8")
        (folder / "password").chmod(0o644)
        flags = [
            "-U",
            "etl",
            "--pwfile=password",
            "-A",
            "md5",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        ]
        subprocess.run([initdb, "-D", "data", *flags], check=True, **options)
        port = _free_port()
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        command += ["-c", "timezone=UTC", *["-F"] * (not durable)]
        with _serving(
            command, options, Database("postgresql", "postgres", port), signal.SIGINT
        ) as server:
            yield server


@contextmanager
def mariadb(durable=False):
    install, mariadbd = program("mariadb-install-db"), program("mariadbd")
    with _folder() as (folder, options):
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        if not durable:
            common += [
                "--innodb-flush-log-at-trx-commit=0",
                "--innodb-log-file-size=8M",
            ]
        subprocess.run([install, *common, "--skip-test-db"], check=True, **options)
        (folder / "start.sql").write_text(
            f"grant all on *.* to etl@'127.0.0.1' identified by '{PASSWORD}' with grant option;\n",
            "utf-8",
        )
        (folder / "start.sql").chmod(0o644)
        port = _free_port()
        command = [mariadbd, *common, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        # Not strict, as many servers are: a job must make itself so.
        command += [
            "--skip-name-resolve",
            "--sql-mode=",
            "--character-set-server=utf8mb4",
        ]
        with _serving(
            command, options, Database("mysql", "mysql", port), signal.SIGKILL
        ) as server:
            yield server
