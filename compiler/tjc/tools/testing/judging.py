"""Compares a run with what its test expects."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from textwrap import indent
from typing import Any

from tjc.source import Span
from tjc.syntax.printer import spelt_name
from tjc.tools.testing.cases import Case, ExpectedRows, ExpectedText

MOST_LINES = 60
_NEARBY = 2  # Equal rows that are shown on each side of a difference.
Line = tuple[Hashable, str]  # What is compared, and what is shown.


@dataclass(frozen=True)
class Run:
    exit_code: int
    printed: str
    logged: str
    events: Mapping[str, list[Any]]


def faults(case: Case, run: Run) -> list[str]:
    if stopped := run.events.get("stopped"):
        return [_fault(case.span, stopped[0])]
    if run.exit_code != case.exit_code:
        # The rows of a run that went another way would only bury the cause.
        message = f"the exit code is {run.exit_code}, not {case.exit_code}"
        return [_fault(case.span, message, run.logged.splitlines())]
    found = [
        *(_rows_fault(it, run) for it in case.rows),
        *(_text_fault(it, getattr(run, it.stream)) for it in case.texts),
    ]
    return list(filter(None, found))


def _fault(span: Span, message: str, details: Sequence[str] = ()) -> str:
    more = len(details) - MOST_LINES
    lines = [*details[:MOST_LINES], *[f"... and {more:,} more lines"] * (more > 0)]
    return "\n".join([f"{span}: {message}", *(indent(it, "  ") for it in lines)])


def _rows_fault(expected: ExpectedRows, run: Run) -> str:
    if expected.expected_key not in run.events:
        message = "the run ended before the expected rows were worked out"
        return _fault(expected.span, message, run.logged.splitlines())
    names = expected.compared
    wanted = [_line(names, row) for row in run.events[expected.expected_key][0]]
    places = [expected.columns.index(name) for name in names]
    found = [
        _line(names, [row[at] for at in places])
        for batch in run.events.get(expected.label, ())
        for row in batch
    ]
    missing, extra = _surplus(wanted, found), _surplus(found, wanted)
    if expected.is_ordered:
        diff = list(_diff(wanted, found))
    else:
        diff = [*(f"- {it}" for it in missing), *(f"+ {it}" for it in extra)]
    if not diff:
        return ""
    problem = f"has other rows: {len(wanted)} expected (-), {len(found)} found (+)"
    if not missing and not extra:
        problem = "has the rows in another order; if that is no fault, add `@unordered`"
    return _fault(expected.span, f"`{expected.label}` {problem}", diff)


def _line(names: Sequence[str], cells: Sequence[str]) -> Line:
    """1.5 and 1.50 are one number."""
    number = re.compile(r"(\"(?:\\.|[^\"\\])*\")|-?\b\d+(?:\.\d+)?\b")
    key = tuple(number.sub(_shortest, it) for it in cells)
    pairs = (f"{spelt_name(name)} = {cell}" for name, cell in zip(names, cells))
    return key, "{" + ", ".join(pairs) + "}"


def _shortest(found: re.Match[str]) -> str:
    return found[1] or str(Decimal(found[0]).as_integer_ratio())


def _surplus(lines: list[Line], others: list[Line]) -> list[str]:
    unmatched, surplus = Counter(key for key, _ in others), []
    for key, text in lines:
        unmatched[key] -= 1
        if unmatched[key] < 0:
            surplus.append(text)
    return surplus


def _diff(wanted: list[Line], found: list[Line]) -> Iterator[str]:
    first, second = ([key for key, _ in it] for it in (wanted, found))
    if first == second:
        return
    groups = SequenceMatcher(None, first, second).get_grouped_opcodes(_NEARBY)
    for number, group in enumerate(groups):
        yield from ["  ..."] * bool(number or group[0][1])
        for change, start, end, their_start, their_end in group:
            is_equal = change == "equal"
            yield from (f"- {it}" for _, it in wanted[start:end] if not is_equal)
            for _, text in found[their_start:their_end]:
                yield f"{' ' if is_equal else '+'} {text}"


def _text_fault(expected: ExpectedText, text: str) -> str:
    if not expected.is_whole:
        message = f"the {expected.stream} text lacks {expected.text!r}; it is:"
        lines = text.splitlines() or ["(empty)"]
        return "" if expected.text in text else _fault(expected.span, message, lines)
    wanted, found = (
        [(line, line) for line in it.split("\n")] if it else []
        for it in (expected.text, text.removesuffix("\n"))
    )
    diff = list(_diff([*wanted], [*found]))
    message = "the printed text differs: expected (-), found (+)"
    return _fault(expected.span, message, diff) if diff else ""
