"""The names that can stand in an expression."""

import ast
from collections.abc import Iterator

from tjc.analysis.calls import AGGREGATES
from tjc.analysis.contexts import ContextChecker
from tjc.analysis.job import JobChecker
from tjc.analysis.python_code import JOB_VALUES
from tjc.analysis.routines import Routines
from tjc.analysis.scope import Scope
from tjc.components.declaration import ERROR_MESSAGE
from tjc.functions import dates
from tjc.ir import types
from tjc.source import Span
from tjc.syntax import tree
from tjc.tools.editor import links, symbols
from tjc.tools.editor.cursor import Cursor
from tjc.tools.editor.symbols import Role, Symbol

# The functions that only one component understands.
_OWN_FUNCTIONS = {"tAggregateRow": AGGREGATES, "tSortRow": ("asc", "desc")}


def names(cursor: Cursor) -> Iterator[Symbol]:
    if not (scope := cursor.scope):
        return
    bound = _bound_in_map(cursor)
    for name, kind in scope.lets.items():
        yield symbols.typed(name, Role.VARIABLE, kind, bound.get(name))
    for name, schema in scope.rows.items():
        listed = "\n".join(it.signature for it in symbols.columns(schema))
        yield Symbol(name, Role.VARIABLE, listed, span=bound.get(name))
    if joblet := cursor.inside(tree.Joblet):
        yield from joblet_options(joblet, Role.VARIABLE)
    yield from links.components(cursor.job)
    for name, routines in scope.around.routines.items():
        yield Symbol(name, Role.DEFINITION, span=Span(routines.file.file, 0, 0))
    for name in scope.around.names:
        if name in JOB_VALUES:
            yield symbols.typed(name, Role.VARIABLE, types.STR)
        elif name in ("context", "globalMap"):
            yield Symbol(name, Role.VARIABLE)
    yield from symbols.plain(Role.KEYWORD, ("True", "False", "None", "not"))
    yield from functions(cursor)


def functions(cursor: Cursor) -> Iterator[Symbol]:
    if cursor.node and cursor.node.declaration:
        for name in _OWN_FUNCTIONS.get(cursor.node.kind, ()):
            yield Symbol(name, Role.FUNCTION, name, f"See {cursor.node.kind}.")
    yield from symbols.plain_functions()


def joblet_options(joblet: tree.Joblet, role: Role) -> list[Symbol]:
    entries = joblet.options.entries
    return [symbols.written(it, role) for it in entries if isinstance(it, tree.Entry)]


def _bound_in_map(cursor: Cursor) -> dict[str, Span]:
    component, bound = cursor.inside(tree.Component), {}
    for entry in (component.block if component else None) or ():
        if isinstance(entry, tree.Join):
            bound[entry.alias.text] = entry.alias.span
        elif isinstance(entry, tree.Let):
            bound[entry.entry.name.text] = entry.entry.name.span
    return bound


def members(cursor: Cursor, owner: tree.Node) -> Iterator[Symbol]:
    """What can follow `owner.`."""
    if not (scope := cursor.scope):
        return
    if isinstance(owner, tree.Name) and owner.text not in scope.lets:
        name, job = owner.text, cursor.job
        if name in scope.rows:
            yield from symbols.columns(scope.rows[name])
        elif name == "context":
            yield from context_variables(scope)
        elif name in scope.around.routines:
            yield from _routines(scope.around.routines[name])
        elif job and (name in job.graph.nodes or name in job.graph.uses):
            yield from component_variables(job, name)
        elif name in JOB_VALUES or (job and name in job.option_names):
            yield from symbols.methods(types.UNKNOWN)
    elif seen := cursor.analysis.observed.expressions.get(owner.span):
        for part in dates.PARTS.get(seen[1].kind, ()):
            yield symbols.typed(part, Role.COLUMN, types.INT)
        yield from symbols.methods(seen[1])


def context_variables(scope: Scope | None) -> list[Symbol]:
    around = scope.around if scope else None
    contexts = around.contexts if isinstance(around, JobChecker) else around
    if not isinstance(contexts, ContextChecker):
        return []
    return symbols.columns(contexts.declared.values(), Role.VARIABLE)


def component_variables(job: JobChecker, name: str) -> Iterator[Symbol]:
    node = job.graph.nodes.get(name)
    declared = node.declaration.variables if node and node.declaration else ()
    place = (node or job.graph.uses[name]).span.part(0, 0)
    for it in (*declared, ERROR_MESSAGE):
        yield symbols.typed(it.name, Role.VARIABLE, it.type, place, it.doc)
    site = job.sites.get(node) if node else None
    for variable, (_, kind) in site.variables.items() if site else ():
        yield symbols.typed(variable, Role.VARIABLE, kind, place)


def global_keys(job: JobChecker) -> Iterator[Symbol]:
    yield from symbols.columns(job.globals.values(), Role.CHOICE)
    yield from symbols.plain(Role.CHOICE, sorted(job.keys_written))


def _routines(routines: Routines) -> Iterator[Symbol]:
    for name, function in (routines.functions or {}).items():
        result = f" -> {ast.unparse(function.returns)}" if function.returns else ""
        yield Symbol(
            name,
            Role.FUNCTION,
            f"{name}({ast.unparse(function.args)}){result}",
            ast.get_docstring(function) or "",
            routines.file.file.span_at(function.lineno, len("def "), len(name)),
        )
