"""Lays text out: a group stands on one line if it fits, and otherwise breaks all its own."""

from dataclasses import dataclass
from functools import cached_property

INDENT = "    "


@dataclass(frozen=True)
class Break:
    flat: str = " "
    broken: str = ""  # What ends the line, if it breaks.
    is_forced: bool = False
    starts: str = ""  # What then starts the next.


@dataclass(frozen=True)
class Remark:
    """Waits for the end of the line, and breaks the groups around it."""

    text: str
    is_below: bool = False  # If so, it has the next line to itself.
    flat = None


@dataclass(frozen=True)
class Group:
    parts: tuple[Layout, ...]
    indents: bool = False
    decides: bool = True  # If not, it breaks when the group around it does.

    @cached_property
    def flat(self) -> str | None:
        """None if it cannot stand on one line."""
        texts = []
        for part in self.parts:
            text = part if isinstance(part, str) else part.flat
            if (
                text is None
                or "\n" in text
                or (isinstance(part, Break) and part.is_forced)
            ):
                return None
            texts.append(text)
        return "".join(texts)


Layout = str | Break | Remark | Group
SPACE, NOTHING, NEW_LINE = Break(), Break(""), Break(is_forced=True)


def group(*parts: Layout) -> Group:
    return Group(parts)


def together(*parts: Layout) -> Group:
    return Group(parts, decides=False)


def indented(*parts: Layout) -> Group:
    return Group(parts, indents=True, decides=False)


def joined(items: list[Layout], *between: Layout) -> list[Layout]:
    return [part for item in items for part in (*between, item)][len(between) :]


def laid_out(layout: Layout, width: int) -> str:
    out: list[str] = []
    column, margin = 0, ""
    pending: list[tuple[Layout, int]] = [(layout, 0)]
    remarks: list[str] = []
    while pending:
        part, depth = pending.pop()
        if isinstance(part, Remark):
            gap = f"\n{INDENT * depth}" if part.is_below or remarks else "  "
            remarks.append(gap + part.text if part.text else "\n")
        elif isinstance(part, Break):
            out += [part.broken, *remarks, "\n"]
            remarks.clear()
            column, margin = len(INDENT) * depth, INDENT * depth
            pending.append((part.starts, depth))
        elif isinstance(part, str):
            if part:  # An empty line has no margin.
                out.append(margin + part)
                margin = ""
                column = (
                    len(part) - part.rfind("\n") - 1
                    if "\n" in part
                    else column + len(part)
                )
        elif (
            part.decides
            and part.flat is not None
            and column + len(part.flat) + _trailing(pending) <= width
        ):
            pending.append((part.flat, depth))
        else:
            pending += [(it, depth + part.indents) for it in reversed(part.parts)]
    return "".join(out)


def _trailing(pending: list[tuple[Layout, int]]) -> int:
    """How much plain text must follow on the same line."""
    length = 0
    for part, _ in reversed(pending):
        if not isinstance(part, str):
            return length + (len(part.broken) if isinstance(part, Break) else 0)
        length += len(part.partition("\n")[0])
    return length
