"""The rows of tHashOutput. They wait in globalMap, where branches and checkpoints find them.

Each run of an output leaves one tuple, under a key of its own. Tuples are never copied,
and adding one changes no other, so a step costs nothing for the rows that were there.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from .failure import JobFailure
from .flow import FlowScope
from .kept_state import change_on_success
from .run import JobRun
from .shared_state import REMOVED


class UnrecordedRows(tuple):  # type: ignore[type-arg]
    """A checkpoint refuses these, as they may hold a secret that is not yet known."""


def one_per_key(rows: Iterable[Any], keep: str, by: Sequence[int]) -> Iterable[Any]:
    """Each key stays where it first came."""
    if keep == "all":
        return rows
    kept: dict[Any, Any] = {}
    key, put = itemgetter(*by), kept.setdefault if keep == "first" else kept.__setitem__
    for row in rows:
        put(key(row), row)
    return kept.values()


def hash_parts(run: JobRun, output: str) -> list[str]:
    """The keys of an output's rows, oldest first. Reading a disputed one fails."""
    keys = chain(run.globalMap, getattr(run.globalMap, "disputed", ()))
    prefix = f"{output}_ROWS#"
    return sorted(key for key in keys if key.startswith(prefix))


class HashWriter:
    """Its rows take the place of those that it wrote before."""

    def __init__(
        self, flow: FlowScope, output: str, keep: str = "all", by: Sequence[int] = ()
    ) -> None:
        self.run, self.output = flow.run, output
        self.rows: list[Any] = []
        journal = flow.run.journal
        frozen = UnrecordedRows if journal and journal.file.hides_rows else tuple
        change_on_success(
            flow, lambda: self.placed(frozen(one_per_key(self.rows, keep, by)))
        )

    def placed(self, rows: tuple[Any, ...]) -> dict[str, object]:
        return {f"{self.output}_ROWS#": rows}


class HashAppender(HashWriter):
    def placed(self, rows: tuple[Any, ...]) -> dict[str, object]:
        run, prefix = self.run, f"{self.output}_ROWS#"
        counter = f"{self.output}_PARTS"
        if counter in run.globalMap:
            number = run.globalMap[counter]
        else:  # Parallel branches may have counted differently.
            last = hash_parts(run, self.output)[-1:]
            number = int(last[0].removeprefix(prefix)[:12]) + 1 if last else 0
        # Parallel branches need different keys, and a resumed step its earlier one.
        writer = run.journal.key if run.journal else os.urandom(8).hex()
        return {f"{prefix}{number:012}#{writer}": rows, counter: number + 1}


def hashed_rows(
    flow: FlowScope,
    outputs: Sequence[str],
    keep: str = "all",
    by: Sequence[int] = (),
    clear: bool = False,
    required: bool = True,
) -> Iterable[Any]:
    state = flow.run.globalMap
    parts = {key: state[key] for it in outputs for key in hash_parts(flow.run, it)}
    if required and not parts:
        raise JobFailure(
            f"{outputs[0]} has stored nothing yet; its flow must succeed before this one"
        )
    if clear:  # What this very flow stores was not read, and stays.
        change_on_success(
            flow,
            lambda: {
                key: () if key.endswith("_ROWS#") else REMOVED
                for key, rows in parts.items()
                if state.get(key) is rows
            },
        )
    rows = chain.from_iterable(parts.values())
    return one_per_key(rows, keep, by) if len(parts) > 1 else rows
