"""The code of one component, as Python."""

import re
from collections.abc import Collection, Sequence

from tree_sitter import Node

from tjc.analysis.python_code import JOB_NAMES
from tjc.importer.code.expressions import Expressions
from tjc.importer.code.layout import Lines, formatted, has_code, trimmed
from tjc.importer.code.library_collections import default_of
from tjc.importer.code.outputs import OutputUse
from tjc.importer.code.places import GLOBAL_MAP, CodePlace, is_components_key
from tjc.importer.code.sharing import CODE_SETTINGS, flow_from, java_in
from tjc.importer.code.statements import Statements
from tjc.importer.code.syntax import (
    arguments_of,
    assigned_in,
    called,
    compact,
    descendants,
)
from tjc.importer.java.parsing import parse, source
from tjc.importer.java.spelling import python_text, spelt
from tjc.importer.java.support import python_imports, uses_support
from tjc.importer.model import Column, Component
from tjc.importer.parts import Todo
from tjc.importer.shape import main_input
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes
lazy from tjc.importer.draft import Draft
lazy from tjc.importer.job import JobConversion

_ROW_BY_ROW = ("tMap", "tFilterRow", "tJavaRow", "tSetGlobalVar")
_START_ORDER = (
    "In a flow, code starts from the source onwards; Talend started from the end."
)


def _reads_late(job: JobConversion, component: Component) -> bool:
    """Whether it reads nothing before the rows move."""
    is_generator = component.kind in CODE_SETTINGS and not main_input(
        job.links, component.name
    )
    return is_generator or component.kind in _ROW_BY_ROW


class _InJob(Expressions):
    is_in_job = True

    def on_method_invocation(self, node: Node) -> Value:
        assert isinstance(self.around, CodePlace) and self.around.draft
        rows = ["input_row", *(it.name for it in self.around.draft.inputs[:1])]
        if self.around.sees_row and called(node) in (f"{it}.toString" for it in rows):
            self.differs("A row's toString() gives its columns, without Java's class.")
            return Value(spelt("java.row_text(row)"), "String")
        return super().on_method_invocation(node)

    def invoke(
        self, owner: Value | str, name: str, given: Sequence[Value] | None
    ) -> Value:
        """A component's variable has another key here, if the component was renamed."""
        assert isinstance(self.around, CodePlace)
        if owner is GLOBAL_MAP and given and isinstance(key := given[0].constant, str):
            job = self.around.job
            job.state.own_key(key)
            if is_components_key(job, key):
                if name != "containsKey":
                    raise Untranslatable(f"globalMap.{name} of a component's variable")
                held = self.around.global_value(key, None)
                return Value(nodes.compare(held, "is not", None), "boolean")
        return super().invoke(owner, name, given)


class Block:
    def __init__(self, draft: Draft, root: Node) -> None:
        self.draft, self.root, self.place = draft, root, CodePlace(draft)
        job, name = draft.job, draft.component.name
        taken = {
            *JOB_NAMES,
            "row",
            "out",
            *job.names.values(),
            *job.project.routines.modules.values(),
        }
        self.t = _InJob(self.place, taken, draft.text("IMPORT"))
        self.statements = Statements(self.t, root)
        self.statements.homes = {
            it: found.node
            for it in job.shared.names_of(name)
            if (found := self.place.name(it))
        }
        self.use = OutputUse(self.place.outputs)

    def held(self, names: Collection[str]) -> Lines:
        """Keep these output columns in variables, which the lines start."""
        lines = []
        for column in self.place.columns:
            if column.name in names:
                variable = self.t.fresh(f"out_{column.name}", self.root)
                self.place.held[column.name] = nodes.name(variable)
                lines.append(f"{variable} = {unset(column)}")
        return lines

    def read_earlier(self, statements: Sequence[Node], by_rows: bool = False) -> bool:
        """Whether a component before this one reads what they set, as it starts."""
        job, every = self.draft.job, list(descendants(*statements))
        names = [it for it in assigned_in(*statements) if it.startswith("context.")]
        names += [
            compact(arguments_of(it)[0])
            for it in every
            if called(it) == "globalMap.put"
        ]
        names += self.statements.homes.keys() & map(source, every)
        earlier = flow_from(job, self.draft.component.name, backwards=True)[1:]
        return any(
            re.search(rf"(?<!\w){re.escape(name)}(?!\w)", java)
            for component in map(job.components.__getitem__, earlier)
            if by_rows or not _reads_late(job, component)
            for java in java_in(job, component)
            for name in names
        )

    def starting_lines(self, statements: Sequence[Node], end: int) -> Lines:
        """Talend runs them before the components upstream start, and we run them after."""
        if self.read_earlier(statements):
            raise Untranslatable("code in a flow that sets what its reader starts with")
        job, name = self.draft.job, self.draft.component.name
        earlier = map(
            job.components.__getitem__, flow_from(job, name, backwards=True)[1:]
        )
        if statements and any(
            it.kind in CODE_SETTINGS and not _reads_late(job, it) for it in earlier
        ):
            self.draft.differs(_START_ORDER)
        return self.lines(statements, end)

    def lines(self, statements: Sequence[Node], end: int) -> Lines:
        return self.statements.run(statements, end)

    def code(self, *parts: Lines) -> list[nodes.Code | None]:
        """The options for parts that share their variables. The first has the imports."""
        job, texts = self.draft.job, ["\n".join(trimmed(it)) for it in parts]
        whole = "\n".join(texts)
        if imports := python_imports(whole):
            texts[0] = "\n".join([*imports, "", texts[0]]).rstrip()
        if uses_support(whole):
            job.project.routines.use_support(job)
        self.draft.todos += (Todo(self.draft.name, it) for it in self.statements.causes)
        return [nodes.code(formatted(it)) if it else None for it in texts]


def unset(column: Column) -> str:
    return python_text(nodes.node(default_of(column.type)))


def or_pass(lines: Lines) -> Lines:
    return lines if has_code(lines) else [*lines, "pass"]


def is_whole(java: str) -> bool:
    try:
        parse(java)
    except Untranslatable:
        return False
    return True
