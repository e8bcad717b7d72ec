"""`skip_bad_rows=True`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .actions import warn_uncaught
from .flow import FlowScope, row_text
from .values import ValueType

SKIPPED_ROWS_LOGGED = 100


class SkippedRows:
    def __init__(
        self, flow: FlowScope, component: str, columns: dict[str, ValueType]
    ) -> None:
        self.run, self.component, self.names = flow.run, component, list(columns)
        self.row_count = 0
        flow.finishers.append(self.finish)

    def add(self, row: Sequence[Any]) -> None:
        self.row_count += 1
        if self.row_count <= SKIPPED_ROWS_LOGGED:
            named = dict(zip(self.names, row))
            line, reason = named.pop("errorLine", None), named.pop("errorMessage")
            named.pop("errorCode", None)
            place = f"line {line}" if line else "a row"
            self.warn(f"skipped {place}: {reason}{row_text(named.values())}")

    def finish(self) -> None:
        if self.row_count > SKIPPED_ROWS_LOGGED:
            self.warn(f"skipped {self.row_count:,} rows in all")

    def warn(self, message: str) -> None:
        warn_uncaught(self.run, message, self.component)
