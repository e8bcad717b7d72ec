"""The names of XML elements and attributes."""

from __future__ import annotations

from xml.parsers import expat

# Enough to find a name in a path. It admits any character beyond ASCII.
XML_NAME_PART = r"[^\x00-,/:-@\[-^`{-\x7f]"
XML_NAME = rf"(?![\d.-]){XML_NAME_PART}+(?!{XML_NAME_PART})"
PREFIXED_NAME = rf"(?:{XML_NAME}:)?{XML_NAME}"
XSI_NAMESPACE = "http://www.w3.org/2001/XMLSchema-instance"


def is_xml_name(name: str) -> bool:
    parser, found = expat.ParserCreate(), []
    parser.StartElementHandler = lambda tag, _: found.append(tag)
    try:
        parser.Parse(f"<{name}/>", True)
    except (expat.ExpatError, UnicodeError):
        return False
    return found == [name] and ":" not in name


def as_xml_name(column: str) -> str:
    """The column's name, with `_` for each character that XML's names cannot have."""
    name = "".join(it if is_xml_name(f"_{it}") else "_" for it in column)
    return name if is_xml_name(name) else f"_{name}"
