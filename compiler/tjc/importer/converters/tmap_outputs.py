"""A tMap's output tables as outputs."""

from collections import defaultdict

from tjc.importer.converters.row_steps import (
    ERROR_COLUMNS,
    OWN_MESSAGES,
    drop_rejects,
    fill_port,
)
from tjc.importer.converters.tmap_scope import MapScope, free_name
from tjc.importer.converters.tmap_tables import MapTable, tables_of
from tjc.importer.java.spelling import spelt
from tjc.importer.model import Column, Columns
from tjc.importer.parts import Part
from tjc.importer.projections import Filled, field, projected, united
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree

_PORTS = ("main", "reject", "iterate", "run_if", "parallelize", "synchronize")
_WORDS = ("where", "otherwise", "unmatched")
_NEVER = "never"


class Outputs:
    """Talend runs only the tables that are linked."""

    def __init__(self, scope: MapScope, has_inner_join: bool) -> None:
        self.scope, self.draft = scope, scope.owner
        self.dies = self.draft.flag("DIE_ON_ERROR", True)
        every = tables_of(self.draft.component, "output")
        self.links = {
            it.name: it.output for it in self.draft.outputs if it.carries_rows
        }
        linked = [it for it in every if it.link_name in self.links]
        if self.links.keys() - {it.link_name for it in linked}:
            raise Untranslatable("a link from a tMap's output that has no table")
        self.for_errors = next((it for it in linked if it.is_for_errors), None)
        self.has_inner_join = has_inner_join
        self.is_reject_active = not any(
            it.entries and not it.filter
            for it in every
            if not it.has("reject", "rejectInnerJoin") and not it.is_for_errors
        )
        linked.sort(key=lambda it: (it.has("reject"), it.has("rejectInnerJoin")))
        # What each link gets its rows from.
        self.feeds: dict[str, list[tuple[MapTable, str]]] = defaultdict(list)
        for table in linked:
            if self.dies or not table.is_for_errors:
                self.feeds[table.link_name] += [
                    (table, it) for it in self._modes(table)
                ]
        self.made: dict[str, list[tuple[str | None, Columns]]] = defaultdict(list)
        self.ports = {*_PORTS, *_WORDS}
        self.position = ""

    def _modes(self, table: MapTable) -> list[str]:
        if not table.has("reject", "rejectInnerJoin"):
            return [_NEVER if table.is_for_errors else ""]
        modes = ["otherwise"] * (table.has("reject") and self.is_reject_active)
        modes += ["unmatched"] * (table.has("rejectInnerJoin") and self.has_inner_join)
        return modes or [_NEVER]

    @property
    def for_misses(self) -> list[MapTable]:
        feeds = (it for each in self.feeds.values() for it in each)
        return [table for table, mode in feeds if mode == "unmatched"]

    def entries(self) -> list[tree.Let | tree.Output]:
        found: list[tree.Let | tree.Output] = []
        if any(it[1:] for it in self.feeds.values()):
            names = {
                it.name
                for link in self.links.values()
                for it in self.draft.schema(link)
            }
            self.position = self.scope.claim(free_name("position", names))
            number = spelt("sequence(a)", f"{self.draft.name}.position")
            found.append(tree.Let(nodes.NOWHERE, nodes.entry(self.position, number)))
        for feeds in self.feeds.values():
            found += [self._output(table, mode) for table, mode in feeds]
        everything = nodes.record([nodes.star()])
        return found or [tree.Output(nodes.NOWHERE, None, "", None, everything)]

    def _filled(self, table: MapTable) -> list[Filled]:
        known: dict[str, Value] = {}
        self.scope.tables[table.name] = self.scope.tables[f"{table.name}_tmp"] = known
        expressions, filled = table.expressions, []
        for column in self._schema(table):
            known[column.name] = self.scope.filling(
                column, expressions.get(column.name, "")
            )
            filled.append((column, known[column.name]))
        return filled

    def _schema(self, table: MapTable) -> Columns:
        schema = self.draft.schema
        return schema(table.link_name) or schema(self.links[table.link_name])

    def _output(self, table: MapTable, mode: str) -> tree.Output:
        scope, condition = self.scope, None
        scope.after_miss = mode == "unmatched"
        if mode == _NEVER:
            mode, condition = "", nodes.node(False)
        elif table.filter:
            condition = scope.condition(table.filter)
        filled = self._filled(table)
        if self.feeds[table.link_name][1:]:
            number = Value(nodes.name(self.position), "long")
            filled.append((Column(self.position, "long", False), number))
        record, columns = projected(filled, scope.rows)
        is_sole = sum(map(len, self.feeds.values())) == 1
        name = None if is_sole else self._port(table.name)
        self.made[table.link_name].append((name, columns))
        mode = mode or ("where" if condition else "")
        label = nodes.name(name) if name else None
        return tree.Output(nodes.NOWHERE, label, mode, condition, record)

    def _port(self, wish: str) -> str:
        is_trigger = wish.startswith(("on_component_", "on_subjob_"))
        self.ports.add(name := free_name("rows_" * is_trigger + wish, self.ports))
        return name

    def connect(self, part: Part) -> None:
        draft = self.draft
        for link, made in self.made.items():
            if made[1:]:
                self._unite(part, link, made)
            else:
                draft.gives(made[0][1], self.links[link], made[0][0], part)
        if not self.dies:
            draft.differs(
                "A row on which Java threw a NullPointerException was rejected or dropped; it now goes on, with None."
            )
            if self.for_errors:
                self._connect_errors(part, self.for_errors)
            else:
                drop_rejects(draft, part)

    def _unite(
        self, part: Part, link: str, made: list[tuple[str | None, Columns]]
    ) -> None:
        """Rows are put back in the order in which Talend gave them."""
        draft, position = self.draft, [nodes.member("row", self.position)]
        union = draft.aside("tUnite", gather=False)
        for port, _ in made:
            draft.link(part, port, union)
        ordered = draft.aside("tSortRow", by=position)
        last = draft.aside("tFilterColumns", drop=position)
        draft.link(union, None, ordered)
        draft.link(ordered, None, last)
        columns = united([columns[:-1] for _, columns in made])
        draft.gives(columns, self.links[link], None, last)

    def _connect_errors(self, part: Part, table: MapTable) -> None:
        """Only the incoming row is known there."""
        self.draft.differs(OWN_MESSAGES)
        self.scope.tables = {
            name: {} for name in (*self.scope.tables, *self.scope.lookups)
        }
        self.scope.lookups = {}
        message = field(ERROR_COLUMNS[1])
        filled = [
            (it, message if it.name in ("errorMessage", "errorStackTrace") else value)
            for it, value in self._filled(table)
        ]
        incoming = (*self.draft.incoming, *ERROR_COLUMNS)
        fill_port(
            self.draft, self.links[table.name], (part, "reject"), incoming, filled
        )
