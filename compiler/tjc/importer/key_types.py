"""The Java types that a job gives the keys of globalMap, found before it is converted."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tjc.importer import java
from tjc.importer.columns import by_name, value_of
from tjc.importer.shape import main_input
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.job import JobConversion

Types = dict[str, set[str]]

_CAST = re.compile(
    r'\(\s*(?:\w+\.)*([A-Za-z]\w*)\s*\)[\s(]*globalMap\s*\.\s*get\s*\(\s*"([^"]*)"\s*\)(?!\s*\.)'
)
# The first group is missing where the value cannot be told from the text alone.
_PUT = re.compile(r'globalMap\s*\.\s*put\s*\(\s*"([^"]*)"\s*,(?:([^;\n]*)\)\s*;)?')
_BOXED = {
    "int": "Integer",
    "char": "Character",
    **{it: it.title() for it in ("long", "short", "double", "float", "boolean")},
}


def cast_types(code: str) -> Types:
    found = defaultdict(set)
    for kind, key in _CAST.findall(code):
        found[key].add(_BOXED.get(kind, kind))
    return found


def put_types(job: JobConversion, casts: Types) -> Types:
    """`Object` stands for a value whose type is not known."""
    found, around = defaultdict(set), _Probe(job, casts)
    for key, code in _puts(job):
        try:
            kind = java.translate(code, around).type
        except Untranslatable:
            kind = "Object"
        if kind != "null":
            found[key].add(_BOXED.get(kind, kind))
    return found


def _puts(job: JobConversion) -> Iterator[tuple[str, str]]:
    yield from _PUT.findall(job.process.java)
    for name, component in job.components.items():
        tables, link = component.settings.tables, None
        if component.kind == "tFlowToIterate" and not component.settings.is_on(
            "DEFAULT_MAP"
        ):
            link = main_input(job.links, name)
        rows = tables.get("MAP", []) if link else tables.get("VARIABLES", [])
        for row in rows if link or component.kind == "tSetGlobalVar" else ():
            code = row.get("VALUE", "")
            yield row.get("KEY", "").strip().strip('"'), (
                f"{link.name}.{code}" if link else code
            )
        for it in (
            component.data.iter("globalMapKeysValues")
            if component.data is not None
            else ()
        ):
            yield it.get("name", "").strip().strip('"'), it.get("expression", "")


class _Probe:
    """Surroundings that give types alone, and leave no trace in the job."""

    def __init__(self, job: JobConversion, casts: Types) -> None:
        self.job, self.casts = job, casts

    def name(self, name: str) -> Value | None:
        return Value(nodes.name(name), "String") if name in ("jobName", "pid") else None

    def member(self, owner: str, name: str) -> Value | None:
        if owner == "context":
            return self.job.context.value(name)
        link = next((it for it in self.job.links if it.name == owner), None)
        column = link and by_name(self.job.declared_columns(link)).get(name)
        return value_of(column, nodes.name(name)) if column else None

    def global_value(self, key: str, cast: str | None) -> Value:
        return Value(nodes.name("it"), cast or "Object", True, is_object=not cast)

    def routines(self, owner: str, name: str) -> list[Routine]:
        return self.job.project.routines.overloads(owner, name)

    def uses(self, routine: Routine) -> None:
        pass

    def differs(self, note: str) -> None:
        pass
