"""Rows from an XML document that a column holds."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from lxml import etree

from .failure import BadValue, JobFailure
from .flow import FlowScope
from .values import ValueType
from .xml_columns import XmlColumns
from .xml_parsing import XML_PARSER_OPTIONS, XmlCellParser, element_line, xml_faults
from .xml_spelling import XmlSpelling


class XmlExtractor:
    def __init__(
        self,
        component: str,
        columns: dict[str, ValueType],
        unmatched: str = "keep",
        allow_missing: Collection[str] = (),
        allow_empty: bool = False,
        **paths: Any,
    ) -> None:
        self.component, self.unmatched = component, unmatched
        try:
            self.finder = XmlColumns(columns, **paths)
        except BadValue as error:
            raise JobFailure(str(error), component) from None
        self.parsers = {
            name: XmlCellParser(kind, False, None, 0) for name, kind in columns.items()
        }
        allow_empty = allow_empty or unmatched == "reject"
        self.spelling = XmlSpelling(self.finder, allow_missing, allow_empty)
        self.xml_parser = etree.XMLParser(encoding="utf-8", **XML_PARSER_OPTIONS)
        self.has_begun = False

    def extract(self, flow: FlowScope, document: str | None) -> list[tuple[Any, ...]]:
        if not self.has_begun:  # It is made before its flow is.
            self.has_begun = True
            flow.finishers.insert(0, self.check_spelling)
        rows = []
        if document and not document.isspace():
            with xml_faults(self.xml_parser):
                self.xml_parser.feed(document.lstrip().encode(errors="surrogatepass"))
                root = self.xml_parser.close()
            rows = self.finder.row_elements(root)
            self.spelling.see_tree(root, bool(rows))
        if not rows:
            return self.without_match("the loop matches nothing" if document else "")
        cells = zip(*self.finder.cells_of(rows).values())
        return list(map(self.typed_row, rows, cells))

    def typed_row(self, element: Any, cells: tuple[Any, ...]) -> tuple[Any, ...]:
        values = []
        for (name, parser), cell in zip(self.parsers.items(), cells):
            try:
                values.append(parser.read_one(cell))
            except BadValue as error:
                line = element_line(element)
                raise BadValue(f"line {line}: column {name}: {error}") from None
        return tuple(values)

    def without_match(self, reason: str) -> list[tuple[Any, ...]]:
        reason = reason or "there is no document"
        if self.unmatched == "drop":
            return []
        if self.unmatched == "reject":
            raise BadValue(reason)
        kinds = self.finder.columns
        for name, kind in kinds.items():
            if not kind.optional and kind.name != "dynamic":
                raise BadValue(f"{reason}, and the type of {name} has no '?'")
        return [tuple({} if it.name == "dynamic" else None for it in kinds.values())]

    def check_spelling(self) -> None:
        try:
            self.spelling.check_all()
        except BadValue as error:
            raise JobFailure(str(error), self.component) from None
