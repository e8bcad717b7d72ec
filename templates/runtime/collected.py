"""tIterateToFlow's rows. They wait in globalMap, where a checkpoint finds them."""

from __future__ import annotations

from typing import Any

from .run import JobRun


def collect_row(run: JobRun, row: list[Any]) -> None:
    run.globalMap[f"{run.component}_ROWS"].append(tuple(row))


def collected_rows(run: JobRun) -> list[tuple[Any, ...]]:
    return list(run.globalMap[f"{run.component}_ROWS"])
