"""Renames a joblet's components where its Python code and globalMap keys name them."""

import ast
import re
import textwrap
from collections.abc import Collection, Mapping
from contextlib import suppress

from tjc.analysis.routines import parse_python
from tjc.syntax import tree


def renamed_key(key: str, names: Mapping[str, str]) -> str:
    """For the globalMap key of a component's variable: `each.id` or `files_NB_FILE`."""
    for mark in reversed(list(re.finditer(r"\.|_(?=[A-Z][A-Z_]*$)", key[:1000]))):
        if (owner := key[: mark.start()]) in names:
            return names[owner] + key[mark.start() :]
    return key


class CodeBlock:
    def __init__(self, node: tree.String) -> None:
        self.text = textwrap.dedent(
            node.value if node.verbatim is None else node.verbatim
        )
        self.nodes: list[ast.AST] = []
        with suppress(SyntaxError):
            self.nodes += ast.walk(parse_python(self.text))
        self.bound_names = set(filter(None, map(_name_bound_by, self.nodes)))

    def renamed(self, names: Mapping[str, str], taken: Collection[str]) -> str:
        """A name in `taken` means something else in this code, and is left alone."""
        free = names.keys() - set(taken)
        edits: list[tuple[ast.expr, str, str]] = []
        for node in self.nodes:
            match node:
                case ast.Attribute(value=ast.Name(id=name) as owner) if name in free:
                    edits.append((owner, name, names[name]))
                case ast.Subscript(
                    value=ast.Name(id="globalMap"),
                    slice=ast.Constant(value=str(key)) as at,
                ) | ast.Call(
                    func=ast.Attribute(value=ast.Name(id="globalMap")),
                    args=[ast.Constant(value=str(key)) as at, *_],
                ):
                    edits.append((at, key, renamed_key(key, names)))
        lines = self.text.encode().split(b"\n")  # Python counts columns in bytes.
        edits.sort(key=lambda edit: -edit[0].col_offset)
        for place, old, new in edits:
            line, start = lines[place.lineno - 1], place.col_offset
            text = line[start : place.end_col_offset].replace(
                old.encode(), new.encode(), 1
            )
            lines[place.lineno - 1] = line[:start] + text + line[place.end_col_offset :]
        return b"\n".join(lines).decode()


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None)
