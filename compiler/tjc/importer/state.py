"""globalMap: components' variables, the job's own keys, and rows that are read from afar."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from tjc.components import COMPONENTS
from tjc.components.declaration import ERROR_MESSAGE, Variable
from tjc.importer.columns import by_name, has_our_type, our_type, type_of, value_of
from tjc.importer.model import Column, Component, Link
from tjc.importer.registry import converter_of
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

if TYPE_CHECKING:
    from tjc.importer.job import JobConversion

_CAST = re.compile(
    r'\(\s*(?:\w+\.)*([A-Za-z]\w*)\s*\)[\s(]*globalMap\s*\.\s*get\s*\(\s*"([^"]*)"\s*\)(?!\s*\.)'
)
_BOXED = {
    "int": "Integer",
    "char": "Character",
    **{it: it.title() for it in ("long", "short", "double", "float", "boolean")},
}
_JAVA_TYPES = {
    "str": "String",
    "int": "Integer",
    "bool": "Boolean",
    "float": "Double",
    "datetime": "Date",
}


class JobState:
    def __init__(self, job: "JobConversion") -> None:
        self.job = job
        casts = defaultdict(set)
        for kind, key in _CAST.findall(job.process.java):
            casts[key].add(_BOXED.get(kind, kind))
        # Java says a key's type where it reads it.
        self.types: dict[str, str] = {
            key: min(kinds)
            for key, kinds in casts.items()
            if all(map(has_our_type, kinds)) and len(set(map(our_type, kinds))) == 1
        }
        self.declared: dict[str, Column] = {}
        self.kept: dict[Link, dict[str, None]] = defaultdict(dict)

    def value(self, key: str, cast: str | None) -> Value:
        found = self.component_value(key, cast) or self.iterated_value(key)
        if found:
            return found
        column = self.own_key(key)
        node = nodes.index(nodes.name("globalMap"), key)
        return (
            value_of(column, node)
            if column
            else Value(node, cast or "Object", True, is_object=True)
        )

    def own_key(self, key: str) -> Column | None:
        """Declare a key that is read or set, if its type is known."""
        if key in self.types:
            self.declared.setdefault(key, Column(key, self.types[key]))
        return self.declared.get(key)

    def component_value(self, key: str, cast: str | None) -> Value | None:
        found = re.fullmatch(r"(\w+?_\d+)_([A-Z_]+)", key)
        component = found and self.job.components.get(found[1])
        if not found or not component:
            return None
        converter = converter_of(component.kind)
        name = converter.variables.get(found[2], found[2]) if converter else found[2]
        node = nodes.member(self.job.names[component.name], name)
        if not converter:
            return Value(node, cast or "Object", True)
        for variable in self._variables(component):
            if variable.name == name:
                kind = _JAVA_TYPES.get(variable.type.kind, "Object")
                is_alike = (
                    cast and has_our_type(cast) and our_type(cast) == variable.type.kind
                )
                return Value(
                    node,
                    cast if cast and is_alike else kind,
                    variable.type.optional,
                    is_object=kind == "Object",
                )
        raise Untranslatable(f"the variable {found[2]} of {component.kind}")

    def _variables(self, component: Component) -> list[Variable]:
        kinds = (
            COMPONENTS[it] for it in self.job.kinds_of(component) if it in COMPONENTS
        )
        return [ERROR_MESSAGE, *(it for kind in kinds for it in kind.variables)]

    def iterated_value(self, key: str) -> Value | None:
        """`row1.id`, which the tFlowToIterate that row1 feeds has put there."""
        owner, _, name = key.partition(".")
        for link in self.job.links:
            target = self.job.components[link.target]
            is_default = target.settings.values.get("DEFAULT_MAP") != "false"
            is_named = (
                link.name == owner and target.kind == "tFlowToIterate" and is_default
            )
            if is_named and (column := by_name(self.job.columns_of(link)).get(name)):
                return value_of(column, nodes.member(self.job.names[target.name], name))
        return None

    def link_value(self, link: Link, name: str) -> Value:
        """A column of the row that last passed along a link."""
        key = f"{link.name}.{name}"
        if found := self.iterated_value(key):
            return found
        if (column := by_name(self.job.columns_of(link)).get(name)) is None:
            raise Untranslatable("a column that its row lacks")
        self.kept[link][name] = None
        self.declared[key] = Column(key, column.type)
        return value_of(self.declared[key], nodes.index(nodes.name("globalMap"), key))

    def declaration(self) -> list[tree.Globals]:
        typed = [it for it in self.declared.values() if has_our_type(it.type)]
        entries = [nodes.entry(it.name, None, type_of(it)) for it in typed]
        return [tree.Globals(nodes.NOWHERE, nodes.record(entries))] if entries else []
