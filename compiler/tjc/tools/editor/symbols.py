"""What a name stands for, as completion, hover and go to definition all need it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from tjc.analysis.graph import Node
from tjc.analysis.joblet_uses import Use
from tjc.components.declaration import Declaration, Option
from tjc.functions import FUNCTIONS
from tjc.ir.types import Column, Type
from tjc.source import Span
from tjc.syntax import tree
from tjc.tools import reference

_MOST_LINES_SHOWN = 25
_MANUAL_LINK = re.compile(r"\[([^][]+)\]\((?:[\w-]+\.md)?(?:#[\w-]+)?\)")


class Role(Enum):
    KEYWORD = auto()
    KIND = auto()  # Of component.
    COMPONENT = auto()
    OPTION = auto()
    CHOICE = auto()
    PORT = auto()
    COLUMN = auto()
    VARIABLE = auto()
    FUNCTION = auto()
    TYPE = auto()
    DEFINITION = auto()


@dataclass(frozen=True)
class Symbol:
    name: str  # For a choice, without its quotes.
    role: Role
    signature: str = ""
    doc: str = ""  # Markdown.
    span: Span | None = None  # Where it is defined.
    details: str = ""  # Too long for a list of completions.

    @property
    def spelling(self) -> str:
        if self.role is Role.CHOICE:
            return reference.spelt(self.name)
        name = self.name if self.name.isidentifier() else f"`{self.name}`"
        return f"{name}=" if self.role is Role.OPTION else name

    @property
    def summary(self) -> str:
        return _MANUAL_LINK.sub(r"\1", self.doc)

    @property
    def markdown(self) -> str:
        code = f"````tdsl\n{self.signature}\n````" if self.signature else ""
        details = _MANUAL_LINK.sub(r"\1", self.details)
        return "\n\n".join(filter(None, (code, self.summary, details)))


def plain(role: Role, names: Iterable[str]) -> list[Symbol]:
    return [Symbol(name, role) for name in names]


def typed(
    name: str, role: Role, kind: Type, span: Span | None = None, doc: str = ""
) -> Symbol:
    return Symbol(name, role, name if kind.unknown else f"{name}: {kind}", doc, span)


def columns(schema: Iterable[Column], role: Role = Role.COLUMN) -> list[Symbol]:
    return [typed(it.name, role, it.type, it.span) for it in schema if it.name]


def kind(declaration: Declaration) -> Symbol:
    _, doc, *details = reference.component_blocks(declaration)
    name = declaration.name
    return Symbol(name, Role.KIND, name, doc, details="\n\n".join(details))


def option(declared: Option) -> Symbol:
    default = reference.default_value(declared)
    facts = f"Takes {reference.accepted_values(declared)}"
    if default:
        facts += "; required" if default == "required" else f"; by default {default}"
    return Symbol(declared.name, Role.OPTION, declared.name, f"{declared.doc} {facts}.")


def component(node: Node | Use) -> Symbol:
    doc = node.declaration.doc if isinstance(node, Node) and node.declaration else ""
    signature = f"{node.name} = {node.syntax.kind.text}"
    return Symbol(node.name, Role.COMPONENT, signature, doc, node.span.part(0, 0))


def definition(item: tree.Definition) -> Symbol:
    is_joblet = isinstance(item, tree.Joblet)
    role = Role.KIND if is_joblet else Role.DEFINITION
    first, *rest = item.span.text.split("\n")
    if is_joblet or isinstance(item, tree.Job):
        shown = first.partition(" {")[0]
    else:
        cut = ["..."] * (len(rest) > _MOST_LINES_SHOWN)
        shown = "\n".join([first, *rest[:_MOST_LINES_SHOWN], *cut])
    return Symbol(item.name.text, role, shown, span=item.name.span)


def written(entry: tree.Entry, role: Role) -> Symbol:
    return Symbol(entry.name.text, role, entry.span.text, span=entry.name.span)


def function(name: str) -> Symbol:
    overloads = FUNCTIONS[name]
    signatures = "\n".join(map(reference.signature, overloads))
    doc = reference.meaning(overloads)
    return Symbol(name.lstrip("."), Role.FUNCTION, signatures, doc)


@cache
def plain_functions() -> list[Symbol]:
    return [function(name) for name in FUNCTIONS if name[0] != "."]


def methods(owner: Type) -> Iterator[Symbol]:
    for name, overloads in FUNCTIONS.items():
        owners = (next(iter(it.parameters.values())).kind for it in overloads)
        if name[0] == "." and (owner.unknown or owner.kind in owners):
            yield function(name)
