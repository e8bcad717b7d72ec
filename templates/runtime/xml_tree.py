"""The shape of a document to write, from the same paths that would read it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .failure import BadValue
from .xml_names import PREFIXED_NAME, XSI_NAMESPACE, as_xml_name, is_xml_name

FIXED_ATTRIBUTE = rf"""\[@({PREFIXED_NAME}) *= *("[^"]*"|'[^']*')\]"""
WRITTEN_STEP = rf"\.\.?|text\(\)|@{PREFIXED_NAME}|{PREFIXED_NAME}(?:{FIXED_ATTRIBUTE})*"


def written_steps(path: str) -> list[str]:
    if not re.fullmatch(rf"/?(?:{WRITTEN_STEP})(?:/(?:{WRITTEN_STEP}))*", path):
        raise BadValue(f"{path!r} is not a chain of names, so it cannot be written")
    return [it[0] for it in re.finditer(WRITTEN_STEP, path) if it[0] != "."]


class XmlElement:
    def __init__(self, step: str, parent: XmlElement | None) -> None:
        self.name, self.parent = step.partition("[")[0], parent
        self.depth: int = parent.depth + 1 if parent else -1
        self.fixed = {it: text[1:-1] for it, text in re.findall(FIXED_ATTRIBUTE, step)}
        self.attributes: dict[str, str] = {}  # Each one's column.
        self.text_column = ""
        self.children: dict[str, XmlElement] = {}  # By step.
        self.on_loop = self.is_placed = False

    def has_columns(self) -> bool:
        """Apart from those that are further down the loop's path."""
        inner = (it.has_columns() for it in self.children.values() if not it.on_loop)
        return bool(self.attributes or self.text_column or any(inner))


class XmlTree:
    """`levels` are the root, the group elements and the row's element."""

    def __init__(
        self,
        columns: Iterable[str],
        loop: str,
        paths: Mapping[str, str | None],
        namespaces: Mapping[str, str],
        has_nil: bool = False,
    ) -> None:
        self.prefixes = {"xml", *namespaces, *["xsi"] * has_nil}
        self.names: set[str] = set(namespaces)
        self.holders: dict[str, XmlElement] = {}  # By column.
        self.top = XmlElement("", None)
        steps = written_steps(loop)
        self.chain = [self.top]
        for step in steps:
            if step in ("..", "text()") or step[0] == "@":
                raise BadValue(f"the loop {loop!r} must be a chain of elements")
            self.chain.append(self.child(self.chain[-1], step))
            self.chain[-1].on_loop = True
        if not steps:
            raise BadValue("the loop needs a root element")
        for column in columns:
            if path := paths.get(column, as_xml_name(column)):
                try:
                    self.place_column(column, path)
                except BadValue as error:
                    raise BadValue(f"column {column}: {error}") from None
        self.root, row = self.chain[1], self.chain[-1]
        self.levels = [
            it for it in self.chain[1:] if it in (self.root, row) or it.has_columns()
        ]
        declared = {**({"xsi": XSI_NAMESPACE} if has_nil else {}), **namespaces}
        for prefix, address in declared.items():
            if not address or not is_xml_name(prefix) or prefix in ("xml", "xmlns"):
                raise BadValue(f"{prefix} = {address!r} cannot be a namespace")
            name = "xmlns" if prefix == "default" else f"xmlns:{prefix}"
            self.root.fixed[name] = address

    def child(self, parent: XmlElement, step: str) -> XmlElement:
        if parent.text_column:
            raise BadValue(f"{parent.name} would hold both text and elements")
        if step not in parent.children:
            made = parent.children[step] = XmlElement(step, parent)
            for name in (made.name, *made.fixed):
                self.check_name(name)
        return parent.children[step]

    def check_name(self, name: str) -> None:
        self.names.add(name)
        prefix, _, local = name.rpartition(":")
        if not is_xml_name(local) or local == "xmlns":
            raise BadValue(f"{name!r} cannot be a name in XML")
        if prefix and (prefix not in self.prefixes or prefix == "default"):
            raise BadValue(f"the prefix of {name} is not among the `namespaces`")

    def place_column(self, column: str, path: str) -> None:
        steps = written_steps(path)
        last = steps.pop() if steps and re.match(r"@|text\(", steps[-1]) else ""
        element = self.top if path[0] == "/" else self.chain[-1]
        for step in steps:
            if re.match(r"@|text\(", step):
                raise BadValue(f"{step} must end the path {path!r}")
            parent = element.parent if step == ".." else self.child(element, step)
            if parent is None or len(self.top.children) > 1:
                raise BadValue(f"{path!r} leads outside the root")
            element = parent
        if element is self.top:
            raise BadValue(f"{path!r} leads outside the root")
        if last.startswith("@"):
            self.check_name(last[1:])
            is_taken = last[1:] in (*element.attributes, *element.fixed)
            element.attributes[last[1:]] = column
        elif element.children:
            raise BadValue(f"{element.name} would hold both text and elements")
        else:
            is_taken, element.text_column = bool(element.text_column), column
        if is_taken:
            raise BadValue(f"something else is already written at {path!r}")
        self.holders[column] = element
        self.keep_order(element)

    def keep_order(self, element: XmlElement) -> None:
        """Elements stand in the order of their first columns; the loop's too."""
        while element.parent:
            siblings = element.parent.children
            if not element.is_placed:
                element.is_placed = True
                pairs = sorted(siblings.items(), key=lambda it: not it[1].is_placed)
                element.parent.children = dict(pairs)
            element = element.parent

    def check_whole_elements(self, columns: Iterable[str]) -> None:
        """These columns hold XML, which takes the place of their elements."""
        for column in filter(self.holders.__contains__, columns):
            element = self.holders[column]
            if element.attributes or element.fixed or element is self.root:
                message = "it holds a whole element, so its path must name a plain one"
                raise BadValue(f"column {column}: {message} below the root")
