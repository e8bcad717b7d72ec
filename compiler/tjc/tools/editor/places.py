"""The names that can stand at a cursor, by its place in the syntax tree."""

from collections.abc import Iterable, Sequence
from functools import cache

from tjc.analysis.declarations import ANNOTATIONS, TYPES
from tjc.analysis.graph import Node
from tjc.analysis.joblet_ends import JOBLET_ENDS
from tjc.analysis.scope import Scope
from tjc.analysis.triggers import link_options
from tjc.components import COMPONENTS
from tjc.components.declaration import COMMON_OPTIONS, JOB_SETTINGS, Option
from tjc.components.tmap import JOIN_ANNOTATIONS
from tjc.ir.types import Kind, Type
from tjc.source import Span
from tjc.syntax import tree
from tjc.tools.editor import links, symbols, test_blocks, values
from tjc.tools.editor.cursor import Cursor
from tjc.tools.editor.symbols import Role, Symbol


def candidates(cursor: Cursor) -> list[Symbol]:
    """The most fitting come first."""
    is_string = isinstance(cursor.leaf, tree.String)
    found: dict[str, Symbol] = {}
    for symbol in _candidates(cursor):
        if symbol.role is Role.CHOICE or not is_string:
            found.setdefault(symbol.spelling, symbol)
    return list(found.values())


def meaning(cursor: Cursor) -> Symbol | None:
    """What the name or string at the cursor stands for."""
    leaf = cursor.leaf
    if isinstance(leaf, tree.String) and cursor.inside(tree.Import):
        file = cursor.analysis.file
        target = (file.path.parent / leaf.value.replace("\0", "")).resolve()
        found = cursor.analysis.loader.files.get(target)
        start = Span(found, 0, 0) if found else None
        return Symbol(leaf.value, Role.DEFINITION, span=start)
    name = leaf.text if isinstance(leaf, tree.Name) else getattr(leaf, "value", "")
    named = (it for it in candidates(cursor) if it.name == name)
    return _declared_here(cursor) or next(named, None)


def _declared_here(cursor: Cursor) -> Symbol | None:
    leaf = cursor.leaf
    match cursor.path[1]:
        case tree.Definition() as item if item.name is leaf:
            return symbols.definition(item)
        case tree.Stop(component=tree.Component()) as stop:
            node = links.node_at(cursor.job, stop)
            return symbols.component(node) if node else None
        case tree.Entry(name=name, value=value) as entry if name is leaf is not value:
            if entry.type:
                return symbols.written(entry, Role.COLUMN)
            seen = value and cursor.analysis.observed.expressions.get(value.span)
            if seen and not cursor.inside(tree.Test) and _assignable(cursor) is None:
                return symbols.typed(name.text, Role.COLUMN, seen[1], name.span)
    return None


def _candidates(cursor: Cursor) -> Iterable[Symbol]:
    leaf = cursor.leaf
    if (in_test := test_blocks.candidates(cursor)) is not None:
        return in_test
    match cursor.path[1:]:
        case [tree.UseContext(), *_]:
            return _definitions(cursor, tree.ContextGroup)
        case [tree.TypeName(), *_]:
            return symbols.plain(Role.TYPE, TYPES)
        case [tree.Annotation(), tree.Join(), *_]:
            return symbols.plain(Role.KEYWORD, JOIN_ANNOTATIONS)
        case [tree.Annotation(), *_]:
            return [Symbol(k, Role.KEYWORD, usage) for k, usage in ANNOTATIONS.items()]
        case [tree.Component(), *_]:
            return _kinds(cursor)
        case [tree.Stop(component=None, port=port) as stop, outer, *_]:
            starts = isinstance(outer, tree.Chain) and outer.stops[0] is stop
            keywords = symbols.plain(Role.KEYWORD, ("context", "globals") * starts)
            others = [] if port else [*_kinds(cursor), *keywords]
            return [*links.components(cursor.job), *others]
        case [tree.Port(), tree.Stop() as stop, outer, *_]:
            return links.ports(
                cursor.job,
                links.node_at(cursor.job, stop),
                isinstance(outer, tree.Join),
            )
        case [
            tree.Argument() as argument,
            tree.Component() | tree.Job() | tree.Port() as owner,
            *_,
        ]:
            return _in_argument(cursor, argument, owner)
        case [tree.Items(), tree.Argument() as argument, tree.Component() as owner, *_]:
            return _in_argument(cursor, argument, owner)
        case [tree.Attribute(owner=owner), *_] if owner is not leaf:
            option = _option_around(cursor, cursor.path[2])
            if option and option.type == "component or port":
                return links.ports(
                    cursor.job, links.named(cursor.job, owner), rows_only=True
                )
            return values.members(cursor, owner)
        case [tree.Call(), *_]:
            return values.functions(cursor)
        case [tree.Index(owner=owner), *_] if isinstance(leaf, tree.String):
            is_map = isinstance(owner, tree.Name) and owner.text == "globalMap"
            return values.global_keys(cursor.job) if is_map and cursor.job else ()
        case [tree.Entry(name=name, value=value), *_] if name is leaf:
            if (assignable := _assignable(cursor)) is not None:
                return assignable
            if isinstance(cursor.path[2], tree.ContextBlock):
                return symbols.plain(Role.KEYWORD, ["env"])
            option = _option_around(cursor, cursor.path[3])
            declares = isinstance(cursor.path[3], tree.Definition | tree.Globals)
            if value is not leaf or declares or (option and option.type == "schema"):
                return ()
        case [tree.Argument(name=name), *_] if name is leaf:
            return ()
        case [tree.Output(name=name) | tree.Join(alias=name), *_] if name is leaf:
            return ()
        case [tree.Definition() | tree.Stop() | tree.Environment(), *_]:
            return ()
    return values.names(cursor)


def _definitions(cursor: Cursor, kind: type[tree.Definition]) -> list[Symbol]:
    return list(map(symbols.definition, cursor.analysis.definitions(kind)))


@cache
def _built_in_kinds(in_joblet: bool) -> list[Symbol]:
    known = COMPONENTS | JOBLET_ENDS if in_joblet else COMPONENTS
    return list(map(symbols.kind, known.values()))


def _kinds(cursor: Cursor) -> list[Symbol]:
    built_in = _built_in_kinds(cursor.inside(tree.Joblet) is not None)
    return [*_definitions(cursor, tree.Joblet), *built_in]


def _options_of(owner: tree.Node) -> Sequence[Option]:
    if isinstance(owner, tree.Job):
        return JOB_SETTINGS
    if isinstance(owner, tree.Port):
        return link_options(owner.name.text)
    kind = owner.kind.text if isinstance(owner, tree.Component) else ""
    declaration = COMPONENTS.get(kind) or JOBLET_ENDS.get(kind)
    return (*declaration.options, *COMMON_OPTIONS) if declaration else ()


def _option_around(cursor: Cursor, node: tree.Node) -> Option | None:
    """The option that this node gives, if it is an argument of a component."""
    if not isinstance(node, tree.Argument) or not node.name:
        return None
    owner = cursor.path[cursor.path.index(node) + 1]
    return next((it for it in _options_of(owner) if it.name == node.name.text), None)


def _in_argument(
    cursor: Cursor,
    argument: tree.Argument,
    owner: tree.Component | tree.Job | tree.Port,
) -> Iterable[Symbol]:
    is_condition = isinstance(owner, tree.Port) and owner.name.text == "run_if"
    if is_condition or (argument.name and argument.name is not cursor.leaf):
        return _option_values(cursor, _option_around(cursor, argument))
    given = owner.settings if isinstance(owner, tree.Job) else owner.arguments
    taken = {it.name.text for it in given if it.name and it is not argument}
    found = list(map(symbols.option, _options_of(owner)))
    for joblet in cursor.analysis.definitions(tree.Joblet):
        if isinstance(owner, tree.Component) and owner.kind.text == joblet.name.text:
            found += values.joblet_options(joblet, Role.OPTION)
    return [it for it in found if it.name not in taken]


def _option_values(cursor: Cursor, option: Option | None) -> Iterable[Symbol]:
    match option:
        case Option(choices=choices) if choices:
            return [Symbol(it, Role.CHOICE, doc=option.doc) for it in choices]
        case Option(name="default_env") if cursor.job:
            return symbols.plain(Role.CHOICE, cursor.job.context.environments)
        case Option(type="schema"):
            return _definitions(cursor, tree.Schema)
        case Option(type="list of jobs"):
            return _definitions(cursor, tree.Job)
        case Option(type="job"):
            is_text = cursor.node and cursor.node.option("among")
            return values.names(cursor) if is_text else _definitions(cursor, tree.Job)
        case Option(type="component" | "component or port"):
            return links.components(cursor.job)
        case Option(type=str(form)) if form.removeprefix("a ") in COMPONENTS:
            joblet = cursor.inside(tree.Joblet)
            passed = values.joblet_options(joblet, Role.VARIABLE) if joblet else []
            return [*links.components(cursor.job, form.removeprefix("a ")), *passed]
        case Option(type=Type(kind=Kind.BOOL), fixed=fixed):
            constants = symbols.plain(Role.KEYWORD, ("True", "False"))
            return constants if fixed else [*constants, *values.names(cursor)]
    return values.names(cursor)


def _assignable(cursor: Cursor) -> list[Symbol] | None:
    """The variables that the entry at the cursor may set; None if it names its own."""
    match cursor.path[2:], cursor.node:
        case [tree.Record(), tree.Environment(), tree.ContextBlock() as block, *_], _:
            own = (it for it in block.entries if isinstance(it, tree.Entry))
            declared = [symbols.written(it, Role.VARIABLE) for it in own]
            return [*declared, *values.context_variables(cursor.scope)]
        case [tree.Record(), tree.Argument(), tree.Component(), *_], Node(
            kind="tSetContext"
        ):
            return values.context_variables(cursor.scope)
        case [tree.Record(), tree.Argument(name=tree.Name(text="params")), *_], Node(
            kind="tRunJob"
        ) as node:
            child = cursor.analysis.job(getattr(node.option("job"), "text", ""))
            return values.context_variables(Scope(child)) if child else []
    return None
