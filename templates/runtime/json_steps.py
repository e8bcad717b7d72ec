"""The steps of a JSONPath, each of which leads from a value to some others."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice, repeat
from typing import Any

from .json_text import json_excerpt

# A value, and the node of the object or array that holds it.
JsonNode = tuple["Any", "Any"]


class JsonStep:
    """It notes whether it ever applied, which tells a misspelling from absent data."""

    gathers = False  # Its matches make an array, however many they are.
    has_applied = False
    missed = ""  # What stood where it first did not apply.

    def follow(self, node: JsonNode) -> Iterable[JsonNode]:
        values = self.children(node[0])
        if values is None:
            self.note_miss(node[0])
            return ()
        self.has_applied = True
        return zip(values, repeat(node))

    def children(self, value: Any) -> Iterable[Any] | None:
        raise NotImplementedError

    def note_miss(self, value: Any) -> None:
        if self.has_applied or self.missed or value is None or value == []:
            return
        if type(value) is dict and value:
            keys = ", ".join(islice(value, 20)) + ", ..." * (len(value) > 20)
            self.missed = f"an object with the keys {keys}"
        else:
            self.missed = json_excerpt(value)


class JsonKeys(JsonStep):
    def __init__(self, *keys: str) -> None:
        self.keys, self.gathers = keys, len(keys) > 1

    def children(self, value: Any) -> Iterable[Any] | None:
        if type(value) is not dict:
            return None
        return [value[key] for key in self.keys if key in value] or None


class JsonIndexes(JsonStep):
    def __init__(self, *indexes: int) -> None:
        self.indexes, self.gathers = indexes, len(indexes) > 1

    def children(self, value: Any) -> Iterable[Any] | None:
        if type(value) is not list:
            return None
        return [value[at] for at in self.indexes if -len(value) <= at < len(value)]


class JsonSlice(JsonStep):
    gathers = True

    def __init__(self, part: slice) -> None:
        self.part = part

    def children(self, value: Any) -> Iterable[Any] | None:
        return value[self.part] if type(value) is list else None


class JsonWildcard(JsonStep):
    gathers = True

    def children(self, value: Any) -> Iterable[Any] | None:
        if type(value) is dict:
            return value.values()
        return value if type(value) is list else None


class JsonFilter(JsonStep):
    """Tests an array's items, or an object itself."""

    def __init__(self, accepts: Callable[[Any], bool], is_deep: bool) -> None:
        self.accepts = accepts
        self.is_deep = is_deep  # After `..`, which brings each object by itself.

    def follow(self, node: JsonNode) -> Iterable[JsonNode]:
        nodes: Iterable[JsonNode] = (
            zip(node[0], repeat(node)) if type(node[0]) is list else [node]
        )
        if self.is_deep:
            nodes = [it for it in nodes if it is node or type(it[0]) is not dict]
        return [it for it in nodes if self.accepts(it[0])]


class JsonLength(JsonStep):
    def children(self, value: Any) -> Iterable[Any] | None:
        return [len(value)] if type(value) in (list, dict, str) else None


class JsonDescent(JsonStep):
    """The value, and the objects and arrays at any depth within it."""

    gathers = True

    def follow(self, node: JsonNode) -> Iterable[JsonNode]:
        pending = [node]
        while pending:
            yield (node := pending.pop())
            inner = node[0].values() if type(node[0]) is dict else node[0]
            if type(node[0]) in (dict, list):
                pending += [
                    (it, node) for it in reversed(inner) if type(it) in (dict, list)
                ]


class JsonParent(JsonStep):
    """The nearest object around the value."""

    def follow(self, node: JsonNode) -> Iterable[JsonNode]:
        while node := node[1]:
            if type(node[0]) is dict:
                self.has_applied = True
                return [node]
        self.missed = "no object around the row"
        return ()


class JsonRoot(JsonStep):
    def follow(self, node: JsonNode) -> Iterable[JsonNode]:
        return [root_node(node)]


def root_node(node: JsonNode) -> JsonNode:
    while node[1]:
        node = node[1]
    return node


def follow_json(steps: Iterable[JsonStep], nodes: list[JsonNode]) -> list[JsonNode]:
    for step in steps:
        nodes = [found for node in nodes for found in step.follow(node)]
    return nodes
