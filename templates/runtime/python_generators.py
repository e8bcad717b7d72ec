"""tPythonFlex and tPythonInput, whose code is a generator that keeps its variables."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count
from typing import Any

from .failure import BadValue, JobFailure
from .python_code import RowCode, accepted, code_failure, run_python
from .run import JobRun
from .values import ValueType, object_text


class FlexCode(RowCode):
    """Runs the start code at once, and the main code for each call."""

    def __init__(self, run: JobRun, code: Callable[..., Any]) -> None:
        super().__init__(run, code)
        self.parts, self.settings = code(run), contextvars.Context()
        self.send = self.parts.send
        self.run_next_part()

    def run_python(self) -> None:
        try:
            self.settings.run(self.send, (self.row, self.out))
        except JobFailure:
            raise
        except (Exception, SystemExit) as error:
            raise code_failure(error) from error

    def run_end(self) -> None:
        self.run_next_part()

    def run_next_part(self) -> None:
        run_python(self.settings.run, next, self.parts, None)


def yielded_items(
    run: JobRun, code: Callable[..., Any]
) -> Generator[tuple[int, Any], None, None]:
    """What the code yields, numbered from 1."""
    items, settings, end = code(run), contextvars.Context(), object()
    try:
        for number in count(1):
            if (item := run_python(settings.run, next, items, end)) is end:
                return
            yield number, item
    finally:
        # Only a failure leaves it open, and is the one to tell.
        with suppress(BadValue):
            run_python(settings.run, items.close)


def item_values(item: Any, columns: dict[str, ValueType]) -> Sequence[Any]:
    if isinstance(item, Mapping):
        if unknown := [repr(key) for key in item if key not in columns]:
            raise BadValue(f"the schema has no column {', '.join(unknown)}")
        return [item.get(name) for name in columns]
    if not isinstance(item, (tuple, list)):
        raise BadValue(f"a row is a dict or a tuple, not {type(item).__name__}")
    if len(item) != len(columns):
        raise BadValue(f"expected {len(columns)} values, found {len(item)}")
    return item


def checked_item(item: Any, columns: dict[str, ValueType]) -> tuple[Any, ...]:
    pairs = zip(columns.items(), item_values(item, columns))
    return tuple([accepted(name, kind, value) for (name, kind), value in pairs])


def yielded_rows(
    run: JobRun, code: Callable[..., Any], columns: dict[str, ValueType]
) -> Generator[tuple[Any, ...], None, None]:
    with closing(yielded_items(run, code)) as items:
        for number, item in items:
            try:
                row = checked_item(item, columns)
            except BadValue as error:
                raise BadValue(f"row {number}: {error}") from None
            yield row


def yielded_rows_and_rejects(
    run: JobRun, code: Callable[..., Any], columns: dict[str, ValueType]
) -> Generator[tuple[list[Any], list[Any]], None, None]:
    """Each item as a good row or as a reject, with the other list empty."""
    with closing(yielded_items(run, code)) as items:
        for number, item in items:
            try:
                good, bad = [checked_item(item, columns)], []
            except BadValue as error:
                texts = map(run.masked, item_texts(item, list(columns)))
                good, bad = [], [(*texts, "BAD_VALUE", run.masked(str(error)), number)]
            yield good, bad


def item_texts(item: Any, names: list[str]) -> list[str]:
    if not isinstance(item, Mapping):
        item = dict(zip(names, item if isinstance(item, (tuple, list)) else [item]))
    return ["" if item.get(name) is None else object_text(item[name]) for name in names]
