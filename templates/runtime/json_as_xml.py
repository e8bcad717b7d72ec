"""`json_to_xml`, for jobs that read a service's JSON by XPath."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from .failure import BadValue
from .json_text import json_as_text, parse_json
from .xml_markup import XML_TEXT_ESCAPES, xml_escaped
from .xml_names import as_xml_name


def json_to_xml(text: str, root: str = "") -> str:
    def elements(key: str, value: Any) -> Iterator[str]:
        if isinstance(value, list):
            for item in value:
                yield from elements(
                    key, {key: item} if isinstance(item, list) else item
                )
            return
        yield f"<{tag(key)}>"
        if isinstance(value, dict):
            for member in value.items():
                yield from elements(*member)
        elif value is not None:
            yield from xml_escaped([json_as_text(value)], XML_TEXT_ESCAPES)
        yield f"</{tag(key)}>"

    if not text.strip():
        return f"<{as_xml_name(root or 'root')}/>"
    tag, document = cache(as_xml_name), parse_json(text)
    if not root:
        if not isinstance(document, dict) or len(document) != 1:
            raise BadValue(
                "with no root given, the JSON must be an object of one member"
            )
        ((root, document),) = document.items()
    return "".join(
        elements(root, {root: document} if isinstance(document, list) else document)
    )
