"""Blocks that only assign or only print, which components can say without Python."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tree_sitter import Node

from tjc.importer.code.expressions import python_name
from tjc.importer.code.layout import Comments
from tjc.importer.code.library_collections import default_of
from tjc.importer.code.outputs import OutputUse
from tjc.importer.code.places import is_components_key, output_names
from tjc.importer.code.syntax import (
    arguments_of,
    called,
    compact,
    declarators,
    is_plain_assignment,
    statements_of,
    target_of,
)
from tjc.importer.columns import by_name, has_our_type, our_type, type_of
from tjc.importer.java import operators, texts
from tjc.importer.java.conversions import assigned, literal
from tjc.importer.java.parsing import child, parts, source
from tjc.importer.java.spelling import is_repeatable
from tjc.importer.java.translator import Translator
from tjc.importer.model import Column
from tjc.importer.surroundings import Place, row_value
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.draft import Draft

_MOST_MESSAGES = 3  # More read better as Python's lines.
_MOST_COLUMNS_TO_AN_IF = 2  # Each repeats the condition.


class NeedsPython(Untranslatable):
    def __init__(self) -> None:
        super().__init__("code that does more than assign or print")


def _require(holds: object) -> None:
    if not holds:
        raise NeedsPython


class _WithLets(Translator):
    def __init__(self, around: Place) -> None:
        super().__init__(around)
        self.lets: dict[str, Value] = {}

    def variable(self, name: str) -> Value | None:
        return self.lets.get(name) or super().variable(name)

    def on_field_access(self, node: Node) -> Value:
        assert isinstance(self.around, Place) and self.around.draft
        _require(source(child(node, "object")) not in output_names(self.around.draft))
        return super().on_field_access(node)


class Declarative:
    """Reads the statements, or raises Untranslatable; `add` then makes the components."""

    def __init__(
        self, draft: Draft, statements: Sequence[Node], copied: Collection[str] = ()
    ) -> None:
        self.draft, self.t = draft, _WithLets(Place(draft.job, draft))
        self.use, self.declared = OutputUse(output_names(draft)), by_name(
            draft.schema()
        )
        self.kind = ""
        self.values: dict[str, Value] = {}
        self.messages: list[Value] = []
        self.lets: list[tree.Let] = []
        self.columns = {it: row_value("row", draft.incoming, it) for it in copied}
        for statement in statements:
            self._read(statement)
        computed = [k for k, it in self.columns.items() if not self._copied(it)]
        _require(
            not (computed or self.lets)
            or (draft.inputs and draft.is_linked() and not self.kind)
        )
        # A tMap computes its columns in their order.
        acting = [it for it in computed if not is_repeatable(self.columns[it].node)]
        _require(acting == [it for it in self.declared if it in acting])

    def _read(self, statement: Node) -> None:
        if statement.type == "local_variable_declaration":
            for name, kind, first in declarators(statement):
                self._let(name, kind, first)
        elif self.use.written(statement):
            for name, value in self._assigned(statement).items():
                _require(
                    name not in self.columns or is_repeatable(self.columns[name].node)
                )
                self.columns[name] = value
        else:
            _require(statement.type == "expression_statement")
            self._act(parts(statement)[0])

    def _value(self, node: Node, kind: str) -> Value:
        value = assigned(self.t, self.t.value(node), kind)
        _require(not value.secret and value.type != "void")
        return value

    def _let(self, name: str, kind: str, first: Node | None) -> None:
        job = self.draft.job
        _require(name not in job.shared.names_of(self.draft.component.name))
        if not first or not has_our_type(kind):
            raise NeedsPython
        value = self._value(first, kind)
        _require(is_repeatable(value.node) and name not in self.t.lets)
        if value.constant is None and not isinstance(
            value.node, tree.Attribute | tree.Constant
        ):
            ours = nodes.name(
                python_name(
                    name,
                    {
                        "row",
                        "context",
                        *job.names.values(),
                        *job.project.routines.modules.values(),
                    },
                )
            )
            self.lets.append(
                tree.Let(nodes.NOWHERE, nodes.entry(ours.text, value.node))
            )
            value = replace(value, node=ours)
        self.t.lets[name] = value

    def _assigned(self, statement: Node) -> dict[str, Value]:
        """The output columns that it sets, whichever way it goes."""
        if statement.type == "if_statement":
            test = self.t.condition(child(statement, "condition"))
            with self.t.assuming(test):
                then = self._branch(child(statement, "consequence"))
            with self.t.assuming(test, False):
                otherwise = self._branch(statement.child_by_field_name("alternative"))
            names = list({**then, **otherwise})
            _require(
                0 < len(names) <= _MOST_COLUMNS_TO_AN_IF and is_repeatable(test.node)
            )
            then, otherwise = self.columns | then, self.columns | otherwise
            _require(all(it in then and it in otherwise for it in names))
            return {
                it: operators.choice(self.t, test, then[it], otherwise[it])
                for it in names
            }
        _require(statement.type == "expression_statement")
        node = parts(statement)[0]
        name = self.use.column(target_of(node))
        _require(is_plain_assignment(node) and name in self.declared)
        return {name: self._value(child(node, "right"), self.declared[name].type)}

    def _branch(self, body: Node | None) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for statement in statements_of(body):
            more = self._assigned(statement)
            _require(found.keys().isdisjoint(more))
            found |= more
        return found

    def _act(self, node: Node) -> None:
        job, name = self.draft.job, called(node)
        if name == "System.out.println":
            given = [texts.text_of(self.t.value(it)) for it in arguments_of(node)]
            self.messages += given or [literal("", "String")]
            _require(len(self.messages) <= _MOST_MESSAGES)
            self._becomes("tMsgBox")
        elif name == "globalMap.put":
            written, given_value = arguments_of(node)
            if not isinstance(key := self.t.value(written).constant, str):
                raise NeedsPython
            _require(not is_components_key(job, key))
            value, column = self._value(given_value, "Object"), job.state.own_key(key)
            if column and value.type != "null":
                _require(
                    has_our_type(value.type)
                    and our_type(value.type) == our_type(column.type)
                )
                value = assigned(self.t, value, value.type)
            self._set("tSetGlobalVar", key, value)
        else:
            target = target_of(node)
            if (
                not target
                or not is_plain_assignment(node)
                or not compact(target).startswith("context.")
            ):
                raise NeedsPython
            variable = job.context.value(compact(target).removeprefix("context."))
            _require(not variable.secret)
            self._set(
                "tSetContext",
                source(child(target, "field")),
                self._value(child(node, "right"), variable.type),
            )

    def _becomes(self, kind: str) -> None:
        _require(self.kind in ("", kind))
        self.kind = kind

    def _set(self, kind: str, key: str, value: Value) -> None:
        self._becomes(kind)
        _require(key not in self.values)
        # A variable stands for its first value, which an assignment may have changed.
        _require(
            all(
                it.constant is not None or self._copied(it)
                for it in self.t.lets.values()
            )
        )
        self.values[key] = value

    def _copied(self, value: Value) -> Column | None:
        match value.node:
            case tree.Attribute(owner=tree.Name(text="row"), name=name):
                return by_name(self.draft.incoming)[name.text]
        return None

    def add(self) -> None:
        draft = self.draft
        if self.values:
            draft.add(self.kind, values=self.values)
        elif self.messages:
            lines = [
                each for it in self.messages for each in (literal("\n", "String"), it)
            ]
            draft.add(self.kind, message=texts.joined(lines[1:]))
        if draft.inputs and draft.is_linked() and self.declared:
            self._add_map()

    def _column(self, declared: Column) -> tuple[tree.Entry, Column]:
        """Its type is written only where its value's is another."""
        name, kind = declared.name, declared.type
        value = self.columns.get(name) or literal(default_of(kind), kind)
        old = self._copied(value)
        is_typed = has_our_type(kind)
        is_alike = not value.is_object if is_typed else bool(old and old.type == kind)
        is_none = value.optional and isinstance(value.node, tree.Constant)
        is_retyped = is_none or not is_alike or value.optional > declared.optional
        column = replace(
            declared,
            optional=declared.optional and (value.optional or not is_typed),
            pattern=old.pattern if old else None,
            scale=old.scale if old and not is_retyped else None,
        )
        return (
            nodes.entry(name, value.node, type_of(column) if is_retyped else None),
            column,
        )

    def _is_copy(self, entry: tree.Entry) -> bool:
        value = self.columns.get(entry.name.text)
        old = self._copied(value) if value and not entry.type else None
        return bool(old and old.name == entry.name.text)

    def _add_map(self) -> None:
        entries, columns = zip(*map(self._column, self.declared.values()))
        incoming = [it.name for it in self.draft.incoming]
        changes = [it for it in entries if not self._is_copy(it)]
        is_extended = list(self.declared)[: len(incoming)] == incoming
        self.draft.incoming = columns
        if is_extended and not changes:
            return
        if is_extended and len(entries) - len(changes) > 1:
            entries = (nodes.star(), *changes)
        output = tree.Output(nodes.NOWHERE, None, "", None, nodes.record(entries))
        self.draft.add_map([*self.lets, output])


def add_declared(
    draft: Draft, root: Node, statements: Sequence[Node], copied: Collection[str] = ()
) -> bool:
    """Whether they could be said without Python."""
    known = dict(draft.job.differences)
    try:
        found = Declarative(draft, statements, copied)
    except Untranslatable:
        draft.job.differences = known
        return False
    found.add()
    comments = [it.removeprefix("# ") for it in Comments(root).before(root.end_byte)]
    (draft.parts[0].comments if draft.parts else draft.job.remarks).extend(comments)
    return True
