"""A lookup as a dictionary: filling it, and finding a row's matches."""

from tjc.emit.code import targets, tuple_of
from tjc.emit.python.expressions import Locals, assignment
from tjc.emit.python.spilling import can_spill, holder
from tjc.emit.quoting import quote
from tjc.ir.expressions import Expr
from tjc.ir.operators import Join, Reload
lazy from tjc.emit.python.flow import PythonFlow, Row


def keeps_bare_values(flow: PythonFlow, join: Join) -> bool:
    """One column needs no tuple, if None can only mean that nothing matched."""
    columns = flow.plan.joined[join]
    return (
        len(columns) == 1
        and not join.keeps_lists
        and not (join.inner and columns[0].type.optional)
    )


def _spills(flow: PythonFlow, join: Join) -> bool:
    """Only rows that are found by key. Reloaded ones outlive the flow that reads them."""
    if join.reload or join.finder or not join.row_keys:
        return False
    held = [column.type for column in flow.plan.joined[join]]
    return can_spill(held + [it.type for it in join.row_keys + join.lookup_keys])


def prepare(flow: PythonFlow, component: str, join: Join) -> None:
    name = join.alias if join.alias == "lookup" else f"{join.alias}_lookup"
    flow.indexes[join] = flow.code.names.fresh(name)
    if join.reload:
        _define_loader(flow, join, join.reload)
    elif _spills(flow, join):
        kind = "LookupLists" if join.keeps_lists else "LookupRows"
        flow.code.line(f"{flow.indexes[join]} = {holder(kind, component)}")
    else:
        _start_index(flow, join)


def _start_index(flow: PythonFlow, join: Join) -> None:
    empty = "{}" if join.row_keys else "[]"
    if finder := join.finder:
        empty = f"{finder.kind}({', '.join(flow.python.keywords(finder.options))})"
    flow.code.line(f"{flow.indexes[join]} = {empty}")


def _define_loader(flow: PythonFlow, join: Join, reload: Reload) -> None:
    """The lookup's own flow, as a function that opens and closes its readers."""
    code, outer = flow.code, flow.plan
    flow.loaders[join] = name = code.names.fresh(f"load_{join.alias}")
    # The values reach the flow by globalMap; as parameters, they are the cache's key.
    outer_flow = code.names.fresh("outer_flow")
    code.line(f"{outer_flow} = flow")
    parameters = "*_values: object" * reload.cached
    code.gap()
    if reload.cached:
        code.line("@cache")
    with code.block(f"def {name}({parameters}) -> Any"):
        _start_index(flow, join)
        flow.plan = outer.reloaded[join]
        flow.write(outer_flow)
        flow.plan, flow.python.in_loop = outer, False
        code.line(f"return {flow.indexes[join]}")
    code.gap()


def _reload(
    flow: PythonFlow, component: str, join: Join, reload: Reload, fields: Locals
) -> None:
    values = []
    for key, value in reload.values:
        values.append(flow.local(component, key.name, value, fields))
        flow.code.line(assignment(key, values[-1]))
    flow.code.working_on(component)
    arguments = ", ".join(values if reload.cached else ())
    flow.code.line(f"{flow.indexes[join]} = {flow.loaders[join]}({arguments})")
    flow.code.at = None


def add_row(flow: PythonFlow, component: str, join: Join, row: Row) -> None:
    code, fields = flow.code, flow.fields(row, join.alias)
    code.comment(join.span.text)
    if join.lookup_filter:
        flow.blame(component, join.alias, join.lookup_filter)
        with code.block(code.test(flow.python.text(join.lookup_filter, fields))):
            _add_keyed(flow, component, join, row)
    else:
        _add_keyed(flow, component, join, row)


def _add_keyed(flow: PythonFlow, component: str, join: Join, row: Row) -> None:
    code, fields = flow.code, flow.fields(row, join.alias)
    kept = [row[column.name] for column in flow.plan.joined[join]]
    value = kept[0] if keeps_bare_values(flow, join) else tuple_of(kept)
    if join.finder:
        entry = (flow.python.text(it, fields) for it in join.finder.entry)
        code.working_on(component)
        code.line(f"{flow.indexes[join]}.add({', '.join(entry)}, {value})")
        return
    if not join.lookup_keys:
        code.line(f"{flow.indexes[join]}.append({value})")
        return
    key = flow.key(component, join.alias, join.lookup_keys, fields)
    if not join.matches_none and any(it.type.optional for it in join.lookup_keys):
        test = f"None not in {key}" if join.lookup_keys[1:] else f"{key} is not None"
        with code.block(code.test(test)):
            _store(flow, component, join, key, value)
    else:
        _store(flow, component, join, key, value)


def _store(flow: PythonFlow, component: str, join: Join, key: str, value: str) -> None:
    code, index = flow.code, flow.indexes[join]
    if join.keeps_lists and _spills(flow, join):
        code.line(f"{index}.add_match({key}, {value})")
    elif join.keeps_lists:
        code.line(f"{index}.setdefault({key}, []).append({value})")
    elif join.match == "first":
        code.line(f"{index}.setdefault({key}, {value})")
    else:
        if join.match == "unique":
            with code.block(f"if {key} in {index}"):
                code.line(
                    f"raise duplicate_key({quote(component)}, {quote(join.alias)}, {key})"
                )
        code.line(f"{index}[{key}] = {value}")


def find(
    flow: PythonFlow, component: str, join: Join, fields: Locals, found: Row
) -> str:
    """Code for a row's list of matches if the join takes all, or else for one or None."""
    code, index = flow.code, flow.indexes[join]
    if join.reload:
        _reload(flow, component, join, join.reload, fields)
    if join.finder:
        flow.blame(component, join.alias, join.finder.sought)
        index = f"{index}.find({flow.python.text(join.finder.sought, fields)})"
    if join.row_keys:
        key = flow.key(component, join.alias, join.row_keys, fields)
        index = f"{index}.get({key}, ())" if join.keeps_lists else f"{index}.get({key})"
    if not join.keeps_lists:
        return index
    matches = code.names.fresh(f"{join.alias}_matches")

    def meeting(condition: Expr, rows: str) -> str:
        flow.blame(component, join.alias, condition)
        test = flow.python.text(condition, {**fields, **flow.fields(found, join.alias)})
        return f"[{tuple_of(found.values())} for {targets(found.values())} in {rows} if ({test})]"

    if join.residual:
        index = meeting(join.residual, index)
    if join.check:
        chosen = "[:1]" if join.match == "first" else "[-1:]"
        index = meeting(join.check, index + chosen)
    code.line(f"{matches} = {index}")
    if join.match == "unique":
        return f"only_match({quote(component)}, {quote(join.alias)}, {matches})"
    if join.match == "all":
        return matches
    return f"({matches}[{0 if join.match == 'first' else -1}] if {matches} else None)"
