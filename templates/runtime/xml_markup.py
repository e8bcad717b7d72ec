"""Turning rows into XML text.

A row becomes one text for each level of the tree. All but the last have a hole, and rows
whose texts are equal down to some level share that level's element.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any
from xml.parsers import expat

from .failure import BadValue
from .values import ValueType
from .xml_tree import XmlElement, XmlTree

XML_HOLE = "\x01"  # No value has it, as XML cannot.
NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
# A parser would turn a bare return into a line feed, and in attributes both into spaces.
XML_TEXT_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
XML_ATTRIBUTE_ESCAPES = {**XML_TEXT_ESCAPES, '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def xml_escaped(texts: list[Any], escapes: Mapping[str, str]) -> list[Any]:
    joined = "".join(filter(None, texts))
    if not joined.isprintable() and (found := re.search(NOT_IN_XML, joined)):
        text = next(it for it in texts if it and found[0] in it)
        raise BadValue(f"{text[:200]!r} has {found[0]!r}, which XML cannot hold")
    for character, escape in escapes.items():
        if character in joined:
            texts = [it and it.replace(character, escape) for it in texts]
    return texts


def embeddable(markup: str) -> str:
    """One well-formed element, without its declaration."""
    text = re.sub(r"^<\?xml\s[^>]*>", "", markup.strip()).lstrip()
    parser = expat.ParserCreate(namespace_separator=" ")
    try:
        # After a root has begun, a DOCTYPE is an error, so no entity is expanded.
        parser.Parse(f"<_>{text}</_>", True)
        expat.ParserCreate().Parse(text, True)
    except (expat.ExpatError, UnicodeError) as error:
        raise BadValue(f"{markup[:200]!r} is not an XML element: {error}") from None
    return text


class XmlMarkup:
    def __init__(
        self,
        columns: dict[str, ValueType],
        loop: str,
        paths: Mapping[str, str | None] | None = None,
        namespaces: Mapping[str, str] | None = None,
        nodes: Collection[str] = (),
        none: str = "absent",
        indent: bool = False,
        indent_width: int = 2,
    ) -> None:
        self.step = " " * indent_width
        self.columns, self.nodes, self.none, self.indent = columns, nodes, none, indent
        self.tree = XmlTree(columns, loop, paths or {}, namespaces or {}, none == "nil")
        self.open_levels: Sequence[str] | None = None

    def level_texts(self, columns: Sequence[Sequence[Any]]) -> list[list[str]]:
        """For each level, every row's text."""
        values, height = dict(zip(self.columns, columns)), len(columns[0])
        return [self.element_texts(it, values, height) for it in self.tree.levels]

    def value_texts(
        self, column: str, values: Sequence[Any], escapes: Mapping[str, str]
    ) -> list[Any]:
        text = self.columns[column].text
        try:
            texts = [None if value is None else text(value) for value in values]
            if column in self.nodes and escapes is XML_TEXT_ESCAPES:
                return [it and embeddable(it) for it in texts]
            return xml_escaped(texts, escapes)
        except BadValue as error:
            raise BadValue(f"column {column}: {error}") from None

    def element_texts(
        self, element: XmlElement, values: Mapping[str, Sequence[Any]], height: int
    ) -> list[str]:
        name, column = element.name, element.text_column
        margin = "\n" + self.step * element.depth if self.indent else ""
        start, end, nil = f"{margin}<{name}", f"</{name}>", ""
        fixed = xml_escaped(list(element.fixed.values()), XML_ATTRIBUTE_ESCAPES)
        start += "".join(f' {it}="{text}"' for it, text in zip(element.fixed, fixed))
        if column:
            contents = self.value_texts(column, values[column], XML_TEXT_ESCAPES)
            if column in self.nodes:
                return [margin + it if it else "" for it in contents]
            if self.none == "blank":
                contents = [it or "" for it in contents]
            nil = ' xsi:nil="true"' * (self.none == "nil")
        else:
            parts = [
                (
                    [XML_HOLE] * height
                    if it in self.tree.levels
                    else self.element_texts(it, values, height)
                )
                for it in element.children.values()
            ]
            contents = [it or None for it in joined_across(parts, height)]
            end = margin + end
        is_kept = element.on_loop or self.none != "absent"
        return [
            (
                f"{start}{attributes}>{content}{end}"
                if content is not None
                else f"{start}{attributes}{nil}/>" if attributes or is_kept else ""
            )
            for attributes, content in zip(
                self.attribute_texts(element, values, height), contents
            )
        ]

    def attribute_texts(
        self, element: XmlElement, values: Mapping[str, Sequence[Any]], height: int
    ) -> list[str]:
        parts = []
        for name, column in element.attributes.items():
            texts = self.value_texts(column, values[column], XML_ATTRIBUTE_ESCAPES)
            empty = f' {name}=""' * (self.none in ("empty", "blank"))
            parts.append([empty if it is None else f' {name}="{it}"' for it in texts])
        return joined_across(parts, height)

    def nested(self, rows: Iterable[Sequence[str]]) -> str:
        """The next part of the document. Each group's rows must come together."""
        parts = []
        for row in rows:
            levels, before = row[:-1], self.open_levels
            if levels != before or not levels:
                if before is not None and (not levels or levels[0] != before[0]):
                    raise self.second_root(row[0], *before[:1])
                alike = [new == old for new, old in zip(levels, before or ())]
                kept = [*alike, False].index(False)
                parts.append(self.closing_tags(kept))
                parts += [it.partition(XML_HOLE)[0] for it in levels[kept:]]
                self.open_levels = levels
            parts.append(row[-1])
        return "".join(parts)

    def second_root(self, *texts: str) -> BadValue:
        shown = " and ".join(repr(it.replace(XML_HOLE, "...")[:200]) for it in texts)
        remedy = "only the elements below it can repeat"
        return BadValue(f"the rows need more than one root ({shown}); {remedy}")

    def closing_tags(self, kept: int) -> str:
        ending = reversed((self.open_levels or ())[kept:])
        return "".join(it.partition(XML_HOLE)[2] for it in ending)

    def bare_root(self) -> str:
        return self.level_texts([[None]] * len(self.columns))[0][0]

    def document_end(self) -> str:
        if self.open_levels is None:
            return self.bare_root().replace(XML_HOLE, "")
        text, self.open_levels = self.closing_tags(0), None
        return text


def joined_across(parts: list[list[str]], height: int) -> list[str]:
    return list(map("".join, zip(*parts))) if parts else [""] * height


class XmlDocuments(XmlMarkup):
    """Documents for a column: one for each row, or one for each group of rows."""

    def row_document(self, values: Sequence[Any]) -> str:
        return self.group_document(self.row_piece(values))

    def row_piece(self, values: Sequence[Any]) -> str:
        """A group's pieces are joined with nothing between them."""
        levels = self.level_texts([[value] for value in values])
        return "\x02".join(texts[0] for texts in levels) + "\x03"

    def group_document(self, pieces: str | None) -> str:
        rows = [tuple(it.split("\x02")) for it in (pieces or "").split("\x03")[:-1]]
        first: dict[tuple[str, ...], int] = {}
        depths = range(1, len(self.tree.levels))
        rows.sort(key=lambda it: [first.setdefault(it[:n], len(first)) for n in depths])
        self.open_levels = None
        return (self.nested(rows) + self.document_end()).lstrip()
