"""The functions that need more than one Python expression."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from .failure import BadValue, JobFailure
from .run import JobRun


def item_at(items: Sequence[Any], index: int) -> Any:
    return items[index] if -len(items) <= index < len(items) else None


def separator_text(text: str) -> str:
    if not text:
        raise BadValue("the separator is empty")
    return text


def found_at(position: int) -> int:
    if position < 0:
        raise BadValue("the text does not have that part")
    return position


def text_width(width: int) -> int:
    if width > 16_000_000:
        raise BadValue(f"a text cannot be {width} characters wide")
    return width


def fill_character(text: str) -> str:
    if len(text) != 1:
        raise BadValue(f"the filler {text!r} is not one character")
    return text


def next_in_sequence(run: JobRun, name: str, start: int = 1, step: int = 1) -> int:
    try:
        number: int = next(run.sequences[name])
    except KeyError:  # `setdefault` is atomic among branches.
        number = next(run.sequences.setdefault(name, count(start, step)))
    return number


def reset_sequence(run: JobRun, name: str, *start_and_step: int) -> bool:
    # A worker has only a proxy of each, and resuming takes each to its furthest value.
    is_in_worker = type(run.sequences) is not dict
    if is_in_worker or run.journal or run.root.journal:
        where = "from a worker process" if is_in_worker else "with --checkpoint"
        remedy = 'give each series its own name, as in sequence(f"line {row.id}")'
        raise JobFailure(f"the sequence {name!r} cannot be reset {where}; {remedy}")
    was_in_use = run.sequences.pop(name, None) is not None
    if start_and_step:
        run.sequences[name] = count(*start_and_step)
    return was_in_use


def parsed_or_none(parse: Callable[..., Any], *arguments: str) -> Any:
    try:
        return parse(*arguments)
    except BadValue:
        return None


def none_if_equal(value: Any, unwanted: Any) -> Any:
    return None if value == unwanted else value


def compare_values(first: Any, second: Any) -> int:
    if first is None or second is None:
        return (second is None) - (first is None)
    return int(first > second) - int(first < second)


def getenv(name: str, default: str | None = None) -> str | None:
    return os.environ.get(name, default)


def read_secret(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            text = file.read()
    except OSError as error:
        raise BadValue(f"cannot read a secret from {path}: {error.strerror}") from None
    except UnicodeError:
        raise BadValue(f"the secret in {path} is not UTF-8 text") from None
    return text.removesuffix("\n").removesuffix("\r")
