"""An open workbook: choosing its sheets, and giving their rows before any has a type."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any
from zipfile import ZipFile

import python_calamine

from .excel_archive import BROKEN_WORKBOOK, SheetSurvey, check_unpacked_size
from .failure import BadValue, JobFailure
from .flow import FlowScope
from .unreadable import UnreadableCell

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
UNCALCULATED = "the formula has no stored result; open and save the workbook in Excel"


class ExcelFile:
    def __init__(self, flow: FlowScope, component: str, name: str) -> None:
        self.component, self.name = component, name
        self.survey = None
        with self.blamed(), open(name, "rb") as stream:
            signature = stream.read(4)
            if signature.startswith(b"PK"):
                archive = flow.cleanup.enter_context(ZipFile(name))
                check_unpacked_size(archive)
                self.survey = SheetSurvey(archive)
            elif signature != XLS_SIGNATURE:
                raise BadValue(
                    "whatever its name, it is not an xlsx or xls workbook; read CSV "
                    "with tFileInputDelimited, and save HTML or XML anew from Excel"
                    if signature
                    else "the file is empty"
                )
            stream.seek(0)  # Given a path, calamine would go by its extension.
            self.book = python_calamine.CalamineWorkbook.from_filelike(stream)
        flow.cleanup.callback(self.book.close)

    def place(self, sheet: str = "") -> str:
        return f"{self.name}, sheet {sheet!r}" if sheet else self.name

    @contextmanager
    def blamed(self, sheet: str = "") -> Iterator[None]:
        try:
            yield
            return
        except BadValue as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot read it: {error.strerror or error}"
        except python_calamine.PasswordError:
            problem = "it is protected by a password"
        except (python_calamine.CalamineError, *BROKEN_WORKBOOK) as error:
            problem = f"cannot read it as an xlsx or xls workbook: {error}"
        raise JobFailure(f"{self.place(sheet)}: {problem}", self.component)

    def worksheets(self, only_visible: bool = False) -> list[str]:
        visible = python_calamine.SheetVisibleEnum.Visible
        return [
            it.name
            for it in self.book.sheets_metadata
            if it.typ == python_calamine.SheetTypeEnum.WorkSheet
            and (it.visible == visible or not only_visible)
        ]

    def choose(self, wanted: object, pattern: str | None) -> list[str]:
        if pattern is not None:
            found = [it for it in self.worksheets() if re.fullmatch(pattern, it)]
        elif wanted is None:
            found = self.worksheets(only_visible=True)[:1]
        else:
            listed = wanted if isinstance(wanted, (list, tuple)) else [wanted]
            found = list(map(self.sheet_named, listed))
        if not found:
            raise BadValue(f"none of its sheets is chosen: {self.worksheets()}")
        return found

    def sheet_named(self, wanted: object) -> str:
        """Excel too ignores letter case in a sheet's name."""
        for position, name in enumerate(self.worksheets(), 1):
            if wanted == position or (
                isinstance(wanted, str) and wanted.casefold() == name.casefold()
            ):
                return name
        raise BadValue(f"it has no sheet {wanted!r}, only {self.worksheets()}")

    def sheet_rows(self, name: str) -> tuple[Iterator[list[Any]], int, int]:
        """Rows of one length, from cell A1; then the first used column and that length."""
        gaps = self.survey.uncalculated(name) if self.survey else {}
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=False)
        (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (-1, -1)
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        if left:  # Calamine gives the empty rows above, but not the columns before.
            rows = map(([""] * left).__add__, rows)
        if gaps:
            columns = set(chain.from_iterable(gaps.values()))
            left, right = min(left, *columns), max(right, *columns)
            rows = chain(rows, repeat([], max(gaps) - bottom - 1))
            rows = with_uncalculated(rows, gaps, right + 1)
        return rows, left, right + 1


def with_uncalculated(
    rows: Iterator[list[Any]], gaps: dict[int, Any], width: int
) -> Iterator[list[Any]]:
    unknown = UnreadableCell("=", UNCALCULATED)
    for number, row in enumerate(rows, 1):
        cells = row + [""] * (width - len(row))
        for column in gaps.get(number, ()):
            cells[column] = unknown
        yield cells


def stripped_cells(cells: Sequence[Any]) -> list[Any]:
    return [it.strip() if type(it) is str else it for it in cells]
