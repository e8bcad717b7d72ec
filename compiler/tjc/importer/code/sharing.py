"""Variables that one component declares and others in its subjob use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tjc.importer.code.syntax import declarators, descendants
from tjc.importer.columns import has_our_type
from tjc.importer.java.parsing import child, parse, source, type_name
from tjc.importer.model import Column, Component
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.job import JobConversion

CODE_SETTINGS = {
    "tJava": ("CODE",),
    "tJavaRow": ("CODE",),
    "tJavaFlex": ("CODE_START", "CODE_MAIN", "CODE_END"),
}
_NOT_CODE = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""")
_NO_JAVA = re.compile(r"COLUMN|SCHEMA|LABEL|COMMENT|HINT|IMPORT|CONNECTION_FORMAT")


@dataclass(frozen=True)
class Shared:
    owner: str
    key: str  # In globalMap.
    type: str
    subjob: frozenset[str]


def code_of(component: Component) -> list[str]:
    values = component.settings.values
    return [
        values.get(it, "").replace("\r\n", "\n")
        for it in CODE_SETTINGS.get(component.kind, ())
    ]


def _declared(component: Component) -> dict[str, str]:
    """Java's types, by name."""
    found: dict[str, str] = {}
    with suppress(Untranslatable):
        for node in descendants(parse("\n".join(code_of(component)))):
            if node.type == "local_variable_declaration":
                found |= {name: kind for name, kind, _ in declarators(node)}
            elif node.type in ("enhanced_for_statement", "catch_formal_parameter"):
                kind = node.child_by_field_name("type")
                found[source(child(node, "name"))] = (
                    type_name(kind) if kind else "Exception"
                )
    return found


def java_in(job: JobConversion, component: Component) -> Iterator[str]:
    settings = component.settings
    yield from (it for name, it in settings.values.items() if not _NO_JAVA.search(name))
    for row in (row for table in settings.tables.values() for row in table):
        yield from (
            it
            for name, it in row.items()
            if "VALUE" in name or not _NO_JAVA.search(name)
        )
    for element in component.data.iter() if component.data is not None else ():
        yield from (element.get(it, "") for it in ("expression", "expressionFilter"))
    for link in job.links:
        if link.source == component.name:
            yield link.settings.values.get("CONDITION", "")


def flow_from(job: JobConversion, name: str, backwards: bool = False) -> list[str]:
    """The component, and those that its rows reach or come from."""
    found = [name]
    for each in found:
        for link in job.links:
            start, end = (link.source, link.target)[:: -1 if backwards else 1]
            if link.carries_rows and start == each and end not in found:
                found.append(end)
    return found


def subjob_of(job: JobConversion, name: str) -> frozenset[str]:
    found = [name]
    for each in found:
        for link in job.links:
            ends = (link.source, link.target)
            if each in ends and (link.carries_rows or link.connector == "ITERATE"):
                found += [it for it in ends if it not in found]
    return frozenset(found)


class SharedVariables:
    """They are kept in globalMap, since our components share nothing else."""

    def __init__(self, job: JobConversion) -> None:
        self.job = job
        self.found: dict[str, list[Shared]] = {}
        coded = [it for it in job.components.values() if it.kind in CODE_SETTINGS]
        declared = {it.name: _declared(it) for it in coded if it.is_active}
        for owner, variables in declared.items():
            subjob = subjob_of(job, owner) if variables else frozenset()
            used: set[str] = set()
            for name in subjob:
                java = "\n".join(
                    _NOT_CODE.sub("", it) for it in java_in(job, job.components[name])
                )
                used |= (
                    set(re.findall(r"(?<![\w.$])[\w$]+", java))
                    - declared.get(name, {}).keys()
                )
            conditions = (
                it.settings.values.get("CONDITION", "")
                for it in job.links
                if it.source == owner
            )
            used.update(
                re.findall(
                    r"(?<![\w.$])[\w$]+", _NOT_CODE.sub("", "\n".join(conditions))
                )
            )
            for name in sorted(used & variables.keys()):
                is_taken = name in self.found or f'"{name}"' in job.process.java
                key = f"{name} of {owner}" if is_taken else name
                self.found.setdefault(name, []).append(
                    Shared(owner, key, variables[name], subjob)
                )

    def names_of(self, owner: str) -> list[str]:
        return [
            name
            for name, each in self.found.items()
            if any(it.owner == owner for it in each)
        ]

    def value(self, name: str, component: str) -> Value | None:
        visible = [it for it in self.found.get(name, ()) if component in it.subjob]
        if not visible:
            return None
        if visible[1:] and all(it.owner != component for it in visible):
            raise Untranslatable("a Java variable that two components declare")
        found = min(visible, key=lambda it: it.owner != component)
        is_typed = has_our_type(found.type)
        if is_typed:
            self.job.state.declared[found.key] = Column(found.key, found.type)
        node = nodes.index(nodes.name("globalMap"), found.key)
        return Value(node, found.type, True, is_object=not is_typed)
