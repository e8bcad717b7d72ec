"""Reading a JSONPath. The compiler checks a literal one with this same code."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from .failure import BadValue
from .json_steps import (
    JsonDescent,
    JsonFilter,
    JsonIndexes,
    JsonKeys,
    JsonLength,
    JsonNode,
    JsonParent,
    JsonRoot,
    JsonSlice,
    JsonStep,
    JsonWildcard,
    follow_json,
)
from .json_text import decode_json, held_json, json_as_text, json_excerpt
from .numbers import NUMBER

LONGEST_JSON_PATH = 500
JSON_PATH_KEY = r"""[^\s./\[\]()*?'"=!<>&|,]+"""
JSON_PATH_STRING = r"""\s*('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")\s*"""
JSON_ORDERINGS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class UnreadableJson:
    """Stands for a value or a row that is bad, so that the others are still read."""

    def __init__(self, reason: str, text: str) -> None:
        self.reason, self.text = reason, text

    def __str__(self) -> str:
        return self.text


class JsonPath:
    def __init__(self, text: str) -> None:
        parser = JsonPathParser(text)
        self.text, self.steps, self.every_step = text, parser.whole(), parser.made
        self.gathers = any(step.gathers for step in self.steps)
        self.keys: list[str] = []  # Those that it starts with.
        for step in self.steps:
            if isinstance(step, JsonKeys) and not step.gathers:
                self.keys += step.keys
            elif not isinstance(step, JsonRoot):
                break
        self.is_plain = len(self.keys) == len(self.steps)
        self.is_absolute = any(isinstance(it, JsonRoot) for it in self.steps)

    def pick(self, node: JsonNode, takes_array: bool = True) -> Any:
        """The one value that a column gets."""
        if self.is_plain and self.steps and self.steps[-1].has_applied:
            value = node[0]
            for key in self.keys:
                value = value.get(key) if type(value) is dict else None
            return value
        values = [value for value, _ in follow_json(self.steps, [node])]
        if self.gathers and takes_array:
            return values
        if len(values) > 1:
            reason = f"{self.text} matches several values: {json_excerpt(values)}"
            return UnreadableJson(reason, json_as_text(values))
        return values[0] if values else None

    def mistake(self) -> str:
        """What it met instead, if one of its steps has never applied."""
        missed = (step.missed for step in self.every_step if not step.has_applied)
        return next(filter(None, missed), "")


class JsonPathParser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text.strip(), 0
        self.made: list[JsonStep] = []  # With those in filters.

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        rest = repr(self.text[self.at :]) if self.text[self.at :] else "its end"
        raise BadValue(f"the path {self.text!r} needs {what} at {rest}")

    def whole(self) -> list[JsonStep]:
        if len(self.text) > LONGEST_JSON_PATH or self.text.count("(") > 50:
            limits = f"{LONGEST_JSON_PATH} characters and 50 parentheses"
            raise BadValue(f"a path has at most {limits}")
        steps: list[JsonStep] = []
        if self.take(r"\$(?=[.\[]|$)|(?=/)"):
            steps.append(JsonRoot())
        elif not self.take(r"@(?=[.\[]|$)|\.$"):
            self.take(r"\./")
            while self.take(r"\.\.(/|$)"):
                steps.append(JsonParent())
            if not self.take(r"(?=[.\[])|(?<=\.)$"):
                steps.append(self.member(True))
        self.made += steps
        steps += self.further(True)
        self.expect("$", "`.name`, `['name']`, `[*]`, `[0]`, `[0:2]` or `[?(...)]`")
        return steps

    def further(self, spaces: bool) -> list[JsonStep]:
        steps: list[JsonStep] = []
        while True:
            if is_deep := bool(self.take(r"(?=\.\.(?!/))\.")):
                steps.append(JsonDescent())
            if self.take(r"\.?\[\s*"):
                steps.append(self.bracketed(is_deep))
                self.expect(r"\s*\]", "`]`")
            elif self.take(r"[./]"):
                steps.append(self.member(spaces))
            else:
                self.made += steps
                return steps

    def member(self, spaces: bool) -> JsonStep:
        if self.take(r"\*"):
            return JsonWildcard()
        if self.take(r"(length|size)\(\)"):
            return JsonLength()
        more = f"(?: +{JSON_PATH_KEY})*" if spaces else ""
        return JsonKeys(self.expect(JSON_PATH_KEY + more, "a name")[0])

    def bracketed(self, is_deep: bool) -> JsonStep:
        if self.take(r"\*"):
            return JsonWildcard()
        if self.take(r"\?"):
            return JsonFilter(self.any_of(), is_deep)
        if found := self.take(r"(-?\d+)? *: *(-?\d+)?(?: *: *(-?[1-9]\d*)?)?"):
            return JsonSlice(slice(*(it and int(it) for it in found.groups())))
        if found := self.take(r"-?\d+( *, *-?\d+)*"):
            return JsonIndexes(*map(int, found[0].split(",")))
        keys = [self.quoted("`*`, an index, a slice, a quoted name or a filter")]
        while self.take(","):
            keys.append(self.quoted("a quoted name"))
        return JsonKeys(*keys)

    def quoted(self, what: str) -> str:
        inside = self.expect(JSON_PATH_STRING, what)[1][1:-1]
        swaps = {"\\'": "'", '"': '\\"'}
        as_json = re.sub(r'\\.|"', lambda it: swaps.get(it[0], it[0]), inside)
        return str(decode_json(f'"{as_json}"'))

    def any_of(self) -> Callable[[Any], bool]:
        groups = [[self.condition()]]
        while found := self.take(r"\s*(&&|\|\|)"):
            if found[1] == "||":
                groups.append([])
            groups[-1].append(self.condition())
        return lambda item: any(all(test(item) for test in it) for it in groups)

    def condition(self) -> Callable[[Any], bool]:
        if self.take(r"\s*!"):
            opposite = self.condition()
            return lambda item: not opposite(item)
        if self.take(r"\s*\("):
            inner = self.any_of()
            self.expect(r"\s*\)", "`)`, `&&`, `||` or one of == != < <= > >=")
            return inner
        left = self.operand()
        if not (sign := self.take(r"\s*([=!<>]=|[<>])")):
            return lambda item: bool(left(item))
        right = self.operand()
        return lambda item: compare_json(sign[1], left(item), right(item))

    def operand(self) -> Callable[[Any], list[Any]]:
        """What gives its values, for an item that is tested."""
        if self.take(r"\s*@"):
            start, steps = self.at, self.further(False)
            if any(step.gathers for step in steps):
                self.at = start
                self.expect("(?!)", "a path to one value")
            return lambda item: [it for it, _ in follow_json(steps, [(item, None)])]
        value: Any
        if found := self.take(rf"\s*(true|false|null|({NUMBER}))"):
            value = Decimal(found[2]) if found[2] else decode_json(found[1])
        else:
            value = self.quoted("`@`, a number, quoted text, true, false or null")
        return lambda _: [value]


def compare_json(sign: str, left: list[Any], right: list[Any]) -> bool:
    """An absent value counts as null. Text beside a number is read as one."""
    a, b = (held_json(next(iter(it), None)) for it in (left, right))
    if {type(a), type(b)} & {int, Decimal}:
        a, b = (Decimal(it) if re.fullmatch(NUMBER, str(it)) else it for it in (a, b))
    if sign in JSON_ORDERINGS:
        is_ordered = type(a) is type(b) and type(a) in (str, Decimal)
        return is_ordered and JSON_ORDERINGS[sign](a, b)
    return (type(a) is type(b) and a == b) == (sign == "==")


@lru_cache(maxsize=100)
def cached_json_path(text: str) -> JsonPath:
    return JsonPath(text)


def json_value(text: str, path: str) -> str | None:
    if not text.strip():
        return None
    value = cached_json_path(path).pick((decode_json(text), None))
    if isinstance(value, UnreadableJson):
        raise BadValue(value.reason)
    return None if value is None else json_as_text(value)
