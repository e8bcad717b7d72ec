"""Finding rows and columns in decoded JSON, for files and for fields alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any

from .cells import CellParser, read_cell
from .column_parser import ColumnParser
from .dates import Memo
from .dynamic import dynamic_column, is_dynamic
from .failure import BadValue, JobFailure
from .headers import header_key
from .json_path import JsonPath, UnreadableJson
from .json_steps import JsonKeys, JsonNode, JsonRoot, JsonStep, follow_json, root_node
from .json_text import JsonNumber, held_json, json_as_text, json_excerpt
from .values import ObjectType, ValueType

MOST_JSON_COLUMNS = 2000  # In a dynamic column, where every row gets them all.


def read_json_cell(kind: ValueType, cell: Any, respell: Any = None) -> Any:
    if type(cell) is UnreadableJson:
        raise BadValue(cell.reason)
    if kind.name == "dynamic":
        return dict(zip(cell, map(held_json, cell.values())))
    if kind.name == "str" and cell is not None:
        return json_as_text(cell)
    if type(cell) in (dict, list) and kind.name != "object":
        raise BadValue(f"{json_excerpt(cell)} is not of type {kind.name}")
    return read_cell(kind, held_json(cell), respell)


class JsonCellParser(CellParser):
    def parse_column(
        self, cells: Sequence[Any]
    ) -> tuple[Sequence[Any], dict[int, str]]:
        found = set(map(type, cells))
        if found.isdisjoint((JsonNumber, dict, list, UnreadableJson)):
            return super().parse_column(cells)
        are_numbers = found <= {JsonNumber, int, type(None)}
        if are_numbers and self.kind.numeric and not self.respell:
            self.as_text = False
            texts = ["" if it is None else str(it) for it in cells]
            values, faults = ColumnParser.parse_column(self, texts)
            if not faults:
                return values, faults
        return self.parse_cells(cells)

    def read_one(self, cell: Any) -> Any:
        return read_json_cell(self.kind, cell, self.respell)


def json_rows(loop: JsonPath, start: int, nodes: list[JsonNode]) -> list[JsonNode]:
    """Follow a loop from a step on. If it ends by naming an array, that holds the rows."""
    nodes = follow_json(loop.steps[start:], nodes)
    if loop.steps and not isinstance(loop.steps[-1], (JsonKeys, JsonRoot)):
        return nodes
    rows: list[JsonNode] = []
    for node in nodes:
        if type(node[0]) is list:
            rows += zip(node[0], repeat(node))
        elif node[0] is not None:
            rows.append(node)
    return rows


class JsonColumns:
    """Takes each column from a row by its path, or else by its name."""

    def __init__(
        self,
        component: str,
        columns: dict[str, ValueType],
        paths: dict[str, str] | None,
        loop: str,
    ) -> None:
        self.component, self.columns = component, columns
        try:
            self.loop = JsonPath(loop)
        except BadValue as error:
            raise JobFailure(str(error), component) from None
        self.paths = {name: JsonPath(text) for name, text in (paths or {}).items()}
        self.named = {
            name: JsonStep()
            for name, kind in columns.items()
            if name not in self.paths and not is_dynamic(kind)
        }
        loose = {header_key(name): name for name in self.named}
        self.column_of = Memo(
            lambda key: key if key in self.named else loose.get(header_key(key))
        )
        self.has_rest = any(map(is_dynamic, columns.values()))
        self.taken = {
            it.keys[0]
            for it in self.paths.values()
            if it.is_plain and len(it.keys) == 1
        }
        self.absolute: dict[str, tuple[Any, Any]] = {}  # A document, and the value.
        self.others: dict[str, None] = {}
        self.dynamic_types: dict[str, ValueType] = {}

    def cells(self, nodes: list[JsonNode]) -> list[Sequence[Any]]:
        """By column."""
        found = self.by_name(nodes) if self.named or self.has_rest else {}
        for name, path in self.paths.items():
            takes_array = self.columns[name].name in ("str", "object")
            pick = partial(self.pick_absolute, name) if path.is_absolute else path.pick
            found[name] = list(map(pick, nodes, repeat(takes_array)))
        return [found[name] for name in self.columns]

    def pick_absolute(self, name: str, node: JsonNode, takes_array: bool) -> Any:
        """Once for each document, as it may search the whole of it."""
        root = root_node(node)
        if name not in self.absolute or self.absolute[name][0] is not root[0]:
            self.absolute[name] = root[0], self.paths[name].pick(root, takes_array)
        return self.absolute[name][1]

    def by_name(self, nodes: list[JsonNode]) -> dict[str, list[Any]]:
        objects = [row if type(row) is dict else {} for row, _ in nodes]
        spellings: dict[str, list[str]] = {}
        # A set is quicker, and only a dynamic column needs the keys in order.
        every = (
            dict.fromkeys(chain(*objects))
            if self.has_rest
            else sorted(set().union(*objects))
        )
        for key in every:
            if name := self.column_of[key]:
                spellings.setdefault(name, []).append(key)
            elif self.has_rest and key not in self.taken:
                self.others[key] = None
        found = {}
        for name, step in self.named.items():
            keys = spellings.get(name, [name])
            if len(keys) == 1:
                found[name] = list(map(dict.get, objects, repeat(keys[0])))
            else:
                found[name] = [loosely_named(it, name, keys) for it in objects]
            step.has_applied |= name in spellings
            for row, _ in () if step.has_applied else nodes:
                step.note_miss(row)
            if self.has_rest and keys[1:]:  # Beside `id`, `ID` is another column.
                exact = set().union(*(it for it in objects if name in it)) - {name}
                self.others.update(dict.fromkeys(filter(exact.__contains__, keys)))
        if self.has_rest:
            found[list(self.columns)[-1]] = self.rest(objects)
        if not all(objects):
            for at, (row, _) in enumerate(nodes):
                if type(row) is not dict:
                    reason = f"the row is {json_excerpt(row)}, which is not an object"
                    next(iter(found.values()))[at] = UnreadableJson(
                        reason, json_as_text(row)
                    )
        return found

    def rest(self, objects: list[dict[str, Any]]) -> list[Any]:
        if len(self.others) > MOST_JSON_COLUMNS:
            raise BadValue(f"the rows have over {MOST_JSON_COLUMNS} undeclared keys")
        for key in self.others:
            self.dynamic_types.setdefault(key, ObjectType(optional=True))
        columns = [list(map(dict.get, objects, repeat(key))) for key in self.others]
        return dynamic_column(list(self.others), columns, len(objects))

    def found_in(self, rows: Iterable[Any]) -> set[str]:
        """The columns that any of these would give as a row, by their first key."""
        keys = set().union(*(row for row in rows if type(row) is dict))
        named = set(filter(None, map(self.column_of.__getitem__, keys)))
        return named | {name for name, key in self.first_keys().items() if key in keys}

    def first_keys(self) -> dict[str, str]:
        return {
            name: path.keys[0]
            for name, path in self.paths.items()
            if path.keys and not path.is_absolute
        }

    def mistake(self, name: str) -> str:
        """What stood in a column's place, if no row has had it."""
        if name in self.paths:
            return self.paths[name].mistake()
        step = self.named.get(name)
        return step.missed if step and not step.has_applied else ""

    def check_found(self, origin: str) -> None:
        sought = {f"the loop {self.loop.text}": self.loop.mistake()}
        for name in self.columns:
            path = f" at {self.paths[name].text}" if name in self.paths else ""
            sought[f"the column {name}{path}"] = self.mistake(name)
        for what, instead in sought.items():
            if instead:
                raise JobFailure(
                    f"{origin}: nothing matches {what}; there is {instead}. "
                    "Correct it, or say sparse=True if it may be absent throughout",
                    self.component,
                )


def loosely_named(row: dict[str, Any], name: str, spellings: list[str]) -> Any:
    keys = [name] if name in row else [key for key in spellings if key in row]
    if len(keys) > 1:
        text = json_as_text({key: row[key] for key in keys})
        return UnreadableJson(f"it could be {' or '.join(keys)}; give it a @path", text)
    return row[keys[0]] if keys else None
