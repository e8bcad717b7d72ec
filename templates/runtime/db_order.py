"""Several writers in one flow, whose batches must have the effect of single rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from .db_writer import loose_text
from .values import object_text


def order_writers(newest: Any) -> None:
    """A session sends its writers' batches in the order of its list."""
    everyone = newest.session.writers
    newest.parents = set(map(str.casefold, newest.table.dialect.parents(newest.table)))
    waiting = [it for it in everyone if it.flow is newest.flow]
    everyone[:] = [it for it in everyone if it not in waiting]
    while waiting:
        free = (a for a in waiting if not any(goes_before(b, a) for b in waiting))
        everyone.append(next(free, waiting[0]))
        waiting.remove(everyone[-1])
    own = [it for it in everyone if it.flow is newest.flow]
    for name in {bare_table_name(it) for it in own if it.action != "insert"}:
        if len(rivals := [it for it in own if bare_table_name(it) == name]) > 1:
            TableTurns(rivals)


def bare_table_name(writer: Any) -> str:
    return str(writer.table.parts[-1].casefold())


def goes_before(one: Any, other: Any) -> bool:
    """A row that others refer to is written before them, and deleted after them."""
    if bare_table_name(one) == bare_table_name(other):
        return False
    if other.action == "delete" and bare_table_name(other) in one.parents:
        return True
    return one.action != "delete" and bare_table_name(one) in other.parents


class TableTurns:
    """Sends one table's batches early when a row would overtake another with its key."""

    def __init__(self, writers: list[Any]) -> None:
        self.writers = writers
        self.ranks: dict[tuple[str, ...], int] = {}  # Who last took each waiting key.
        shared = set(writers[0].table.names.values())
        for it in writers:
            compared = it.columns if it.action == "insert" else it.table.key
            shared &= {it.table.names[name] for name in compared}
        for rank, it in enumerate(writers):
            stored = [it.table.names[name] for name in it.columns]
            it.add = partial(self.take_row, rank, [*map(stored.index, sorted(shared))])
        writers[0].flow.flushers.append(self.send_batches)

    def take_row(self, rank: int, key_at: list[int], row: Sequence[Any]) -> None:
        key = tuple(loose_text(object_text(row[at])) for at in key_at)
        if self.ranks.get(key, 0) > rank:
            self.send_batches()
        self.ranks[key] = rank
        self.writers[rank].cells += row

    def send_batches(self) -> None:
        for writer in self.writers:
            writer.flush()
        self.ranks.clear()
