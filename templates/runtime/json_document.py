"""Finding the rows of a JSON document, holding no more of it than they need."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from .failure import BadValue
from .json_columns import JsonColumns, json_rows
from .json_path import JsonPath, UnreadableJson
from .json_steps import (
    JsonFilter,
    JsonKeys,
    JsonNode,
    JsonParent,
    JsonWildcard,
)
from .json_stream import JsonBatch, JsonStream


class JsonRecords:
    """Values that were decoded whole. They are rows, or the loop goes on within them."""

    def __init__(
        self,
        values: list[Any],
        lines: Sequence[int],
        array: JsonNode | None,
        loop: JsonPath | None = None,
        start: int = 0,  # The loop's first step after the array.
    ) -> None:
        self.values, self.lines, self.array = values, lines, array
        self.loop, self.start = loop, start

    def rows(self) -> tuple[list[JsonNode], Sequence[int]]:
        nodes = list(zip(self.values, repeat(self.array)))
        if not self.loop:
            return nodes, self.lines
        step = self.loop.steps[self.start - 1] if self.array else None
        rows: list[JsonNode] = []
        lines: list[int] = []
        for node, line in zip(nodes, self.lines):
            if not isinstance(step, JsonFilter) or step.accepts(node[0]):
                rows += json_rows(self.loop, self.start, [node])
                lines += repeat(line, len(rows) - len(lines))
        return rows, lines


class JsonDocument:
    def __init__(self, source: JsonStream, finder: JsonColumns) -> None:
        loop = finder.loop
        self.source, self.loop, self.finder = source, loop, finder
        # The keys that the loop starts with lead to its array; these steps follow.
        self.start = len(loop.keys) + loop.is_absolute
        self.later = loop.steps[self.start :]
        self.has_array = False
        self.keeps_items = any(map(self.looks_outside, finder.paths.values()))

    def looks_outside(self, path: JsonPath) -> bool:
        """Whether a column may need more than the array's item that its row is in."""
        ups = sum(isinstance(it, JsonParent) for it in path.steps)
        downs = sum(isinstance(it, JsonKeys) for it in self.later)
        return ups > downs or path.is_absolute

    def records(self, has_loop: bool) -> Iterator[JsonRecords]:
        if not (first := self.source.peek()):
            raise BadValue("the file is empty")
        line = self.source.line
        if first == "{" and not has_loop:
            yield from self.likely_rows()
            return
        top: dict[str, Any] = {}
        batches = self.read_into(top, "", None, self.loop.keys)
        yield from list(batches) if self.keeps_items else batches
        self.source.expect_end()
        if not self.has_array:
            yield JsonRecords([top[""]], [line], None, self.loop)

    def read_into(
        self, members: dict[str, Any], key: str, parent: Any, keys: list[str]
    ) -> Iterator[JsonRecords]:
        """Read one value. If `keys` lead from it to an array, give that in batches."""
        source, later = self.source, self.later
        takes_each = not later or isinstance(later[0], (JsonWildcard, JsonFilter))
        if keys and source.skip("{"):
            inner = members[key] = {}
            for name in source.member_keys(inner):
                if name == keys[0]:
                    yield from self.read_into(inner, name, (inner, parent), keys[1:])
                else:
                    inner[name] = source.next_value()
        elif not keys and takes_each and source.skip("["):
            self.has_array = True
            items: list[Any] = members.setdefault(key, [])
            is_last = not later or (
                not later[1:] and isinstance(later[0], JsonWildcard)
            )
            loop = None if is_last else self.loop
            for values, lines in source.item_batches():
                if self.keeps_items:
                    items += values
                yield JsonRecords(values, lines, (items, parent), loop, self.start + 1)
        else:
            members[key] = source.next_value()

    def likely_rows(self) -> Iterator[JsonRecords]:
        """With no loop, an object is the one row, or has one array of them."""
        source, line = self.source, self.source.line
        root: dict[str, Any] = {}
        arrays: dict[str, list[JsonBatch]] = {}
        source.skip("{")
        for key in source.member_keys(root):
            if source.skip("["):
                arrays[key] = list(source.item_batches())
                root[key] = [it for values, _ in arrays[key] for it in values]
            else:
                root[key] = source.next_value()
        source.expect_end()
        source.line = line
        chosen = self.array_of_rows(root, list(arrays))
        for key in arrays.keys() - {chosen}:
            for values, lines in arrays[key]:
                for value, at in zip(values, lines):
                    if isinstance(value, UnreadableJson):
                        source.line = at
                        raise BadValue(value.reason)
        if chosen is None:
            yield JsonRecords([root], [line], None)
        else:
            for values, lines in arrays[chosen]:
                yield JsonRecords(values, lines, (root[chosen], (root, None)))

    def array_of_rows(self, root: dict[str, Any], arrays: list[str]) -> str | None:
        """None if the object itself is the row."""
        finder = self.finder
        wanted, own = {*finder.named, *finder.first_keys()}, finder.found_in([root])
        inner = {key: finder.found_in(root[key]) for key in arrays}
        if not arrays or (wanted and own == wanted and wanted not in inner.values()):
            return None
        if own and all(root[key] and not inner[key] for key in arrays):
            return None
        fits = own <= inner[arrays[0]] or not root[arrays[0]]
        if len(arrays) == 1 and fits and not (own and own == wanted):
            return arrays[0]
        loops = (
            f"$.{it}[*]" if it.isidentifier() else f"$[{it!r}][*]" for it in arrays
        )
        choices = " or ".join(f'loop="{it}"' for it in [*loops, "$"])
        raise BadValue(f"it is unclear where the rows are; say {choices}")
