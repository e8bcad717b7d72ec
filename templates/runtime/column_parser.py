"""Turning a column of texts into values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from operator import is_
from typing import Any

from .failure import BadValue
from .numbers import NINES
from .values import ValueType, looked_up

UNKNOWN = object()
SAMPLED_TEXTS = 8  # If a block's first few are all known, so are most of the rest.


class ColumnParser:
    """Turns one column's texts into values, or just into their written form."""

    is_dropped = False  # Then its texts are only checked.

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
        values, faults = self.parse_all(texts), self.faults
        places = self.doubted if faults else ()
        return values, {at: faults[texts[at]] for at in places if texts[at] in faults}

    def parse_all(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values; a text that has none is left in `faults` with the reason."""
        self.faults, known = {}, self.known
        if self.kind.name == "str":
            has_none = self.kind.optional and not self.as_text and not all(texts)
            return [text or None for text in texts] if has_none else texts
        values: Any
        if all(map(known.__contains__, texts[:SAMPLED_TEXTS])):
            try:
                values = looked_up(known, texts)
            except KeyError:
                values = list(map(known.get, texts, repeat(UNKNOWN)))
                self.settle(texts, values, map(is_, values, repeat(UNKNOWN)))
        elif (values := self.parse_at_once(texts)) is None:
            values = self.parse_mixed(texts)
        elif len(known) < self.capacity:
            known.update(zip(texts, values))
        return values  # type: ignore[no-any-return]

    def parse_at_once(self, texts: Sequence[str]) -> Sequence[Any] | None:
        if texts and texts[0] != texts[0].strip():
            texts = list(map(str.strip, texts))
        if self.respell and not (texts := self.respell.all_plain(texts)):
            return None
        gaps = self.kind.optional and not all(texts)
        filled = list(filter(None, texts)) if gaps else texts
        if self.as_text and self.kind.are_written(filled):
            return texts
        values = self.kind.parse_plain(filled)
        if values is not None and gaps:
            pending = iter(values)
            values = [next(pending) if text else None for text in texts]
        is_copied = self.as_text and not self.is_dropped
        return self.kind.texts(values) if values and is_copied else values

    def parse_mixed(self, texts: Sequence[str]) -> list[Any]:
        """Texts of one shape are mostly all plain, or all odd."""
        shapes = "\n".join(texts).encode().translate(NINES).split(b"\n")
        examples = dict(zip(shapes, texts)) if len(shapes) == len(texts) else {}
        plain = {
            it: text for it, text in examples.items() if self.parse_at_once([text])
        }
        if plain:
            is_odd = list(map((examples.keys() - plain).__contains__, shapes))
            mended, stand_in = list(texts), next(iter(plain.values()))
            for at in compress(range(len(texts)), is_odd):
                mended[at] = stand_in
            if found := self.parse_at_once(mended):
                return self.settle(texts, list(found), is_odd)
        return self.settle(texts, list(texts), repeat(True))

    def settle(
        self, texts: Sequence[str], values: list[Any], doubts: Iterable[bool]
    ) -> list[Any]:
        """Put right the values that are in doubt."""
        self.doubted = list(compress(range(len(texts)), doubts))
        self.learn(set(map(texts.__getitem__, self.doubted)))
        for at in self.doubted:
            values[at] = self.known.get(texts[at])
        return values

    def learn(self, texts: set[str]) -> None:
        if len(self.known) > self.capacity:
            self.known.clear()
        by_shape = defaultdict(list)
        for text in texts.difference(self.known):
            by_shape[text.encode().translate(NINES)].append(text)
        for alike in by_shape.values():
            if (values := self.parse_at_once(alike)) is None:
                self.parse_each(alike)
            else:
                self.known.update(zip(alike, values))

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
