"""Reading an XML file as typed rows, dropping each part of the tree once it is read."""

from __future__ import annotations

import gzip
import pickle
import zlib
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

from .cells import CellReader
from .delimited_writer import check_dialect
from .failure import BadValue, JobFailure
from .flow import BATCH_ROWS, FlowScope
from .spool import spool_file
from .table_reader import Block
from .values import StrType, ValueType
from .xml_columns import XmlColumns
from .xml_parsing import (
    XML_PARSER_OPTIONS,
    XmlCellParser,
    XmlFault,
    element_line,
    local_name,
    xml_faults,
)
from .xml_spelling import XmlSpelling

XML_CHUNK_BYTES = 65_536


class LateCell:
    """A column's value in an ancestor that has not ended yet."""

    cell: Any = None
    is_known = False


class XmlReader(CellReader):
    parser = XmlCellParser

    def __init__(
        self,
        flow: FlowScope,
        component: str,
        file: str,
        columns: dict[str, ValueType],
        limit: int | None = None,
        encoding: str | None = None,
        allow_missing: Collection[str] = (),
        allow_empty: bool = False,
        numbers: Any = None,
        **paths: Any,
    ) -> None:
        super().__init__(flow, component, columns, numbers=numbers)
        self.origin, self.limit, self.encoding = file, limit, encoding
        check_dialect(component, None, encoding or "utf-8")
        with self.blamed():
            if limit is not None and limit < 0:
                raise BadValue(f"the limit {limit} is negative")
            self.finder = XmlColumns(columns, **paths)
            opener: Any = gzip.open if file.lower().endswith(".gz") else open
            stream = opener(file, "rt" if encoding else "rb", encoding=encoding)
            self.stream = flow.cleanup.enter_context(stream)
        self.spelling = XmlSpelling(self.finder, allow_missing, allow_empty)
        found = self.finder.paths
        self.streams = self.finder.loop.streams and all(
            it.streams for it in found.values()
        )
        self.beside = {name: it.beside for name, it in found.items() if it.beside}
        self.late: dict[tuple[str, Any], LateCell] = {}  # By column and ancestor.
        self.waiting = WaitingBlocks(flow)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BadValue as error:
            gap = ", " if isinstance(error, XmlFault) else ": "
            raise JobFailure(f"{self.origin}{gap}{error}", self.component) from None
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or error
            message = f"{self.origin}: cannot read it: {reason}"
            raise JobFailure(message, self.component) from error

    def blocks(self) -> Iterator[Block]:
        wanted = self.limit
        if wanted == 0:
            return
        with self.blamed():
            for root, unfinished in self.growing_tree():
                rows = self.finished_rows(root, unfinished)[:wanted]
                self.spelling.see_tree(root, bool(rows))
                self.settle(unfinished)
                yield from self.waiting.released()
                for at in range(0, len(rows), BATCH_ROWS):
                    yield from self.blocks_of(rows[at : at + BATCH_ROWS], unfinished)
                wanted = None if wanted is None else wanted - len(rows)
                if wanted == 0 and not self.late:
                    break
                rows.clear()  # lxml frees at once the elements that nothing refers to.
                self.finder.latest.clear()
                self.prune(unfinished)
            self.spelling.check_all()

    def growing_tree(self) -> Iterator[tuple[Any, list[Any]]]:
        """The root after each chunk, and the elements that may not have ended."""
        steps = self.finder.loop.steps or ["*"]
        parser = etree.XMLPullParser(
            ("start",) if self.streams else (),
            tag=f"{{*}}{steps[0]}",
            encoding="utf-8" if self.encoding else None,
            **XML_PARSER_OPTIONS,
        )
        root: Any = None
        while chunk := self.stream.read(XML_CHUNK_BYTES):
            self.flow.run.check_stop()
            with xml_faults(parser):
                parser.feed(chunk.encode() if self.encoding else chunk)
            for _, element in deque(parser.read_events(), maxlen=1):
                root = element.getroottree().getroot()
            if root is not None:
                yield root, self.unfinished_from(root)
        with xml_faults(parser):
            root = parser.close()
        yield root, []

    def unfinished_from(self, root: Any) -> list[Any]:
        """The last child of each element from the root down, as far as a row."""
        found = [root]
        while not self.may_be_row(found) and len(found[-1]):
            found.append(found[-1][-1])
        return found

    def may_be_row(self, chain: list[Any]) -> bool:
        loop = self.finder.loop
        names = [local_name(it.tag) for it in chain]
        if loop.is_anywhere:
            names = names[-len(loop.steps) :]
        return len(names) == len(loop.steps) and all(
            step in ("*", name) for step, name in zip(loop.steps, names)
        )

    def finished_rows(self, root: Any, unfinished: list[Any]) -> list[Any]:
        rows = self.finder.row_elements(root)
        last = unfinished[-1] if unfinished else None
        while rows and last in (rows[-1], *rows[-1].iterancestors()):
            rows.pop()
        return rows

    def prune(self, unfinished: list[Any]) -> None:
        kept = set(self.beside.values())
        for element in unfinished[:-1]:
            if local_name(element.tag) in kept and element is not unfinished[0]:
                return
            if not kept:
                del element[:-1]
            for child in element[:-1]:
                if local_name(child.tag) not in kept:
                    element.remove(child)

    def blocks_of(self, rows: list[Any], unfinished: list[Any]) -> Iterator[Block]:
        cells = self.finder.cells_of(rows)
        gaps = []
        for name in self.beside:
            starts = self.finder.starts(name, rows)
            if starts[-1] in unfinished:
                late = self.late.setdefault((name, starts[-1]), LateCell())
                gaps.append((list(cells).index(name), starts.index(starts[-1]), late))
        if any(kind.name == "dynamic" for kind in self.columns.values()):
            known = dict.fromkeys(self.finder.unread, StrType(optional=True))
            self.flow.dynamic_types.update(known)
        block: Block = (list(cells.values()), list(map(element_line, rows)), [])
        if gaps or self.waiting.gaps:
            self.waiting.hold(block, gaps)
        else:
            yield block

    def settle(self, unfinished: list[Any]) -> None:
        for name, ancestor in list(self.late):
            if ancestor not in unfinished:
                late = self.late.pop((name, ancestor))
                late.cell = self.finder.search_cell(name, ancestor)
                late.is_known = True


class WaitingBlocks:
    """Blocks whose last rows lack an ancestor's field, kept on disk if they are many."""

    def __init__(self, flow: FlowScope) -> None:
        self.spool = spool_file(flow.cleanup)
        # For each block: its offset, and each gap's column, first row and value.
        self.gaps: deque[tuple[int, list[tuple[int, int, LateCell]]]] = deque()

    def hold(self, block: Block, gaps: list[tuple[int, int, LateCell]]) -> None:
        if not self.gaps:
            self.spool.truncate(0)
        self.spool.seek(0, 2)
        self.gaps.append((self.spool.tell(), gaps))
        pickle.dump(block, self.spool)

    def released(self) -> Iterator[Block]:
        while self.gaps and all(late.is_known for *_, late in self.gaps[0][1]):
            offset, gaps = self.gaps.popleft()
            self.spool.seek(offset)
            cells, lines, _ = block = pickle.load(self.spool)
            for column, first, late in gaps:
                cells[column][first:] = [late.cell] * (len(lines) - first)
            yield block
