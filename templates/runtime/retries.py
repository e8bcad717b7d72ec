"""Trying a flow again."""

from __future__ import annotations

from collections.abc import Iterator

from .actions import pause
from .failure import explain
from .run import JobRun
from .shared_state import REMOVED, apply_state, changes_since, state_of


class Retries:
    """Iterating gives each attempt, whose `with` block may fail if another can follow."""

    def __init__(self, run: JobRun, retries: int, retry_wait: float = 1.0) -> None:
        self.run, self.left, self.wait = run, retries, retry_wait

    def __iter__(self) -> Iterator[Retries]:
        run = self.run
        before, rows, counted = state_of(run), len(run.buffer), dict(run.rows)
        self.failed = False
        yield self
        while self.failed:
            pause(run, self.wait)
            self.left, self.wait, self.failed = self.left - 1, self.wait * 2, False
            apply_state(
                run, {it: before.get(it, REMOVED) for it in changes_since(before, run)}
            )
            before = state_of(run)
            del run.buffer[rows:]
            run.rows.clear()
            run.rows.update(counted)
            yield self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        if isinstance(error, Exception) and self.left > 0:
            self.failed, component = True, getattr(error, "component", "")
            message = f"{explain(error, self.run.at)}; trying again in {self.wait:g} s"
            self.run.log("warn", message, component or self.run.component)
        return self.failed
