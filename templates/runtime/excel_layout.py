"""What reading and writing workbooks share: cell names, headers and Excel's limits."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from .failure import BadValue
from .headers import HEADER_LINES, header_key

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
# Excel keeps 15 digits, so a number this large has lost any after them.
EXCEL_TOO_LONG = 10**15


def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def column_index(column: object) -> int:
    """From 0, for a column's letters or its number from 1."""
    text, number = str(column).upper(), 0
    if re.fullmatch("[0-9]{1,5}", text):
        number = int(text)
    elif re.fullmatch("[A-Z]{1,3}", text):
        for letter in text:
            number = number * 26 + ord(letter) - ord("A") + 1
    if not 1 <= number <= SHEET_COLUMNS:
        raise BadValue(f"{column!r} is not a column from A to XFD")
    return number - 1


def cell_position(name: str) -> tuple[int, int]:
    """The row and the column, from 0."""
    found = re.fullmatch("([A-Za-z]+)([0-9]{1,7})", name)
    if not found or not 1 <= int(found[2]) <= SHEET_ROWS:
        raise BadValue(f"{name!r} is not a cell's name, such as B3")
    return int(found[2]) - 1, column_index(found[1])


def check_sheet_name(name: str) -> None:
    if not re.fullmatch(r"(?!')[^][:*?/\\\x00-\x1f]{1,31}(?<!')", name):
        rule = "1 to 31 characters, none of []:*?/\\ and no ' at either end"
        raise BadValue(f"{name!r} cannot name a sheet; Excel takes {rule}")


def find_sheet_header(
    rows: Iterable[tuple[int, list[str]]], names: Sequence[str]
) -> tuple[list[str], list[int]]:
    """The first of these numbered rows that has all the names, and their places in it."""
    keys = [header_key(name) for name in names]
    fewest = len(names)
    problem = f"no header in the first {HEADER_LINES} rows names {', '.join(names)}"
    for number, titles in rows:
        found = [header_key(title) for title in titles]
        missing = [name for name, key in zip(names, keys) if key not in found]
        if not missing:
            for name, key in zip(names, keys):
                if found.count(key) > 1:
                    raise BadValue(f"the header in row {number} has {name} twice")
            return titles, list(map(found.index, keys))
        if len(missing) < fewest:
            fewest, has = len(missing), list(filter(None, titles))
            problem = f"the header in row {number} lacks {', '.join(missing)}"
            problem += f"; it has {has}"
    raise BadValue(problem)
