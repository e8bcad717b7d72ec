"""`break` and `continue`, which in Java may leave several loops at once."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tree_sitter import Node

from tjc.importer.code.layout import Lines, indented
from tjc.importer.java.parsing import parts, source
from tjc.importer.values import Untranslatable
lazy from tjc.importer.code.statements import Statements

ONCE = "for _ in range(1):"
_LOOPS = ("for", "enhanced_for", "while", "do")


@dataclass
class Frame:
    """A loop of Python's."""

    label: str = ""
    takes: tuple[str, ...] = ("break", "continue")  # Of the jumps with no label.
    step: Callable[[], Lines] = list  # What must run before a `continue`.
    is_left: bool = False  # By any jump.
    flags: dict[str, None] = field(default_factory=dict)  # To clear before it starts.
    passing: dict[str, Lines] = field(default_factory=dict)  # What follows it, by flag.

    def around(self, loop: Lines) -> Lines:
        lines = [*(f"{it} = False" for it in self.flags), *loop]
        for flag, action in self.passing.items():
            lines += [f"if {flag}:", *indented(action)]
        return lines

    def action(self, word: str) -> Lines:
        return [*self.step(), word] if word == "continue" else [word]


def label_of(node: Node) -> str:
    is_labelled = node.parent and node.parent.type == "labeled_statement"
    return source(parts(node.parent)[0]) if node.parent and is_labelled else ""


def framed(s: Statements, frame: Frame, loop: Callable[[], Lines]) -> Lines:
    s.frames.append(frame)
    try:
        return frame.around(loop())
    finally:
        s.frames.pop()


def labelled(s: Statements, node: Node) -> Lines:
    label, inner = parts(node)
    if inner.type.removesuffix("_statement") in _LOOPS:
        return s.statement(inner)
    s.t.forget_what_changes_in(node)
    before = set(s.t.not_null)
    frame = Frame(source(label), ())
    lines = framed(s, frame, lambda: [ONCE, *indented(s.on_block(inner))])
    s.t.not_null = before
    return lines


def jump(s: Statements, node: Node) -> Lines:
    word, label = node.type.partition("_")[0], "".join(map(source, parts(node)))
    fitting = [
        at
        for at, it in enumerate(s.frames)
        if (it.label == label if label else word in it.takes)
    ]
    if not fitting:
        raise Untranslatable(f"a `{word}` of another component's loop")
    target, *inner = s.frames[fitting[-1] :]
    target.is_left = True
    if not inner:
        return target.action(word)
    flag = s.t.fresh(f"{word}_{label or 'loop'}", node)
    inner[0].flags[flag] = None
    inner[0].passing[flag] = target.action(word)
    for frame in inner[1:]:
        frame.passing[flag] = ["break"]
    return [f"{flag} = True", "break"]
