"""What the compiler has to say about a source, and how it is shown."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tjc.source import Span

Severity = Literal["error", "warning", "note"]
WIDEST_EXCERPT = 160
MOST_ERRORS = 200


class TooManyErrors(Exception):
    """Ends the checking. The report says so."""


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    span: Span
    message: str
    hint: str = ""
    related: tuple[tuple[Span, str], ...] = ()

    def __str__(self) -> str:
        places = [(self.span, ""), *self.related]
        margin = " " * max(len(str(span.line)) for span, _ in places)
        lines = [f"{self.severity}: {self.message}"]
        for span, label in places:
            excerpt, carets = _excerpt(span, "-" if label else "^")
            lines += [
                f"{margin}--> {span}",
                f"{margin} |",
                f"{span.line:>{len(margin)}} | {excerpt}",
                f"{margin} | {carets} {label}".rstrip(),
            ]
        if self.hint:
            lines.append(f"{margin} = hint: {self.hint}")
        return "\n".join(map(_printable, lines))


@dataclass
class Report:
    """Gathers diagnostics, each once."""

    found: dict[Diagnostic, None] = field(default_factory=dict)
    errors: int = 0

    def error(
        self, span: Span, message: str, hint: str = "", *related: tuple[Span, str]
    ) -> None:
        diagnostic = Diagnostic("error", span, message, hint, related + _uses(span))
        self.errors += diagnostic not in self.found
        self.found[diagnostic] = None
        if self.errors >= MOST_ERRORS:
            self.note(span, f"checking stops after {MOST_ERRORS} errors")
            raise TooManyErrors

    def warning(self, span: Span, message: str, hint: str = "") -> None:
        self.found[Diagnostic("warning", span, message, hint, _uses(span))] = None

    def note(self, span: Span, message: str) -> None:
        self.found[Diagnostic("note", span, message, "", _uses(span))] = None

    def unknown(self, span: Span, what: str, name: str, known: Iterable[str]) -> None:
        self.error(span, f"unknown {what} `{name}`", suggestion(name, known))

    def twice(self, span: Span, what: str, name: str, first: Span) -> None:
        message = f"the {what} `{name}` is given twice"
        self.error(span, message, "rename or remove one", (first, "first given here"))

    def has_error_at(self, *spans: Span) -> bool:
        return any(it.severity == "error" and it.span in spans for it in self.found)

    def forget_warnings(self, within: Span) -> None:
        """Drop those about this text, and about the joblets that it uses."""
        self.found = {
            it: None
            for it in self.found
            if it.severity == "error"
            or not any(map(within.contains, (it.span, *it.span.uses)))
        }

    @property
    def failed(self) -> bool:
        return self.errors > 0

    def in_order(self) -> list[Diagnostic]:
        return sorted(self.found, key=_place)


def each_once(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Those of several reports, in order."""
    distinct = {
        (it.message, *((at.file.path, at.start) for at in (it.span, *it.span.uses))): it
        for it in diagnostics
    }
    return sorted(distinct.values(), key=_place)


def _place(diagnostic: Diagnostic) -> tuple[Path, int]:
    return diagnostic.span.file.path, diagnostic.span.start


def _uses(span: Span) -> tuple[tuple[Span, str], ...]:
    return tuple((use, "in this use of the joblet") for use in span.uses)


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that this one most likely misspells or cuts short."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = name.casefold()[:100]
    close = (
        [it for it in by_folded if _swaps_neighbours(it, folded)]
        or difflib.get_close_matches(folded, by_folded, 1, likeness)
        or [it for it in by_folded if len(folded) > 2 and it.startswith(folded)]
    )
    return by_folded[close[0]] if close else None


def _swaps_neighbours(first: str, second: str) -> bool:
    return len(first) == len(second) and any(
        first[:at] + first[at + 1] + first[at] + first[at + 2 :] == second
        for at in range(len(first) - 1)
    )


def suggestion(name: str, known: Iterable[str]) -> str:
    """The closest of the known names or, failing that, a list of them."""
    names = list(dict.fromkeys(known))
    if meant := closest(name, names):
        return f"did you mean `{meant}`?"
    if not names:
        return "there is none to choose from here"
    listed = ", ".join(f"`{candidate}`" for candidate in names[:12])
    return f"choose from {listed}" + (", ..." if names[12:] else "")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _excerpt(span: Span, mark: str) -> tuple[str, str]:
    line, column = span.file.lines[span.line - 1], span.column - 1
    cut = max(0, column - WIDEST_EXCERPT // 2) if len(line) > WIDEST_EXCERPT else 0
    line, column = line[cut : cut + WIDEST_EXCERPT], column - cut
    marked = line[column : column + span.end - span.start]
    return line, " " * _width(line[:column]) + mark * max(1, _width(marked))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)
