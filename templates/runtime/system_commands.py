"""tSystem: running another program."""

from __future__ import annotations

import codecs
import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from time import monotonic
from typing import Any

from .actions import set_variables
from .failure import BadValue
from .run import JobRun, conceal

COMMAND_GRACE_SECONDS = 2
# A parallel branch gets no signals, so it looks for a request to stop this often.
COMMAND_HEED_SECONDS = 0.1


def run_command(run: JobRun, **options: Any) -> None:
    for _ in command_rows(run, **options):
        pass


def command_rows(
    run: JobRun,
    command: Sequence[str],
    directory: str | None = None,
    env: Mapping[str, str | None] | None = None,
    input: str | None = None,
    timeout: float | None = None,
    die_on_error: bool = True,
    output: str = "console",
    error_output: str = "console",
    encoding: str = "utf-8",
    row: Sequence[Any] = (),
) -> Generator[tuple[Any, ...], None, None]:
    """Run a command. If `output` is "rows", give `row` with each line after it."""
    component = run.component
    set_variables(run, component, EXIT_VALUE=None, OUTPUT=None, ERROROUTPUT=None)
    run.check_stop()
    check_command(run, command)
    conceal_lines(run)
    merged = {**os.environ, **(env or {})}
    variables = {name: value for name, value in merged.items() if value is not None}
    data = (input or "").encode(encoding)
    printed = CommandStream("OUTPUT", output, encoding)
    complaints = CommandStream("ERROROUTPUT", error_output, encoding)
    with command_process(command, directory, variables) as process:
        streams = {process.stdout: printed, process.stderr: complaints}
        try:
            with closing(command_chunks(run, process, data, timeout)) as chunks:
                for pipe, chunk in chunks:
                    for line in streams[pipe].take(run, chunk):
                        yield *row, line
        except subprocess.TimeoutExpired:
            message = f"{command[0]} did not finish in {timeout:g} seconds"
            raise BadValue(message) from None
        finally:
            for stream in streams.values():
                text = "\n".join(stream.kept) if stream.kept else None
                set_variables(run, component, **{stream.variable: text})
        status = process.returncode
        code = 128 - status if status < 0 else status
        set_variables(run, component, EXIT_VALUE=code)
        if status and die_on_error:
            how = (
                f"was ended by signal {-status}"
                if status < 0
                else f"exited with {code}"
            )
            unseen = complaints.kept[-5:] if error_output == "capture" else []
            raise BadValue("\n".join([f"{command[0]} {how}", *unseen]))


def check_command(run: JobRun, command: Sequence[str | None]) -> None:
    if not command:
        raise BadValue("the command is empty")
    for number, argument in enumerate(command, 1):
        if argument is None:
            raise BadValue(f"item {number} of the command is None")
        if run.masked(argument) != argument:
            raise BadValue(
                f"item {number} of the command holds a secret, which every user of "
                "this machine could see; pass it in `env` or `input`"
            )


def conceal_lines(run: JobRun) -> None:
    """Output is masked line by line, where a secret of several lines is never whole."""
    for secret in list(run.secrets):
        for line in secret.splitlines() if "\n" in secret else ():
            if len(line.strip()) > 3:  # Not a lone brace.
                conceal(run, line)


class CommandStream:
    """Cuts one of a command's outputs into lines, and sends them where `mode` says."""

    def __init__(self, variable: str, mode: str, encoding: str) -> None:
        self.variable, self.mode, self.encoding = variable, mode, encoding
        self.is_errors = variable == "ERROROUTPUT"
        is_data = mode != "console" and not self.is_errors
        decoder = codecs.getincrementaldecoder(encoding)
        self.decoder = decoder("strict" if is_data else "replace")
        self.unfinished: list[str] = []
        self.kept: list[str] = []

    def take(self, run: JobRun, chunk: bytes) -> list[str]:
        """The lines that become rows. An empty chunk is the end."""
        lines = [run.masked(line.removesuffix("\r")) for line in self.lines(chunk)]
        if self.mode in ("capture", "both"):
            self.kept += lines
        if self.mode in ("console", "both"):
            for line in lines:
                if self.is_errors and run.log_format == "json":
                    run.log("warn", line, run.component)
                elif self.is_errors:
                    sys.stderr.write(f"{line}\n")
                else:
                    run.show(line)
            sys.stdout.flush()
        return lines if self.mode == "rows" else []

    def lines(self, chunk: bytes) -> list[str]:
        try:
            *lines, rest = self.decoder.decode(chunk, not chunk).split("\n")
        except UnicodeError:
            message = f"the command's output is not {self.encoding}; set `encoding`"
            raise BadValue(message) from None
        if lines:
            lines[0], self.unfinished = "".join([*self.unfinished, lines[0]]), []
        self.unfinished.append(rest)
        if not chunk and any(self.unfinished):
            lines.append("".join(self.unfinished))
        return lines


def command_chunks(
    run: JobRun, process: Any, data: bytes, timeout: float | None
) -> Generator[tuple[Any, bytes], None, None]:
    """Feed a process, and give what it writes to each pipe, until it has ended."""
    unsent, started = memoryview(data), monotonic()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdin, selectors.EVENT_WRITE, process.stdin)
        for pipe in (process.stdout, process.stderr):
            pipes.register(pipe, selectors.EVENT_READ, pipe)
        while pipes.get_map() or process.poll() is None:
            run.check_stop()
            if timeout is not None and monotonic() - started > timeout:
                raise subprocess.TimeoutExpired(process.args, timeout)
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(COMMAND_HEED_SECONDS)
                continue
            for key, _ in pipes.select(COMMAND_HEED_SECONDS):
                if key.data is process.stdin:
                    unsent = unwritten(key.fd, unsent)
                    is_open = bool(unsent)
                else:
                    chunk, read_at = os.read(key.fd, 65536), monotonic()
                    is_open = bool(chunk)
                    yield key.data, chunk
                    started += monotonic() - read_at  # That time was the job's own.
                if not is_open:
                    pipes.unregister(key.data)
                    key.data.close()


def unwritten(descriptor: int, data: memoryview) -> memoryview:
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:  # A command need not read its input.
        return data[:0]


@contextmanager
def command_process(
    command: Sequence[str], directory: str | None, env: Mapping[str, str]
) -> Iterator[Any]:
    """A process in a group of its own, all of which is ended if the block fails."""
    with ExitStack() as cleanup:
        process = subprocess.Popen(
            command,
            cwd=directory,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            cleanup.enter_context(process)
            guard_command_group(process.pid, cleanup)
            yield process
        except BaseException:
            end_command_group(process)
            raise


def guard_command_group(group: int, cleanup: ExitStack) -> None:
    """A killed job cannot end the group: this does, when its pipe from the job closes."""
    with suppress(FileNotFoundError):
        guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        cleanup.enter_context(guard)
        cleanup.callback(guard.kill)


def end_command_group(process: Any) -> None:
    try:
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(COMMAND_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
