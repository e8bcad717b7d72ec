"""Turning a column of texts into values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

from .failure import BadValue
from .numbers import NINES
from .values import ValueType, looked_up


class ColumnParser:
    """Turns one column's texts into values, or just into their written form."""

    def __init__(
        self,
        kind: ValueType,
        as_text: bool,
        respell: Any,  # NumberMarks, if the file has any.
        capacity: int,
    ) -> None:
        self.kind, self.as_text, self.capacity = kind, as_text, capacity
        self.respell = respell if kind.numeric else None
        self.known: dict[str, Any] = {}
        self.faults: dict[str, str] = {}

    def parse_column(
        self, texts: Sequence[str]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        """The values, and by position why some have none."""
        if self.kind.name == "dynamic":
            return texts, {}
        values = self.parse_all(texts)
        faulty = map(self.faults.__contains__, texts) if self.faults else ()
        places = compress(range(len(texts)), faulty)
        return values, {at: self.faults[texts[at]] for at in places}

    def parse_all(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values; a text that has none is left in `faults` with the reason."""
        self.faults = {}
        if self.kind.name == "str":
            has_none = self.kind.optional and not self.as_text and not all(texts)
            return [text or None for text in texts] if has_none else texts
        try:
            known: Sequence[Any] = looked_up(self.known, texts)
            return known
        except KeyError:
            values = self.parse_at_once(texts)
        if values is None:
            return self.parse_new(texts)
        if len(self.known) < self.capacity:
            self.known.update(zip(texts, values))
        return values

    def parse_at_once(self, texts: Sequence[str]) -> Sequence[Any] | None:
        gaps = self.kind.optional and not all(texts)
        filled = list(filter(None, texts)) if gaps else texts
        if self.respell:
            plain = self.respell.all_plain(filled)
            values = self.kind.parse_plain(plain) if plain else None
        elif self.as_text and self.kind.are_written(filled):
            return texts
        else:
            values = self.kind.parse_plain(filled)
        if values is not None and gaps:
            pending = iter(values)
            values = [next(pending) if text else None for text in texts]
        return self.kind.texts(values) if values and self.as_text else values

    def parse_new(self, texts: Sequence[str]) -> list[Any]:
        if len(self.known) > self.capacity:
            self.known.clear()
        # Texts of one shape are mostly all plain, or all odd.
        by_shape = defaultdict(list)
        for text in set(texts).difference(self.known):
            by_shape[text.encode().translate(NINES)].append(text)
        for alike in by_shape.values():
            if (values := self.parse_at_once(alike)) is None:
                self.parse_each(alike)
            else:
                self.known.update(zip(alike, values))
        return list(map(self.known.get, texts))

    def parse_each(self, texts: list[str]) -> None:
        for text in texts:
            try:
                value = self.kind.read(self.respell(text) if self.respell else text)
            except BadValue as error:
                self.faults[text] = str(error)
            else:
                self.known[text] = (
                    self.kind.texts([value])[0] if self.as_text else value
                )
