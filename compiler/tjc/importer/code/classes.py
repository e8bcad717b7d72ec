"""A class of routines, as a file of Python."""

import ast
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from tjc.importer.code.class_code import ClassCode
from tjc.importer.code.expressions import Expressions
from tjc.importer.code.layout import formatted, todo
from tjc.importer.code.members import Members
from tjc.importer.code.signatures import annotation
from tjc.importer.java.java_types import BOXES
from tjc.importer.java.spelling import spelt
from tjc.importer.java.support import python_imports, uses_support
from tjc.importer.passwords import without_passwords
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.routines import Routines


class RoutineClass:
    """It is also the surroundings of its own code."""

    def __init__(self, routines: Routines, name: str, java: str) -> None:
        self.all, self.java_name, self.module = routines, name, routines.modules[name]
        self.secrets: list[str] = []
        self.java = without_passwords(java.replace("\r\n", "\n"), self._secret)
        # The ways in which it differs, by the name that the lines define.
        self.notes: dict[str, dict[str, None]] = defaultdict(dict)
        self.modules: set[str] = set()
        self.getters: dict[str, Routine] = {}  # For the fields that others read.
        self._definitions: list[str] | None = None
        self._texts: dict[int, str] = {}

    def _secret(self, name: str) -> str:
        self.secrets.append(f"{self.module}_{name}".lower())
        return f'System.getenv("{self.secrets[-1].upper()}")'

    def secrets_in(self, statement: ast.stmt) -> list[str]:
        return [it for it in self.secrets if repr(it.upper()) in ast.unparse(statement)]

    @cached_property
    def members(self) -> Members:
        return Members(
            self.java_name, self.module, self.java, self.all.modules.values()
        )

    def overloads(self, name: str) -> list[Routine]:
        members = self.members
        if name in members.named or name not in members.fields:
            return members.named.get(name, [])
        if name not in self.getters:
            getter = members.fresh(f"get_{name}")
            self.getters[name] = replace(members.fields[name], function=getter)
        return [self.getters[name]]

    # As surroundings

    def name(self, name: str) -> Value | None:
        return None

    def member(self, owner: str, name: str) -> Value | None:
        if owner != self.java_name or not (field := self.members.fields.get(name)):
            return None
        return Value(
            nodes.name(field.function), field.result, field.result not in BOXES
        )

    def global_value(self, key: str, cast: str | None) -> Value:
        return Value(spelt("globalMap.get(a)", key), "Object", True)

    def routines(self, owner: str, name: str) -> list[Routine]:
        if owner in ("", self.java_name):
            return [replace(it, module="") for it in self.members.named.get(name, ())]
        return self.all.overloads(owner, name)

    def uses(self, routine: Routine) -> None:
        self.modules.add(routine.module)

    def differs(self, note: str) -> None:
        self.notes[self._code.defining][note] = None

    # As Python

    def translate(self) -> list[str]:
        if self._definitions is None:
            try:
                t = Expressions(self, self.members.taken, self.java)
                self._code = ClassCode(self.members, t)
                self._definitions = self._code.definitions()
            except Untranslatable as error:
                self._definitions = ["\n".join(todo(error.cause, self.java))]
        return self._definitions

    @property
    def python(self) -> str:
        """It gains a function for each field that is read from outside."""
        if len(self.getters) not in self._texts:
            definitions = self.translate() + [
                f"def {it.function}() -> {annotation(it.result)}:\n"
                f"    return {self.members.fields[name].function}"
                for name, it in self.getters.items()
            ]
            title = f"The routines of the class {self.java_name}."
            text = python_file(title, definitions, self.modules - {""})
            self._texts[len(self.getters)] = text
        return self._texts[len(self.getters)]


def python_file(title: str, definitions: list[str], modules: set[str]) -> str:
    body = "\n\n\n".join(map(formatted, definitions))
    others = sorted(modules | ({"java"} if uses_support(body) else set()))
    groups = [
        ["from __future__ import annotations"],
        python_imports(body),
        [f"import {it}" for it in others],
    ]
    head = "\n\n".join([f'"""{title}"""', *("\n".join(it) for it in groups if it)])
    return f"{head}\n\n\n{body}".rstrip() + "\n"
