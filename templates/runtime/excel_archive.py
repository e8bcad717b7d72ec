"""Looking into an xlsx file for what calamine would not report, or could not bear."""

from __future__ import annotations

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from .excel_layout import cell_position, column_index, column_letters
from .failure import BadValue

WORKBOOK_BYTES = 4_000_000_000
# Real sheets pack to about a tenth. Small files may pack as well as they like.
WORKBOOK_PACKING = 200
SMALL_WORKBOOK_BYTES = 50_000_000
# Calamine holds the whole rectangle around a sheet's cells, filled or not.
SPARSE_SHEET_CELLS = 30_000_000
# It also copies a shared text into every cell that has it, which matters for long ones.
LONG_SHARED_TEXT = 1000
SHARED_TEXT_CELL = rb't="s"[^<>]*>\s*<(?:\w+:)?v>([0-9]+)'
BROKEN_WORKBOOK = (
    BadZipFile,
    EOFError,
    KeyError,
    RuntimeError,
    SyntaxError,
    zlib.error,
)
SHEET_CHUNK_BYTES = 1 << 20
FORMULA_CELL = (
    rb"<(?:\w+:)?c ([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*"
    rb"(?:<(?:\w+:)?(?:v|is)\b[^<>]*>([^<]*))?"
)


def check_unpacked_size(archive: ZipFile) -> None:
    parts = archive.infolist()
    size = sum(part.file_size for part in parts)
    if size > WORKBOOK_BYTES:
        raise BadValue(f"it unpacks to more than {WORKBOOK_BYTES:,} bytes")
    packed = sum(part.compress_size for part in parts)
    if size > max(SMALL_WORKBOOK_BYTES, WORKBOOK_PACKING * packed):
        raise BadValue(f"it unpacks to more than {WORKBOOK_PACKING} times its size")
    for part in parts:  # A false size fails the checksum. Sheets are read later.
        if "worksheets/" not in part.filename:
            with archive.open(part) as stream:
                stream.seek(0, os.SEEK_END)


class SheetSurvey:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {it.get("Id"): it.get("Target", "") for it in links}
        self.parts = {
            sheet.get("name"): os.path.normpath(os.path.join("/xl", targets[link]))[1:]
            for sheet in book.iterfind("{*}sheets/*")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        # Programs that cannot calculate store 0, and ask Excel to do it on loading.
        asks = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        self.placeholders = (b"", b"0") if asks else (b"",)
        self.text_lengths = self.long_texts()

    def long_texts(self) -> dict[bytes, int]:
        """The lengths of the long shared texts, by their numbers as cells spell them."""
        if "xl/sharedStrings.xml" not in self.archive.namelist():
            return {}
        chunks = self.chunks("xl/sharedStrings.xml", b"si>")
        texts = (
            it for chunk in chunks for it in re.split(rb"</(?:\w+:)?si>", chunk)[:-1]
        )
        return {
            b"%d" % at: length
            for at, length in enumerate(map(len, texts))
            if length > LONG_SHARED_TEXT
        }

    def chunks(self, part: str, tag: bytes) -> Iterator[bytes]:
        """A part's XML, cut after such tags."""
        with self.archive.open(part) as stream:
            pending: list[bytes] = []
            while data := stream.read(SHEET_CHUNK_BYTES):
                head, end, tail = data.rpartition(tag)
                if end:
                    yield b"".join([*pending, head, end])
                    pending.clear()
                pending.append(tail)
            yield b"".join(pending)

    def uncalculated(self, sheet: str) -> dict[int, list[int]]:
        """By row from 1, the columns of formulas with no result. It checks limits too."""
        found = defaultdict(list)
        height, width, copied = 0, 26, 0
        for chunk in self.chunks(self.parts[sheet], b"row>"):
            if self.text_lengths:
                used = re.findall(SHARED_TEXT_CELL, chunk)
                copied += sum(self.text_lengths.get(it, 0) for it in used)
            if wide := re.findall(rb' r="([A-Z]{2,3})([0-9]+)"[^>/]*>', chunk):
                letters = {it.decode() for it, _ in wide}
                width = max(width, *(column_index(it) + 1 for it in letters))
            if last := re.search(rb'(?s).* r="[A-Z]+([0-9]+)"[^>/]*>', chunk):
                height = max(height, int(last[1]))
            if b"<f" in chunk or b":f" in chunk:
                for row, column in self.formulas_without_result(chunk):
                    found[row + 1].append(column)
        if copied > WORKBOOK_BYTES:
            raise BadValue(f"its cells hold more than {WORKBOOK_BYTES:,} bytes of text")
        size = self.archive.getinfo(self.parts[sheet]).file_size
        if height * width > max(SPARSE_SHEET_CELLS, size):
            raise BadValue(
                f"it reaches to {column_letters(width - 1)}{height}, over "
                f"{SPARSE_SHEET_CELLS:,} cells, nearly all empty; delete the stray ones"
            )
        return dict(found)

    def formulas_without_result(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        for attributes, result in re.findall(FORMULA_CELL, chunk):
            # Text and truth values have a type, and may well be empty or 0.
            if result.strip() in self.placeholders and not re.search(
                rb't="[sbi]', attributes
            ):
                name = re.search(rb'\br="(\w+)"', attributes)
                if not name:
                    raise BadValue("it has a formula that was never calculated")
                yield cell_position(name[1].decode())
