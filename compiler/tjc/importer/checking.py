"""Has the compiler check what the importer wrote."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tjc import api

_FEWEST_FOR_PROCESSES = 16


def errors_in(paths: list[Path]) -> list[list[str]]:
    """Each job's errors, with those of what it imports."""
    if len(paths) < _FEWEST_FOR_PROCESSES:
        return list(map(_errors, paths))
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(_errors, paths, chunksize=4))


def _errors(path: Path) -> list[str]:
    try:
        found = api.check(path)
    except Exception as error:  # One job never stops the rest.
        if os.environ.get("TJC_DEBUG"):
            raise
        return [f"the compiler failed: {type(error).__name__}: {error}"]
    return [
        f"{it.span.file.path.name}:{it.span.line}: {it.message}"
        for it in found
        if it.severity == "error"
    ]
