"""The names that can stand in a `test` block, outside its expressions."""

from collections.abc import Sequence

from tjc.analysis.job import JobChecker
from tjc.analysis.scope import Scope
from tjc.ir.operators import MAIN
from tjc.syntax import tree
from tjc.tools.editor import links, symbols, values
from tjc.tools.editor.cursor import Cursor
from tjc.tools.editor.symbols import Role, Symbol


def candidates(cursor: Cursor) -> list[Symbol] | None:
    """None if the cursor is in no such place."""
    leaf, job = cursor.leaf, cursor.job
    match cursor.path[1:]:
        case [tree.Test()]:
            return list(map(symbols.definition, cursor.analysis.definitions(tree.Job)))
        case [tree.Clause(verb=verb), _] if verb is leaf:
            return symbols.plain(Role.KEYWORD, ("given", "expect", "context", "env"))
        case [tree.TestEnvironment(), _]:
            return symbols.plain(Role.KEYWORD, job.context.environments if job else ())
        case [tree.Entry(name=name), _, tree.TestContext(), _] if name is leaf:
            return values.context_variables(Scope(job) if job else None)
        case [tree.Clause(target=target), _] if leaf in target:
            job, before = _in_child(cursor, target[: target.index(leaf)])
            if not before:
                return list(links.components(job))
            if job and len(before) == 1 and (node := links.named(job, before[0])):
                ports = links.ports(job, node, rows_only=True)
                return [*ports, *values.component_variables(job, node.name)]
            return []
        case [tree.Entry(name=name), _, _, tree.Clause(target=target), _] if (
            name is leaf
        ):
            job, rest = _in_child(cursor, target)
            node = links.named(job, rest[0]) if rest else None
            port = rest[1].text if rest[1:] else MAIN
            return links.columns(job, node, port) if job and node else []
    return None


def _in_child(
    cursor: Cursor, names: Sequence[tree.Name]
) -> tuple[JobChecker | None, Sequence[tree.Name]]:
    """The job that a target is in, and the names after that of any child job."""
    if names and not links.named(cursor.job, names[0]):
        return cursor.analysis.job(names[0].text), names[1:]
    return cursor.job, names
