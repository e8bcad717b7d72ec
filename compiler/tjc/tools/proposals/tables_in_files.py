"""Opens a delimited file or a sheet with the jobs' own readers, and finds its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
from types import SimpleNamespace
from typing import Any

from tjc.api import UsageError
from tjc.runtime import delimited_file, delimited_reader, flow, headers, run
from tjc.tools.proposals.column_types import ColumnSurvey

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 100
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls")
Numbered = tuple[int, list[str]]  # The lines above a row, and its cells.


@dataclass
class Top:
    """The first rows, from the one that may be the header."""

    rows: list[Numbered]
    # What a reader must be told only if it goes by position.
    by_position: dict[str, object] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


@contextmanager
def scratch_flow() -> Iterator[Any]:
    job = SimpleNamespace(context=None, globalMap={})
    scope = flow.FlowScope(run.JobRun(job, "schema", "Default", {}))
    with scope.cleanup:
        yield scope


class TextTable:
    component = "tFileInputDelimited"
    is_sheet = False
    separator = ","

    def __init__(self, path: str, options: dict[str, Any]) -> None:
        self.path, self.options = path, options

    def reader(self, scope: Any, columns: dict[str, Any], **options: Any) -> Any:
        return delimited_reader.DelimitedReader(
            scope, "", self.path, columns, **options
        )

    def add_cells(self, survey: ColumnSurvey, cells: Sequence[Any]) -> None:
        survey.add(cells)

    def top(self) -> Top:
        with scratch_flow() as scope:
            file = delimited_file.DelimitedFile(
                scope, "", self.path, [], False, **self.options
            )
            with file.blamed():
                lines = list(islice(file.lines(), _SAMPLE_LINES))
        cuts = {}
        for file.separator in self.options.get("separator", _SEPARATORS):
            cuts[file.separator] = list(_records(file, lines))
        separator = max(cuts, key=lambda it: _regularity(cuts[it]))
        if not _regularity(cuts[separator])[0]:
            # One column: any separator that it lacks will do.
            separator = min(cuts, key=lambda it: "".join(lines).count(it))
            self.options |= {"separator": separator} if separator != "," else {}
        self.separator = separator
        rows = _from_header(cuts[separator])
        return Top(rows, {"separator": separator} if separator != "," else {})


class SheetTable(TextTable):
    component = "tFileInputExcel"
    is_sheet = True

    def reader(self, scope: Any, columns: dict[str, Any], **options: Any) -> Any:
        return _excel("reader").ExcelReader(scope, "", self.path, columns, **options)

    def add_cells(self, survey: ColumnSurvey, cells: Sequence[Any]) -> None:
        shown, kinds = _excel("cells").shown_cell, set(map(type, cells))
        for kind in sorted(kinds, key=str):
            texts = [shown(it) for it in cells if type(it) is kind]
            if kind.__name__ == "CellError":
                self.options["blank_errors"], texts = True, [""]
            survey.add(texts, are_numbers=kind in (int, float))

    def top(self) -> Top:
        with scratch_flow() as scope:
            book = _excel("file").ExcelFile(scope, "", self.path)
            with book.blamed():
                (sheet,) = book.choose(self.options.get("sheet"), None)
                others = [it for it in book.worksheets() if it != sheet]
                cells, left, _ = book.sheet_rows(sheet)
                sample = islice(enumerate(cells), self.options.get("skip", 0), None)
                shown = _excel("cells").shown_cell
                rows = [
                    (at, list(map(shown, row[left:])))
                    for at, row in islice(sample, _SAMPLE_LINES)
                ]
        first = _excel("layout").column_letters(left)
        top = Top(_from_header(rows), {"first_column": first} if left else {})
        if others and "sheet" not in self.options:
            listed = ", ".join(map(repr, others))
            top.remarks.append(
                f"This is the sheet {sheet!r}; --sheet chooses {listed}."
            )
        return top


def _excel(part: str) -> Any:
    try:
        return import_module(f"tjc.templates.runtime.excel_{part}")
    except ModuleNotFoundError:
        raise UsageError("reading Excel needs `pip install 'tjc[excel]'`") from None


def table_in(path: str, options: dict[str, Any]) -> TextTable:
    is_sheet = path.lower().endswith(_SHEET_SUFFIXES)
    for name in ("separator", "encoding") if is_sheet else ("sheet",):
        if name in options:
            raise UsageError(f"--{name} is not for this kind of file")
    return (SheetTable if is_sheet else TextTable)(path, options)


def _records(file: Any, lines: list[str]) -> Iterator[Numbered]:
    records = file.records(iter(lines), padded=True)
    while (above := records.line_num) < len(lines):
        with suppress(csv.Error):  # The reader will say so, if this is the separator.
            yield file.lines_read + above, next(records)


def _filled(cells: list[str]) -> int:
    return sum(bool(it.strip()) for it in cells)


def _regularity(rows: list[Numbered]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width; nothing for a single column."""
    widths = Counter(len(cells) for _, cells in rows if _filled(cells))
    count, width = max(((n, w) for w, n in widths.items() if w > 1), default=(0, 0))
    is_single = (
        widths[1] > count and count < 2 or widths[1] > count + headers.HEADER_LINES
    )
    return (0, 0) if is_single else (count, width)


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[-\d.,:/T' ]*", cell.strip()))


def _from_header(rows: list[Numbered]) -> list[Numbered]:
    """Title rows have fewer cells than the table, or values among them."""
    rows = [it for it in rows if _filled(it[1])]
    if not rows:
        return []
    counts = sorted(_filled(cells) for _, cells in rows)
    usual, start = counts[len(counts) * 3 // 4], 0
    for at, (_, cells) in enumerate(rows):
        is_names = not any(map(_is_value, cells))
        best = _filled(rows[start][1])
        is_narrow = best < usual - 1 or len(rows[start][1]) < len(cells)
        is_narrow |= any(map(_is_value, rows[start][1])) and best < usual
        if best * 2 <= usual or (is_names and _filled(cells) > best and is_narrow):
            start = at
        elif at > start and not is_names:
            break
    return rows[start:]


def looks_like_data(rows: list[Numbered]) -> bool:
    """Whether the first row has values wherever the next has."""
    first, second = rows[0][1], rows[1][1] if rows[1:] else rows[0][1]
    above = [cell for cell, below in zip(first, second) if _is_value(below) and cell]
    return bool(above) and all(map(_is_value, above))
