"""Lines of Python: their indentation, comments and to-dos."""

import json
import re
import textwrap
from collections.abc import Iterable
from functools import lru_cache

from tree_sitter import Node
lazy import black

from tjc.importer.code.syntax import descendants
from tjc.importer.java.parsing import source
from tjc.importer.passwords import masked

Lines = list[str]
_WIDTH = 88
# What Studio writes into every new component, and the marks of Java's tools.
_STUDIO = re.compile(
    r"(?i)\$NON-NLS|auto-generated|code generated according to|code sample:"
    r"|code généré selon|multiply by 2 the row|input_row\.id \* 2;|lowercase the name"
    r"|output_row\.name = input_row\.name\.toLowerCase"
    r"|(start|main|end) (part of your java code|of the component)|here is the main part"
    r"|a piece of code executed in the row|^\W*loop\W*$|outside/closing the loop"
)


def has_code(lines: Iterable[str]) -> bool:
    return any(it.strip() and not it.lstrip().startswith("#") for it in lines)


def indented(lines: Lines) -> Lines:
    lines = trimmed(lines) + ["pass"] * (not has_code(lines))
    return [f"    {it}" if it else "" for it in lines]


def trimmed(lines: Lines) -> Lines:
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")
    return text.split("\n") if text else []


def quotable(text: str) -> str:
    """So that it ends no triple quotes, and holds nothing that Python's source cannot."""
    text = re.sub(r"""(['"])(?=\1\1)""", r"\1 ", text.expandtabs(4))
    return "".join(it for it in text if it.isprintable() or it == "\n")


def todo(cause: str, original: str) -> Lines:
    first, _, rest = quotable(masked(original)).partition("\n")
    body = indented([first, *textwrap.dedent(rest).split("\n")])
    return [f'todo({json.dumps(cause)}, r"""', *body, '""")']


def comment_text(node: Node) -> Lines:
    text = quotable(source(node))
    if text.startswith("//"):
        lines = [text.lstrip("/").removeprefix(" ")]
    else:
        bare = re.sub(r"(?m)^ *\*+(?!/)", "", text[2:-2].strip("*"))
        lines = trimmed(textwrap.dedent(bare).split("\n"))
    return [it.rstrip() for it in lines if it.strip() and not _STUDIO.search(it)]


class Comments:
    """Gives out a tree's comments once each, in their order."""

    def __init__(self, root: Node) -> None:
        self.pending = [it for it in descendants(root) if it.is_extra][::-1]

    def taken(self, end: int) -> list[Node]:
        found = []
        while self.pending and self.pending[-1].start_byte < end:
            found.append(self.pending.pop())
        return found

    def before(self, end: int) -> Lines:
        return [f"# {it}" for node in self.taken(end) for it in comment_text(node)]

    def beside(self, statement: Node) -> Lines:
        """Those within it, and on its last line with nothing between."""
        after = statement.next_sibling
        is_beside = (
            after and after.is_extra and after.end_point[0] == statement.end_point[0]
        )
        return self.before((after if after and is_beside else statement).end_byte)


@lru_cache(maxsize=4096)
def formatted(python: str) -> str:
    """Black is slow, and has work to do only where a line is long."""
    if all(len(it) <= _WIDTH for it in python.split("\n") if "#" not in it[:_WIDTH]):
        return python
    return black.format_str(python, mode=black.Mode(line_length=_WIDTH)).rstrip("\n")
