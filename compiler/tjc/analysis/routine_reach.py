"""The statements of routine files that a job needs, from one file to the next."""

import ast
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from tjc.analysis.todos import TODO_FUNCTION, todo_calls

# Calls that do nothing but make a value, which can go if nothing uses it.
_CONSTRUCTORS = {
    *("compile", "maketrans", "getLogger", "namedtuple", "dataclass", "TypeVar"),
    *("Decimal", "date", "datetime", "timedelta", "Counter", "defaultdict"),
    *("dict", "frozenset", "list", "range", "set", "tuple", "count", "Lock"),
    *("cache", "lru_cache", TODO_FUNCTION),
}
# To extend one of these registers nothing anywhere.
_PLAIN_BASES = {"dict", "list", "set", "Exception", "ValueError", "OSError"}


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    offers: set[str]  # The names that it defines, if it does nothing else.
    mentions: set[str]
    parts: set[tuple[str, str]]  # Each `name.part` in it.
    todos: list[ast.Call]

    @property
    def defines(self) -> set[str]:
        return _bound_in(self.node)


class Outline:
    def __init__(self, text: str) -> None:
        self.module = ast.parse(text)
        body = [it for it in self.module.body if not _is_about_the_file(it)]
        self.statements = list(map(_described, body))
        self.modules = {
            it.names[0].name
            for it in body
            if isinstance(it, ast.Import) and is_bare(it)
        }
        self.names = {name for it in body for name in _bound_in(it)}

    def reached(self, used: Collection[str]) -> list[Statement]:
        """All but the definitions and imports that nothing needs."""
        kept = {
            it: None
            for it in self.statements
            if not it.offers or not it.offers.isdisjoint(used)
        }
        pending = list(kept)
        for statement in pending:
            for other in self.statements:
                if other not in kept and other.offers & statement.mentions:
                    kept[other] = None
                    pending.append(other)
        return pending


outline = lru_cache(maxsize=256)(Outline)  # Jobs share their files.


def is_bare(statement: ast.Import) -> bool:
    """Whether it is `import name`, which may name another file of routines."""
    return not statement.names[1:] and not statement.names[0].asname


def reach(
    uses: Iterable[tuple[str, str]], text_of: Callable[[str], str | None]
) -> dict[str, set[str]]:
    """The names used of each file. `text_of` gives None for any other module."""
    used: dict[str, set[str]] = {}
    fresh = list(uses)
    while fresh:
        for module, name in fresh:
            used.setdefault(module, set()).add(name)
        changed, fresh = dict.fromkeys(module for module, _ in fresh), []
        for module in changed:
            file = outline(text_of(module) or "")
            fresh += sorted(
                (owner, part)
                for statement in file.reached(used[module])
                for owner, part in statement.parts
                if owner in file.modules and part not in used.get(owner, ())
                if text_of(owner) is not None
            )
    return used


def _described(statement: ast.stmt) -> Statement:
    names, parts = set(), set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            parts.add((node.value.id, node.attr))
        for part in ("annotation", "returns"):  # It may be in quotes.
            if annotation := getattr(node, part, None):
                names.update(re.findall(r"\w+", ast.unparse(annotation)))
    todos = todo_calls(statement) if TODO_FUNCTION in names else []
    return Statement(statement, _offered(statement), names, parts, todos)


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_in(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return set(map(bound_by, aliases))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(
            target=ast.Name(id=name)
        ):
            return {name}
    return set()


def _offered(statement: ast.stmt) -> set[str]:
    calls: Iterable[ast.expr] = getattr(statement, "decorator_list", ())
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        calls = (it for it in ast.walk(statement) if isinstance(it, ast.Call))
    bases = set(map(ast.unparse, getattr(statement, "bases", ())))
    is_plain = bases <= _PLAIN_BASES and all(map(_only_constructs, calls))
    return _bound_in(statement) if is_plain else set()


def _only_constructs(call: ast.expr) -> bool:
    function = call.func if isinstance(call, ast.Call) else call
    return ast.unparse(function).rpartition(".")[2] in _CONSTRUCTORS


def _is_about_the_file(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
            return True
        case ast.If(
            test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]), orelse=[]
        ):
            return True
    return False
