"""Telling a misspelt loop or column from one that merely has no data."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from lxml import etree

from .failure import BadValue
from .xml_columns import XmlColumns
from .xml_parsing import local_name
from .xml_paths import xpath_names

MOST_NAMES_SHOWN = 20


class XmlSpelling:
    """Watches all that is read, and in the end refuses the paths that found nothing."""

    def __init__(
        self, finder: XmlColumns, allow_missing: Collection[str], allow_empty: bool
    ) -> None:
        self.finder, self.allow_empty = finder, allow_empty
        self.has_rows = False
        self.watched = {
            name: (
                xpath_names(finder.paths[name].text) if name in finder.paths else set()
            )
            for name in (*finder.fields, *finder.searches)
            if name not in allow_missing
        }
        mentioned = xpath_names(finder.loop.xpath).union(*self.watched.values())
        self.unseen = {
            name: etree.XPath(
                f"boolean(//{'@' * (name[0] == '@')}*[local-name()='{name.lstrip('@')}'])"
            )
            for name in mentioned
        }
        loop = finder.loop
        self.is_chain = bool(loop.steps) and not loop.is_anywhere
        steps = loop.bare.split("/") if self.is_chain else ["", "*"]
        starts = ("/".join(steps[: at + 1]) for at in range(1, len(steps)))
        self.starts = {start: finder.compiled(start) for start in starts}
        # The longest start of the loop that matches, and the names under it.
        self.reached = ""
        self.below: dict[str, None] = {}

    def see_tree(self, root: Any, has_rows: bool) -> None:
        self.has_rows = self.has_rows or has_rows
        if not self.has_rows or not self.watched.keys() <= self.finder.matched:
            self.unseen = {name: it for name, it in self.unseen.items() if not it(root)}
        if self.has_rows:
            return
        if not self.reached:
            self.below[local_name(root.tag)] = None
        for start, search in self.starts.items():
            if len(start) >= len(self.reached) and (found := search(root)):
                if start != self.reached:
                    self.reached, self.below = start, {}
                if len(self.below) < MOST_NAMES_SHOWN:
                    tags = (child.tag for element in found for child in element)
                    self.below.update(dict.fromkeys(map(local_name, tags)))

    def check_all(self) -> None:
        if self.has_rows:
            self.check_columns()
        elif not self.allow_empty and (found := self.in_place_of_rows()):
            message = f"the loop {self.finder.loop.text!r} matches nothing: {found}"
            raise BadValue(f"{message}; if that may be, say allow_empty=True")

    def in_place_of_rows(self) -> str:
        """Empty where the rows' place is empty, or a predicate has refused them all."""
        loop = self.finder.loop
        if self.reached != loop.bare and not self.below:
            return ""
        if self.reached != loop.bare and self.is_chain:
            holder = f"{self.reached} holds" if self.reached else "the root is"
            return f"{holder} {some_names(self.below)}"
        if absent := sorted(xpath_names(loop.xpath) & self.unseen.keys()):
            return f"there is no {some_names(absent)}"
        return "" if "[" in loop.xpath else "no element has that place and namespace"

    def check_columns(self) -> None:
        finder = self.finder
        named = set[str]().union(*self.watched.values())
        unread = [it for it in finder.unread if not {it, f"@{it}"} & named]
        for name, mentioned in self.watched.items():
            if name in finder.matched:
                continue
            path = finder.paths.get(name)
            if path:
                # A predicate or a function may rightly find nothing among real names.
                is_plain = "[" not in path.text and "(" not in path.text.replace(
                    "()", ""
                )
                is_wrong = is_plain or bool(mentioned & self.unseen.keys())
                problem = f"its path {path.text!r} matches nothing in any row"
            else:
                is_wrong = bool(unread) or not finder.matched
                problem = "no row has an element or attribute of that name"
            if is_wrong:
                others = f" (unread: {some_names(unread)})" * bool(unread)
                remedy = f'if that may be, say allow_missing=["{name}"]'
                raise BadValue(f"column {name}: {problem}{others}; {remedy}")


def some_names(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:MOST_NAMES_SHOWN])
