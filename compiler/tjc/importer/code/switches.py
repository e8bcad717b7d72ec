"""`switch`, as a chain of `if`s."""

from collections.abc import Iterator

from tree_sitter import Node

from tjc.importer.code.jumps import ONCE, Frame, framed
from tjc.importer.code.layout import Lines, has_code, indented
from tjc.importer.code.syntax import assigned_in, never_ends, statements_of
from tjc.importer.java.conversions import cast
from tjc.importer.java.java_types import is_number
from tjc.importer.java.parsing import child, parts, source
from tjc.importer.java.spelling import is_plain, python_text
from tjc.importer.values import Untranslatable
lazy from tjc.importer.code.statements import Statements

_MOST_STATEMENTS = 2000
_OWN_BREAKS = ("for_", "enhanced_for_", "while_", "do_", "switch_expression")
Case = tuple[list[Node] | None, list[Node]]  # With no values, the default.


def _cases(block: Node) -> Iterator[Case]:
    """Each with all the statements that run for it, as it may fall through."""
    groups = parts(block)
    labels: list[Node] = []
    for at, group in enumerate(groups):
        labels += (it for it in parts(group) if it.type == "switch_label")
        if parts(group)[-1].type == "switch_label" and groups[at + 1 :]:
            continue
        body: list[Node] = []
        for later in groups[at:]:
            body += (it for it in parts(later) if it.type != "switch_label")
            if later.type == "switch_rule" or any(map(never_ends, body[-1:])):
                break
        while body and body[-1].type == "block":
            body[-1:] = statements_of(body[-1])
        if body and _is_break(body[-1]):
            body.pop()
        values = [it for label in labels for it in parts(label)]
        yield values if all(map(parts, labels)) else None, body
        labels = []


def _is_break(node: Node) -> bool:
    return node.type == "break_statement" and not parts(node)


def _breaks(node: Node) -> bool:
    inner = () if node.type.startswith(_OWN_BREAKS) else node.named_children
    return _is_break(node) or any(map(_breaks, inner))


def switch(s: Statements, node: Node) -> Lines:
    t, lines = s.t, []
    subject, cases = t.value(child(node, "condition")), list(
        _cases(child(node, "body"))
    )
    if sum(len(body) for _, body in cases) > _MOST_STATEMENTS:
        raise Untranslatable("a switch with too many cases that fall through")
    name = python_text(subject.node)
    if not is_plain(subject.node) or assigned_in(child(node, "condition")):
        name, computed = t.fresh("chosen", node), name
        lines.append(f"{name} = {computed}")
    t.forget_what_changes_in(node)
    before = set(t.not_null)

    def test(written: list[Node]) -> str:
        if t.around.routines(subject.type, "values"):  # An enum's are named bare.
            values = [t.invoke(subject.type, source(it), None) for it in written]
        else:
            values = list(map(t.value, written))
        if is_number(subject.type):
            values = [cast(t, it, subject.type) for it in values]
        texts = [python_text(it.node) for it in values]
        return (
            f"{name} in ({', '.join(texts)})" if texts[1:] else f"{name} == {texts[0]}"
        )

    def chain() -> Lines:
        found: Lines = []
        otherwise: Lines = []
        for values, body in cases:
            t.not_null = set(before)
            if values is None:
                otherwise = s.run(body)
            else:
                found += [f"{'elif' if found else 'if'} {test(values)}:"]
                found += indented(s.run(body))
        if found and has_code(otherwise):
            return [*found, "else:", *indented(otherwise)]
        return found + otherwise

    with t.scope():
        if any(_breaks(it) for _, body in cases for it in body):
            lines += framed(
                s, Frame(takes=("break",)), lambda: [ONCE, *indented(chain())]
            )
        else:
            lines += chain()
    t.not_null = before
    return lines
