"""Finding rows and their columns in a parsed document."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from lxml import etree

from .failure import BadValue
from .headers import header_key
from .values import ValueType
from .xml_names import XML_NAME, as_xml_name
from .xml_parsing import local_name, node_cell, node_markup, several_matches
from .xml_paths import ColumnPath, LoopPath, namespaced_xpath

REMEMBERED_SHAPES = 500
# A row's children's tags, and its attributes' names.
RowShape = tuple[tuple[str, ...], tuple[str, ...]]


class XmlColumns:
    """The row's own fields are found by position, the other columns by XPath."""

    def __init__(
        self,
        columns: dict[str, ValueType],
        loop: str,
        paths: Mapping[str, str] | None = None,
        namespaces: Mapping[str, str] | None = None,
        nodes: Collection[str] = (),
        first_match: bool = False,
        trim: bool = False,
    ) -> None:
        self.columns, self.namespaces = columns, dict(namespaces or {})
        self.nodes, self.first_match, self.trim = nodes, first_match, trim
        self.loop = LoopPath(loop)
        self.find_rows = self.compiled(self.loop.xpath, loop)
        self.paths = {
            name: ColumnPath(path, self.loop) for name, path in (paths or {}).items()
        }
        self.searches = {
            name: self.compiled(path.xpath, path.text)
            for name, path in self.paths.items()
            if not re.fullmatch(f"@?{XML_NAME}", path.xpath)
        }
        self.fields = {
            name: as_xml_name(name)
            for name, kind in columns.items()
            if name not in self.searches and kind.name != "dynamic"
        }
        # Each column's last search. It holds only until the tree grows.
        self.latest: dict[str, tuple[Any, Any]] = {}
        self.layout = lru_cache(REMEMBERED_SHAPES)(self.layout_of)
        self.unread: dict[str, None] = {}  # The rows' fields that no column takes.
        self.matched: set[str] = set()  # The columns that have found a node or a value.

    def compiled(self, xpath: str, written: str = "") -> Callable[[Any], Any]:
        def search(element: Any) -> Any:
            try:
                return compiled(element)
            except etree.XPathError as error:
                raise BadValue(f"the XPath {written!r} fails: {error}") from None

        try:
            compiled = etree.XPath(
                namespaced_xpath(xpath, self.namespaces),
                namespaces=self.namespaces,
                regexp=False,
                smart_strings=False,
            )
        except etree.XPathError:
            raise BadValue(f"{written!r} is not an XPath") from None
        return search

    def row_elements(self, root: Any) -> list[Any]:
        rows = self.find_rows(root)
        if not isinstance(rows, list) or not all(map(etree.iselement, rows)):
            raise BadValue(f"the loop {self.loop.text!r} must lead to elements")
        return rows

    def cells_of(self, rows: list[Any]) -> dict[str, list[Any]]:
        """By column, in the schema's order."""
        found = self.own_cells(rows) if len(self.searches) < len(self.columns) else {}
        for name in self.searches:
            found[name] = cells = []
            # Searching an ancestor anew for each of its rows would be quadratic.
            for start, alike in groupby(self.starts(name, rows)):
                if name not in self.latest or self.latest[name][0] is not start:
                    self.latest[name] = start, self.search_cell(name, start)
                cells += [self.latest[name][1]] * len(list(alike))
        return {name: found[name] for name in self.columns}

    def starts(self, name: str, rows: list[Any]) -> list[Any]:
        """For each row, the element from which the column's path is followed."""
        up = self.paths[name].up
        if up < 0:
            return [rows[0].getroottree().getroot()] * len(rows)
        for _ in range(up):
            rows = [None if it is None else it.getparent() for it in rows]
        return rows

    def search_cell(self, name: str, start: Any) -> Any:
        found = None if start is None else self.searches[name](start)
        if found and not (isinstance(found, float) and math.isnan(found)):
            self.matched.add(name)
        return self.column_cells(name, [found])[0]

    def column_cells(self, name: str, matches: Sequence[Any]) -> list[Any]:
        """Each match is a node, None, or a list of nodes."""
        cell = node_markup if name in self.nodes else node_cell
        cells = [
            self.sole_cell(list(map(cell, it))) if type(it) is list else cell(it)
            for it in matches
        ]
        if self.trim:
            return [it.strip() if type(it) is str else it for it in cells]
        return cells

    def sole_cell(self, cells: list[Any]) -> Any:
        if len(cells) > 1 and not self.first_match:
            return several_matches(cells)
        return cells[0] if cells else None

    def own_cells(self, rows: list[Any]) -> dict[str, list[Any]]:
        layout, tag_of = self.layout, attrgetter("tag")
        rest = [name for name, it in self.columns.items() if it.name == "dynamic"]
        matches, others = [], []
        for row in rows:
            parts = row[:]
            places, unread = layout((tuple(map(tag_of, parts)), tuple(row.keys())))
            parts += row.values()
            parts.append(None)
            matches.append(
                [
                    parts[at] if type(at) is int else [parts[i] for i in at]
                    for at in places
                ]
            )
            if rest:
                others.append(
                    {name: loose_cell([parts[i] for i in at]) for name, at in unread}
                )
        pairs = zip(self.fields, zip(*matches))
        found = {name: self.column_cells(name, column) for name, column in pairs}
        return {**found, **dict.fromkeys(rest, others)}

    def layout_of(self, shape: RowShape) -> tuple[list[Any], list[Any]]:
        """Where each column is among a row's parts, and where the other fields are."""
        tags, attributes = shape
        names = [*map(local_name, tags), *(f"@{local_name(it)}" for it in attributes)]
        exact_names = [*names[: len(tags)], *(f"@{it}" for it in attributes)]
        places: dict[str, list[int]] = {}
        for column, wanted in self.fields.items():
            path = self.paths.get(column)
            fitting = [path.xpath] if path else [wanted, f"@{wanted}"]
            places[column] = [at for at, it in enumerate(exact_names) if it in fitting]
        exact = {at for it in places.values() for at in it}
        keys = [header_key(name.lstrip("@")) for name in names]
        for column, wanted in self.fields.items():
            if not places[column] and column not in self.paths:
                key = header_key(wanted)
                alike = [at for at, it in enumerate(keys) if it == key]
                places[column] = [at for at in alike if at not in exact]
        self.matched.update(column for column, it in places.items() if it)
        taken = {at for it in places.values() for at in it}
        unread: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            if at not in taken:
                is_plain = name.lstrip("@") not in names
                unread.setdefault(name.lstrip("@") if is_plain else name, []).append(at)
        if len(self.unread) < REMEMBERED_SHAPES:
            self.unread.update(dict.fromkeys(unread))
        single = [it if it[1:] else (it or [-1])[0] for it in places.values()]
        return single, list(unread.items())


def loose_cell(nodes: list[Any]) -> str | None:
    """An undeclared field: its text, or its XML if it is repeated or has parts."""
    cell = node_cell(nodes[0])
    if len(nodes) == 1 and (cell is None or isinstance(cell, str)):
        return cell
    return "".join(map(node_markup, nodes))
