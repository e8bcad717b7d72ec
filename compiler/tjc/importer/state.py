"""globalMap: components' variables, the job's own keys, and rows that are read from afar."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from tjc.components import COMPONENTS
from tjc.components.catchers import CATCHERS
from tjc.components.declaration import ERROR_MESSAGE, Variable
from tjc.importer.columns import (
    JAVA_TYPES,
    by_name,
    has_our_type,
    our_type,
    type_of,
    value_of,
)
from tjc.importer.key_types import cast_types, put_types
from tjc.importer.model import Column, Component, Link
from tjc.importer.parts import Part
from tjc.importer.registry import converter_of
from tjc.importer.shape import ERROR_LINKS, flow_of, reached, repeated_by
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

# Talend sets no variable of these but those that we have too, so any other was null.
_FULLY_KNOWN = re.compile(
    "tMap|tSortRow|tAggregateRow|tReplicate|tJava|tLoop|tForeach|tInfiniteLoop|tFlowToIterate|"
    "tFileList|tFileExist|tFileCopy|tFileDelete|tRunJob|tSetGlobalVar|tSleep|tSystem|tDie|tWarn|tMsgBox"
)


class JobState:
    def __init__(self, job: JobConversion) -> None:
        self.job = job
        self.declared: dict[str, Column] = {}
        self.kept: dict[Link, dict[str, None]] = defaultdict(dict)

    @cached_property
    def types(self) -> dict[str, str]:
        """Java says a key's type where it reads it, or where it sets it."""
        casts = cast_types(self.job.process.java)
        puts = put_types(self.job, casts)
        found = {}
        for key in (*casts, *puts):
            cast, put = casts.get(key, set()), puts.get(key, set())
            kinds = (cast | put) - {"Object"} if cast else put
            if (
                kinds
                and all(map(has_our_type, kinds))
                and len(set(map(our_type, kinds))) == 1
            ):
                found[key] = min(cast & kinds or kinds)
        return found

    def value(
        self, key: str, cast: str | None, reader: Component | None = None
    ) -> Value:
        found = self.component_value(key, cast, reader) or self.iterated_value(
            key, reader
        )
        if found:
            return found
        column, node = self.own_key(key), _entry(key)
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

    def is_read(self, component: Component, variable: str) -> bool:
        return f'"{component.name}_{variable}"' in self.job.process.java

    def component_value(
        self, key: str, cast: str | None, reader: Component | None = None
    ) -> Value | None:
        found = re.fullmatch(r"(\w+?_\d+|talend[A-Za-z]+_FILE)_([A-Z_]+)", key)
        component = found and self.job.components.get(found[1])
        if not found or not component or self._is_put(component, key):
            return None
        converter, owner = converter_of(component.kind), self.job.names[component.name]
        name = converter.variables.get(found[2], found[2]) if converter else found[2]
        if not converter:
            return Value(nodes.member(owner, name), cast or "Object", True)
        if not (variable := self._variable(component, name)):
            if (
                _FULLY_KNOWN.fullmatch(component.kind)
                or f'put("{key}"' in self.job.process.java
            ):
                return None
            raise Untranslatable(f"the variable {found[2]} of {component.kind}")
        kind = JAVA_TYPES.get(variable.type.kind, "Object")
        if kind == "Object" and component.kind == "tForeach":
            values = (
                it.get("VALUE", "").strip()
                for it in component.settings.tables.get("VALUES", [])
            )
            kind = "String" if all(it[:1] == it[-1:] == '"' for it in values) else kind
        if (
            cast
            and has_our_type(cast)
            and has_our_type(kind)
            and our_type(cast) == our_type(kind)
        ):
            kind = cast
        is_set = self._is_set(component, variable, reader)
        is_sure = variable.type.kind in ("int", "object") and kind != "Object"
        # By its key, a variable that is not set yet is None, as in Talend, and no error.
        is_early = (
            variable.counts
            and reader
            and reader.name in flow_of(self.job.links, component.name)
        )
        is_named = is_set or (variable.type.optional and not is_early)
        return Value(
            nodes.member(owner, name) if is_named else _entry(f"{owner}_{name}"),
            kind,
            not is_set or (variable.type.optional and not is_sure),
            is_object=kind == "Object",
        )

    def _is_put(self, component: Component, key: str) -> bool:
        """Code may keep a variable of its own under its component's name."""
        return (
            component.kind.startswith("tJava")
            and f'put("{key}"' in self.job.process.java
        )

    def _variable(self, component: Component, name: str) -> Variable | None:
        kinds = (
            COMPONENTS[it] for it in self.job.kinds_of(component) if it in COMPONENTS
        )
        known = [ERROR_MESSAGE, *(it for kind in kinds for it in kind.variables)]
        if not _FULLY_KNOWN.fullmatch(component.kind):
            known += COMPONENTS["tReplicate"].variables  # See `count_if_read`.
        return next((it for it in known if it.name == name), None)

    def count_if_read(self, draft: Draft) -> None:
        """Where what a component became has no NB_LINE, one that has takes its name."""
        component = draft.component
        named = next(it for it in (*draft.parts, *draft.spare) if it.name == draft.name)
        ours = COMPONENTS.get(named.kind)
        if (
            not ours
            or not self.is_read(component, "NB_LINE")
            or _FULLY_KNOWN.fullmatch(component.kind)
        ):
            return
        if self._is_put(component, f"{component.name}_NB_LINE"):
            return
        converter = converter_of(component.kind)
        if any(it.name == "NB_LINE" for it in ours.variables) or (
            converter and "NB_LINE" in converter.variables
        ):
            return
        outlet = draft.outlets.get("FLOW")
        named.name = self.job.fresh(f"{draft.name}_rows")
        draft.spare.append(Part("tReplicate", draft.name))
        draft.link(
            *((outlet.part, outlet.port) if outlet else (draft.parts[-1], None)),
            draft.spare[-1],
        )

    def _is_set(
        self, owner: Component, variable: Variable | None, reader: Component | None
    ) -> bool:
        """Whether the reader runs only once the owner has set it."""
        links = self.job.links
        if not reader:
            return False
        inner = repeated_by(links, owner.name)
        is_total = variable and (variable.counts or variable.name.startswith("NB_"))
        if inner and not is_total:
            return reader.name in inner
        if (
            variable
            and not variable.counts
            and (reader is owner or reader.name in inner)
        ):
            return True
        flow = flow_of(links, owner.name)
        later = (
            it.target
            for it in links
            if it.source in flow
            and not it.carries_rows
            and it.connector not in ("ITERATE", *ERROR_LINKS)
        )
        return reader.name in reached(links, later) - flow or self._is_set_first(
            owner, reader
        )

    def _is_set_first(self, owner: Component, reader: Component) -> bool:
        """Whether tPrejob always runs the owner, and the reader is in the job proper."""
        job = self.job
        sure = [
            it
            for it in job.links
            if it.connector not in ("RUN_IF", "ITERATE", *ERROR_LINKS)
        ]
        first = [k for k, it in job.components.items() if it.kind == "tPrejob"]
        apart = (
            k for k, it in job.components.items() if it.kind in ("tPostjob", *CATCHERS)
        )
        return owner.name in reached(sure, first) and reader.name not in reached(
            job.links, [*first, *apart]
        )

    def iterated_value(self, key: str, reader: Component | None = None) -> Value | None:
        """`row1.id`, which the tFlowToIterate that row1 feeds has put there."""
        owner, _, name = key.partition(".")
        for link in self.job.links:
            target = self.job.components[link.target]
            is_default = target.settings.values.get("DEFAULT_MAP") != "false"
            is_named = (
                link.name == owner and target.kind == "tFlowToIterate" and is_default
            )
            if is_named and (column := by_name(self.job.columns_of(link)).get(name)):
                return self._iterated(target, column, reader)
        return None

    def _iterated(
        self, loop: Component, column: Column, reader: Component | None
    ) -> Value:
        owner = self.job.names[loop.name]
        if reader and reader.name in repeated_by(self.job.links, loop.name):
            return value_of(column, nodes.member(owner, column.name))
        return value_of(
            replace(column, optional=True), _entry(f"{owner}.{column.name}")
        )

    def link_value(
        self, link: Link, name: str, reader: Component | None = None
    ) -> Value:
        """A column of the row that last passed along a link."""
        if (column := by_name(self.job.columns_of(link)).get(name)) is None:
            raise Untranslatable("a column that its row lacks")
        if (target := self.job.components[link.target]).kind == "tFlowToIterate":
            return self._iterated(target, column, reader)
        key = f"{link.name}.{name}"
        self.kept[link][name] = None
        self.declared[key] = Column(key, column.type)
        return value_of(self.declared[key], _entry(key))

    def declaration(self) -> list[tree.Globals]:
        typed = [it for it in self.declared.values() if has_our_type(it.type)]
        entries = [nodes.entry(it.name, None, type_of(it)) for it in typed]
        return [tree.Globals(nodes.NOWHERE, nodes.record(entries))] if entries else []


def _entry(key: str) -> tree.Node:
    return nodes.index(nodes.name("globalMap"), key)
