"""Copies a joblet's syntax for one use: its names change, and its options get values."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from tjc.analysis.joblet_code import CodeBlock, renamed_key
from tjc.source import SourceFile, Span
from tjc.syntax import tree

MOST_COPIED = 200_000  # Words and values, for one job.
# The fields in which a name is not a value.
_PLAIN_NAMES = ("name", "kind", "alias", "label", "type")


class TooLarge(Exception):
    pass


class Budget:
    """Options that are passed on can multiply a joblet's text at every level."""

    def __init__(self) -> None:
        self.left = MOST_COPIED

    def spend(self, nodes: int) -> None:
        self.left -= nodes
        if self.left < 0:
            raise TooLarge


class Copier:
    def __init__(
        self,
        use: Span,
        labels: Mapping[tree.Stop, str],
        names: Mapping[str, str],
        routines: Collection[str],
        budget: Budget,
    ) -> None:
        self.use, self.labels, self.names = use, labels, names
        self.routines, self.budget = routines, budget
        self.options: dict[str, tree.OptionValue] = {}
        self.files: dict[SourceFile, SourceFile] = {}

    def span(self, span: Span) -> Span:
        file = span.file
        if file not in self.files:
            use = self.span(file.used_at) if file.used_at else self.use
            self.files[file] = file.for_use(use)
        return Span(self.files[file], span.start, span.end)

    def ports(self, ports: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return {
            port: tuple(self.names[name] for name in inner)
            for port, inner in ports.items()
        }

    def copy(self, node: Any, hidden: Collection[str] = ()) -> Any:
        """`hidden` holds the aliases and lets of the tMap around it."""
        if isinstance(node, tuple):
            return tuple(self.copy(item, hidden) for item in node)
        if isinstance(node, Mapping):
            return self.ports(node)
        if not isinstance(node, tree.Node):
            return node
        self.budget.spend(1)
        if isinstance(node, tree.OptionValue):
            hidden = ()
        elif isinstance(node, tree.Component):
            hidden = _bound_in_map(node)
        elif isinstance(node, tree.Name):
            option = self.options.get(node.text)
            if option and node.text not in hidden:
                self.budget.spend(_size(option.value))
                return replace(option, span=self.span(node.span))
        parts = {
            name: self._part(node, name, part, hidden) for name, part in _parts(node)
        }
        return self._renamed(node, type(node)(self.span(node.span), **parts), hidden)

    def _part(
        self, node: tree.Node, field: str, part: Any, hidden: Collection[str]
    ) -> Any:
        is_plain = field in (*_PLAIN_NAMES, "callee") or isinstance(node, tree.Star)
        if is_plain and isinstance(part, tree.Name):
            return tree.Name(self.span(part.span), part.text)
        match field, part:
            case "callee", tree.Attribute(owner=tree.Name(text=owner)) if (
                owner in self.routines
            ):
                return self.copy(part, (owner,))
        return self.copy(part, hidden)

    def _renamed(self, old: tree.Node, new: Any, hidden: Collection[str]) -> Any:
        match new:
            case tree.Stop():
                assert isinstance(old, tree.Stop)
                name = self.labels.get(old) or (old.label.text if old.label else "")
                span = (new.label or new).span
                return replace(new, label=tree.Name(span, self.names.get(name, name)))
            case tree.Index(owner=tree.Name(text="globalMap")):
                return replace(new, index=self._key(new.index))
            case tree.Call(
                callee=tree.Attribute(owner=tree.Name(text="globalMap")),
                arguments=[key],
            ):
                return replace(
                    new, arguments=(replace(key, value=self._key(key.value)),)
                )
            case tree.Attribute() | tree.Index():
                return replace(new, owner=self._component(new.owner, hidden))
            case tree.Component(kind=kind) if not isinstance(new, tree.JobletUse):
                is_code = kind.text.startswith("tPython")
                given = (
                    self._code(new) if is_code else map(self._argument, new.arguments)
                )
                return replace(new, arguments=tuple(given))
        return new

    def _component(self, node: tree.Node, hidden: Collection[str] = ()) -> tree.Node:
        if isinstance(node, tree.Name) and node.text not in hidden:
            return replace(node, text=self.names.get(node.text, node.text))
        return node

    def _code(self, component: tree.Component) -> Iterator[tree.Argument]:
        blocks = {
            argument: CodeBlock(argument.value)
            for argument in component.arguments
            if isinstance(argument.value, tree.String)
        }
        taken = {name for block in blocks.values() for name in block.bound_names}
        taken.update(self.routines, [] if component.kind.text == "tPython" else ["out"])
        for argument in component.arguments:
            if block := blocks.get(argument):
                code = block.renamed(self.names, taken)
                yield replace(argument, value=tree.String(argument.value.span, code))
            else:
                yield argument

    def _argument(self, argument: tree.Argument) -> tree.Argument:
        if argument.name and argument.name.text in ("schema", "job"):
            return argument
        return replace(argument, value=self._component(argument.value))

    def _key(self, node: tree.Node) -> tree.Node:
        if isinstance(node, tree.String):
            return tree.String(node.span, renamed_key(node.value, self.names))
        return node


def _parts(node: tree.Node) -> Iterator[tuple[str, Any]]:
    return ((it.name, getattr(node, it.name)) for it in fields(node)[1:])


def _size(node: object) -> int:
    if isinstance(node, tree.Node):
        return 1 + sum(_size(part) for _, part in _parts(node))
    return sum(map(_size, node)) if isinstance(node, tuple) else 0


def _bound_in_map(component: tree.Component) -> set[str]:
    block = component.block or ()
    aliases = {it.alias.text for it in block if isinstance(it, tree.Join)}
    return aliases | {it.entry.name.text for it in block if isinstance(it, tree.Let)}
