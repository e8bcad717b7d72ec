"""Rows from code or a command, which must not be read ahead."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from .flow import BATCH_ROWS, FlowScope, row_text


def one_by_one(
    flow: FlowScope, rows: Generator[Any, None, None], describe: bool = True
) -> Iterator[Any]:
    """Each row is finished downstream before the next is asked for."""
    run = flow.run
    component, outer = run.component, flow.describe_row
    with closing(rows):
        for number, row in enumerate(rows, 1):
            if describe:
                flow.describe_row = partial(row_text, row)
            yield row
            run.at, flow.describe_row = component, outer
            run.check_stop()
            if not number % BATCH_ROWS:
                flow.flush()
