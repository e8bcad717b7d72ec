"""Builds the body of one generated function."""

import ast
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from tjc.emit.names import Names
from tjc.emit.quoting import comment, quote
from tjc.source import Span

LINE_LENGTH = 88


class Code:
    def __init__(self, taken: Iterable[str], depth: int = 1) -> None:
        self.names = Names(taken)
        self.lines: list[str] = []
        self.depth, self.margin = 0, depth
        self.constants: dict[str, str] = {}  # Names, by the code that makes them.
        self.at: str | None = None  # What `run.at` is known to hold here.
        self.last_statement = ""
        self.released: set[str] = set()

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)
        self.last_statement = text

    def gap(self) -> None:
        if self.lines and self.lines[-1] and not self.lines[-1].endswith(":"):
            self.lines.append("")

    def comment(self, text: str) -> None:
        width = LINE_LENGTH - 4 * (self.depth + self.margin)
        self.lines += ["    " * self.depth + line for line in comment(text, width)]

    def quote(self, source: Span | None) -> None:
        if source:
            self.comment(source.text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self.depth += 1
        self.at = self.at if header.startswith(("if", "with", "try")) else None
        yield
        if self.last_statement == f"{header}:":
            self.line("pass")
        self.depth -= 1
        self.at, self.last_statement = None, ""

    @contextmanager
    def outer_loop(self) -> Iterator[None]:
        """The names made in it are free again afterwards."""
        taken, first = set(self.names.taken), len(self.lines)
        yield
        margin = "    " * self.depth
        own = _marked_unused(
            [line.removeprefix(margin) for line in self.lines[first:]], taken
        )[0]
        self.lines[first:] = [line and margin + line for line in own]
        self.released |= self.names.taken - taken
        self.names.taken = taken | set(self.constants.values())

    def test(self, condition: str) -> str:
        """The header of an `if`. Right inside another, it reads better with a name."""
        if self.last_statement.startswith("if "):
            self.line(f"{(name := self.names.fresh('passes'))} = {condition}")
            return f"if {name}"
        return f"if {condition}"

    def working_on(self, component: str, part: str = "") -> None:
        at = f"{component}.{part}" if part else component
        if at != self.at:
            self.line(f"run.at = {quote(at)}")
            self.at = at

    def constant(self, wish: str, value: str) -> str:
        """A value that is made once, before any loop."""
        if value not in self.constants:
            name = self.names.fresh(wish)
            while name in self.released:
                name = self.names.fresh(wish)
            self.constants[value] = name
        return self.constants[value]

    def finish(self, owner: str = "run") -> str:
        """The body, after the lines that bind the names it uses."""
        made = [f"{name} = {value}" for value, name in self.constants.items()]
        lines, loaded = _marked_unused(_joined_withs(made + self.lines), ())
        shared = [
            name
            for name in ("run", "context", "globalMap")
            if name in loaded and name != owner
        ]
        return (
            "\n".join([f"{name} = {owner}.{name}" for name in shared] + lines) or "pass"
        )


def _joined_withs(lines: list[str]) -> list[str]:
    """A `with` that holds nothing but another becomes one `with` for both."""
    while sum(line.lstrip().startswith("with ") for line in lines) > 1:
        for outer in ast.walk(ast.parse("\n".join(lines))):
            if (
                isinstance(outer, ast.With)
                and isinstance(inner := outer.body[0], ast.With)
                and not outer.body[1:]
            ):
                break
        else:
            break
        first, second, end = outer.lineno - 1, inner.lineno - 1, inner.end_lineno
        header = f"{lines[first][:-1]}, {lines[second].lstrip().removeprefix('with ')}"
        body = [line[4:] for line in lines[second + 1 : end]]
        lines = [
            *lines[:first],
            header,
            *lines[first + 1 : second],
            *body,
            *lines[end:],
        ]
    return lines


def _marked_unused(
    lines: list[str], kept: Collection[str]
) -> tuple[list[str], set[str]]:
    """The lines with `_` before each name that is never read, and the names read."""
    names = [
        it for it in ast.walk(ast.parse("\n".join(lines))) if isinstance(it, ast.Name)
    ]
    loaded = {it.id for it in names if isinstance(it.ctx, ast.Load)}
    marked = list(lines)
    for it in sorted(names, key=lambda it: -it.col_offset):
        if it.id not in loaded and it.id not in kept and not it.id.startswith("_"):
            line, at = marked[it.lineno - 1].encode(), it.col_offset
            marked[it.lineno - 1] = (line[:at] + b"_" + line[at:]).decode()
    return marked, loaded


def tuple_of(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


def targets(names: Iterable[str]) -> str:
    """What stands before the `=` or `in` that unpacks a tuple."""
    listed = list(names)
    return ", ".join(listed) if listed[1:] else tuple_of(listed) if listed else "_"
