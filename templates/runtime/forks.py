"""A fork that can do nothing but send results to the job's process."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

UNSENT_BYTES = 4 << 20


class Outbox:
    """Sends results in order, from threads, while the fork goes on to the next."""

    def __init__(self, link: int) -> None:
        self.link = link
        self.senders: list[tuple[Any, int]] = []  # Each with the size of its result.

    def send(self, result: object) -> None:
        import pickle
        import threading

        data = pickle.dumps(result)
        earlier = [sender for sender, _ in self.senders]
        sender = threading.Thread(target=self.write_after, args=[earlier, data])
        self.senders.append((sender, len(data)))
        sender.start()

    def write_after(self, earlier: list[Any], data: bytes) -> None:
        for sender in earlier:
            sender.join()
        while data:  # In one call if it can: each has to wait for the GIL.
            data = data[os.write(self.link, data) :]

    def wait_for_room(self) -> None:
        senders = self.senders = [it for it in self.senders if it[0].is_alive()]
        while senders[1:] and sum(size for _, size in senders) > UNSENT_BYTES:
            senders.pop(0)[0].join()

    def end_when_sent(self, *_: object) -> NoReturn:
        for sender, _size in self.senders:
            sender.join()
        end_fork()


@contextmanager
def signals_blocked() -> Iterator[None]:
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def detach_fork(parent: int, *kept: int) -> None:
    """Leave it no way to reach the job's files or servers, or to outlive the job."""
    gc.freeze()
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))).difference(kept):
        with suppress(OSError):
            os.close(descriptor)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or end_fork())
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)


def end_fork(*_: object) -> NoReturn:
    os._exit(0)
