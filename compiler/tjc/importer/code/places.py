"""What Java's names mean in a component's code."""

import keyword
from dataclasses import replace

from tjc.importer.java.java_types import BOXES
from tjc.importer.java.spelling import spelt
from tjc.importer.model import Columns
from tjc.importer.surroundings import Place, row_value
from tjc.importer.values import Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

GLOBAL_MAP = Value(nodes.name("globalMap"), "Map<String,Object>")


def output_names(draft: Draft) -> list[str]:
    return ["output_row", *(it.name for it in draft.outputs if it.carries_rows)]


def is_components_key(job: JobConversion, key: str) -> bool:
    return bool(job.state.component_value(key, None) or job.state.iterated_value(key))


class CodePlace(Place):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft.job, draft, sees_row=False)
        self.outputs = output_names(draft)
        self.columns: Columns = draft.schema()
        self.held: dict[str, tree.Node] = {}  # Output columns that are variables.

    def name(self, name: str) -> Value | None:
        if name == "globalMap":
            return GLOBAL_MAP
        if name == "log":
            return Value(spelt("java.logger()"), "Logger")
        found = super().name(name)
        return found and _leniently(found)

    def member(self, owner: str, name: str) -> Value | None:
        if owner in self.outputs:
            found = row_value("out", self.columns, name)
            return replace(found, node=self.held.get(name, found.node))
        value = super().member(owner, name)
        if value and owner == "context" and keyword.iskeyword(name):
            return replace(value, node=spelt("vars(context)[a]", name))
        return value and _leniently(value)

    def global_value(self, key: str, cast: str | None) -> Value:
        return _leniently(super().global_value(key, cast))


def _leniently(value: Value) -> Value:
    """In Python, a key that has not been set is an error unless read with `get`."""
    match value.node:
        case tree.Index(owner=tree.Name(text="globalMap")):
            node = spelt("globalMap.get(a)", value.node.index)
            return replace(value, node=node, optional=value.type not in BOXES)
    return value
