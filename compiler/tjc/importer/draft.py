"""One Talend component while it is being converted: the converters' whole interface."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from tjc.components import COMPONENTS
from tjc.importer import java
from tjc.importer.adapting import adapted
from tjc.importer.columns import format_of
from tjc.importer.java.notes import LENIENT
from tjc.importer.model import Column, Columns, Component, Link, Table
from tjc.importer.parts import Edge, Part, Todo
from tjc.importer.passwords import masked
from tjc.importer.surroundings import Place
from tjc.importer.values import Surroundings, Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.job import JobConversion

MAIN_CONNECTORS = ("FLOW", "MAIN", "FILTER", "UNIQUE", "RESPONSE")


@dataclass(frozen=True)
class Outlet:
    part: Part
    port: str | None
    columns: Columns


class Draft:
    """A converter reads settings from it, and adds our components, each fed by the last.

    Any ticked option that the converter neither reads nor `ignores` becomes a to-do.
    """

    def __init__(self, job: JobConversion, component: Component) -> None:
        self.job, self.component, self.settings = job, component, component.settings
        self.name = job.names[component.name]
        links = [
            it for it in job.links if it.target == component.name and it.carries_rows
        ]
        self.inputs = sorted(
            (it for it in links if not it.is_lookup), key=lambda it: it.order
        )
        self.lookups = [it for it in links if it.is_lookup]
        self.outputs = [it for it in job.links if it.source == component.name]
        # The columns that the next part to be added would get.
        self.incoming: Columns = job.columns_of(self.inputs[0]) if self.inputs else ()
        self.around = Place(job, self)
        self.parts: list[Part] = []  # Links arrive at the first.
        self.spare: list[Part] = []
        self.edges: list[Edge] = []
        self.inlets: dict[Link, Part] = {}  # For a link that arrives elsewhere.
        self.outlets: dict[str, Outlet] = {}
        self.catcher: Part | None = None  # It takes the failures of what this iterates.
        self.todos: list[Todo] = []
        self.read: set[str] = set()
        self.main: Part | None = (
            None  # It has the name, the variables and the triggers.
        )

    # Settings

    def text(self, name: str, default: str = "") -> str:
        """As stored: Java, or the key of a choice."""
        self.read.add(name)
        return self.settings.values.get(name, default).strip()

    def flag(self, name: str, default: bool = False) -> bool:
        return self.text(name, str(default).lower()) == "true"

    def table(self, name: str) -> Table:
        return self.settings.tables.get(name, [])

    def value(self, name: str, wanted: str | None = "String") -> Value | None:
        """None if the setting is blank. What cannot be translated is a to-do in its place."""
        if name in self.settings.passwords:
            return self.job.context.password(f"{self.name}_{name}".lower())
        return self.java(text, wanted) if (text := self.text(name)) else None

    def constant(
        self, name: str, default: Any = None, wanted: str | None = None
    ) -> Any:
        """For a setting that shapes what is written, and so must be a literal."""
        if not (text := self.text(name)):
            return default
        found = java.translate(text, self.around, wanted).constant
        if found is None:
            raise Untranslatable(f"a computed {name} in {self.component.kind}")
        return found

    def java(
        self, code: str, wanted: str | None = None, around: Surroundings | None = None
    ) -> Value:
        around, known = around or self.around, dict(self.job.differences)
        try:
            return java.translate(code, around, wanted)
        except Untranslatable:
            self.job.differences = known
        try:
            routines = self.job.project.routines
            return routines.lift(self.job, self.name, code, around, wanted)
        except Untranslatable as error:
            return Value(self.todo(error.cause, code), wanted or "Object", True)

    def schema(self, connector: str = "") -> Columns:
        """As Talend declares it: by a connector or an output's name, or the main one."""
        wanted = (connector,) if connector else MAIN_CONNECTORS
        found = (
            it
            for it in self.component.metadata
            if it.connector in wanted or it.name in wanted
        )
        return next((it.columns for it in found), ())

    def is_linked(self, *connectors: str) -> bool:
        return any(
            it.connector in (connectors or MAIN_CONNECTORS) for it in self.outputs
        )

    # What it becomes

    def add(self, kind: str, /, **options: object) -> Part:
        """Options may be Python values, nodes or Values. None and defaults are left out."""
        return self.append(self.made(kind, **options))

    def add_map(self, block: Iterable[tree.Join | tree.Let | tree.Output]) -> Part:
        return self.append(Part("tMap", self._fresh_name("tMap"), block=tuple(block)))

    def add_columns(self, entries: tree.Record, columns: Columns) -> Part:
        """A tMap with one output, which gives these columns."""
        self.incoming = columns
        return self.add_map([tree.Output(nodes.NOWHERE, None, "", None, entries)])

    def adapt(self, *wanted: str, to: Columns | None = None) -> None:
        """Make the incoming rows fit its own schema; see `adapted` for `wanted`."""
        record, columns = adapted(
            self.incoming, self.schema() if to is None else to, wanted
        )
        self.incoming = columns
        if record:
            self.append(
                Part(
                    "tMap",
                    self.job.fresh(f"{self.name}_columns"),
                    block=(tree.Output(nodes.NOWHERE, None, "", None, record),),
                )
            )

    def append(self, part: Part, port: str | None = None) -> Part:
        """Link it to the last part: by rows, or by a port such as `on_component_ok`."""
        if self.parts:
            self.link(self.parts[-1], port, part)
        self.parts.append(part)
        return part

    def aside(self, kind: str, /, **options: object) -> Part:
        """A part outside the chain, which only `link` or an option's name connects."""
        self.spare.append(self.made(kind, **options))
        return self.spare[-1]

    def link(
        self, source: Part, port: str | None, target: Part, *arguments: object
    ) -> None:
        is_control = (port or "").startswith(("on_", "run_if", "iterate"))
        role = "control" if is_control else "rows"
        self.edges.append(Edge(source, port, target, role, nodes.arguments(*arguments)))

    def gives(
        self,
        columns: Columns,
        connector: str = "FLOW",
        port: str | None = None,
        part: Part | None = None,
    ) -> None:
        """Say what a connector's rows really are: by default, the last part's main ones.

        Unsaid, the main rows are the incoming ones, or else as declared; REJECT and
        DUPLICATE are the main part's ports, as declared.
        """
        self.outlets[connector] = Outlet(part or self.parts[-1], port, columns)

    def lookup(self, link: Link) -> tree.Stop:
        """The port that a lookup link comes from, for a join. Its columns: `job.columns_of`."""
        outlet = self.job.outlet(link)
        port = (
            tree.Port(nodes.NOWHERE, nodes.name(outlet.port), ())
            if outlet.port
            else None
        )
        return tree.Stop(nodes.NOWHERE, nodes.name(outlet.part.name), None, port)

    def todo(self, cause: str, original: str) -> tree.Node:
        self.todos.append(Todo(self.name, cause))
        return nodes.call("todo", cause, masked(original))

    def differs(self, note: str) -> None:
        self.job.differs(note)

    def note_reading(self, column: Column) -> None:
        """How reading it from text differs. A pattern that we cannot read is a to-do."""
        found: list[str] = []
        format_of(column, found.append, reading=True)
        is_strict = any(map(self.settings.is_on, ("CHECK_DATE", "STRICT_DATE_CHECK")))
        for note in found:
            if not (is_strict and note == LENIENT):
                self.differs(note)

    def made(self, kind: str, /, **options: object) -> Part:
        defaults = (
            {it.name: it.default for it in COMPONENTS[kind].options}
            if kind in COMPONENTS
            else {}
        )
        given = {name: nodes.node(it) for name, it in options.items() if it is not None}
        kept = {
            name: it
            for name, it in given.items()
            if not _is_default(it, defaults.get(name))
        }
        return Part(kind, self._fresh_name(kind), kept)

    def _fresh_name(self, kind: str) -> str:
        is_taken = any(it.name == self.name for it in (*self.parts, *self.spare))
        if not is_taken and kind in self.job.kinds_of(self.component):
            return self.name
        return self.job.fresh(f"{self.name}_{kind[1:].lower()}")

    def unread_options(self, ignored: Collection[str]) -> list[str]:
        settings = self.settings
        return [
            name
            for name, field in settings.fields.items()
            if field == "CHECK" and settings.is_on(name)
            if name not in settings.hidden
            and name not in self.read
            and name not in ignored
        ]


def _is_default(node: tree.Node, default: object) -> bool:
    if isinstance(node, tree.Items) and isinstance(default, tuple):
        return len(node.items) == len(default) and all(
            map(_is_default, node.items, default)
        )
    given = Value(node, "").constant
    return (
        given is not None
        and given == default
        and isinstance(given, bool) == isinstance(default, bool)
    )
