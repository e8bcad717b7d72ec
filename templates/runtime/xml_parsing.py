"""Parsing XML, and the cells that its nodes give."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from lxml import etree

from .cells import SURE_DIGITS, CellParser, raw_text
from .failure import BadValue
from .xml_names import XSI_NAMESPACE

# With these, libxml2 opens nothing, and limits depth, text size and entities' growth.
XML_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
}
LAST_STORED_LINE = 65_535


class XmlFault(BadValue):
    def __init__(self, message: str, line: int) -> None:
        # libxml2's advice is about its own flags.
        message = re.sub(r",? (use|try|see) (XML_|xml).*|, line \d+.*", "", message)
        if "not defined" in message and "Entity" in message:
            message += "; an entity's text must be declared in the document itself"
        if "encoding" in message:
            message += '; name the one it was saved in, such as encoding="cp1252"'
        super().__init__(f"line {max(line, 1)}: bad XML: {' '.join(message.split())}")


@contextmanager
def xml_faults(parser: Any) -> Iterator[None]:
    """Also those that libxml2 gets past by dropping text, as an unknown entity."""
    try:
        yield
    except etree.XMLSyntaxError as error:
        check_xml_log(parser)
        raise XmlFault(error.msg, error.lineno or 1) from None
    check_xml_log(parser)


def check_xml_log(parser: Any) -> None:
    for entry in parser.feed_error_log:
        if entry.level_name != "WARNING" or "ENTITY" in entry.type_name:
            raise XmlFault(entry.message, entry.line)


def element_line(element: Any) -> int:
    line: int = element.sourceline
    if line < LAST_STORED_LINE:
        return line
    # From there on, libxml2 gives the line on which the nearest text ends.
    while element.text is None and len(element):
        element = element[0]
    return line - str(element.text or element.tail).count("\n")


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


class UnfitMatch:
    """A cell for what a path found, where that is not one value."""

    def __init__(self, text: str, reason: str) -> None:
        self.text, self.reason = text, reason

    def __str__(self) -> str:
        return self.text


def node_markup(node: Any) -> Any:
    if not etree.iselement(node):
        return node_cell(node)
    return etree.tostring(node, encoding="unicode", with_tail=False)


def node_cell(node: Any) -> Any:
    """The text of an element, or of what an XPath gave."""
    if node is None or type(node) is str:
        return node
    if type(node) is not etree._Element:
        return computed_cell(node)
    if not len(node):
        return node.text or (None if is_nil(node) else "")
    if any(text and text.strip() for text in (node.text, *(it.tail for it in node))):
        return "".join(node.itertext())
    markup = node_markup(node)
    remedy = "give a path to one, or list the column in `nodes`"
    return UnfitMatch(markup, f"{markup[:200]!r} holds elements, not text; {remedy}")


def computed_cell(value: Any) -> str:
    if isinstance(value, float):
        # XPath computes in binary, and 0.1 + 0.2 must still fit a decimal.
        digits = str(int(value)) if value.is_integer() else f"{value:.{SURE_DIGITS}g}"
        return format(Decimal(digits), "f")
    return value[1] if isinstance(value, tuple) else raw_text(value)


def is_nil(element: Any) -> bool:
    return element.get(f"{{{XSI_NAMESPACE}}}nil") in ("true", "1")


def several_matches(cells: Sequence[Any]) -> UnfitMatch:
    texts = list(map(raw_text, cells))
    shown = ", ".join(repr(text[:60]) for text in texts[:3]) + ", ..." * (
        len(texts) > 3
    )
    remedy = "narrow its @path, or say first_match=True"
    return UnfitMatch("|".join(texts), f"{len(texts)} nodes match ({shown}); {remedy}")


class XmlCellParser(CellParser):
    def read_one(self, cell: Any) -> Any:
        if isinstance(cell, UnfitMatch):
            raise BadValue(cell.reason)
        return super().read_one(cell)
