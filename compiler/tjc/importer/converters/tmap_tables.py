"""A tMap's or tXMLMap's tables, as Studio stores them."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from tjc.importer.model import Column, Component
from tjc.importer.reading import column_of
from tjc.importer.values import Untranslatable

_ENTRIES = ("mapperTableEntries", "nodes")


@dataclass(frozen=True)
class MapTable:
    element: Element

    @property
    def name(self) -> str:
        return self.element.get("name", "")

    def get(self, name: str, default: str = "") -> str:
        return self.element.get(name) or default

    def has(self, *flags: str) -> bool:
        return any(self.element.get(it) == "true" for it in flags)

    @property
    def filter(self) -> str:
        return self.get("expressionFilter").strip() * self.has(
            "activateExpressionFilter"
        )

    @property
    def entries(self) -> list[Element]:
        return [it for it in self.element if it.tag in _ENTRIES]

    @property
    def expressions(self) -> dict[str, str]:
        """The Java of each column that has any."""
        found = ((it.get("name", ""), it.get("expression", "")) for it in self.entries)
        return {name: java.strip() for name, java in found if java.strip()}

    @property
    def columns(self) -> list[Column]:
        """Unlike a schema, a table stores `nullable` only where it is true."""
        return [
            column_of(Element("column", {"nullable": "false", **it.attrib}))
            for it in self.entries
        ]

    @property
    def link_name(self) -> str:
        """A joined output table adds its rows to another's link."""
        return self.get("isJoinTableOf", self.name)

    @property
    def is_for_errors(self) -> bool:
        return self.has("isErrorRejectTable", "errorReject")


def tables_of(component: Component, side: str) -> list[MapTable]:
    """`side` is input, var or output."""
    if component.data is None:
        raise Untranslatable(f"a {component.kind} with no stored tables")
    tags = (f"{side}Tables", f"{side}Trees")
    tables = [MapTable(it) for it in component.data if it.tag in tags]
    if any(it.find("children") is not None for table in tables for it in table.entries):
        raise Untranslatable(f"a document in {component.kind}")
    return tables
