"""Applies a row of the table, or a user's routine, to values."""

from collections.abc import Sequence
from dataclasses import replace

from tjc.importer.columns import has_our_type
from tjc.importer.java import java_types
from tjc.importer.java.conversions import assigned, revealed, typed
from tjc.importer.java.spelling import spelt
from tjc.importer.java.table import Overload, bare, bindings, substituted
from tjc.importer.values import Routine, Untranslatable, Value
from tjc.syntax import nodes, tree
lazy from tjc.importer.java.translator import Translator

_CONTAINERS = ("Array", "List")


def _passed(t: Translator, value: Value, parameter: str) -> Value:
    if parameter in java_types.BOXES or value.type == "null":
        value = assigned(t, value, parameter)
    return value if t.python else revealed(typed(value))


def applied(
    t: Translator, overload: Overload, owner: Value | str, given: Sequence[Value]
) -> Value:
    kind = owner if isinstance(owner, str) else owner.type
    parameters = overload.parameters_for(len(given))
    values = [_passed(t, v, bare(p)) for v, p in zip(given, parameters)]
    if not overload.is_static:
        if isinstance(owner, str):
            raise Untranslatable(f"a method of {owner} called as a static one")
        if owner.is_object and t.table.lineage(kind)[0] in _CONTAINERS:
            raise Untranslatable(f"a {kind} that is held as an object")
        parameters, values = [kind, *parameters], [_passed(t, owner, ""), *values]
    optional = overload.result.endswith("?")
    guards = []
    for at, parameter in enumerate(parameters):
        if values[at].optional and not parameter.endswith("?"):
            optional |= parameter.endswith("~") or not t.python
            if not parameter.endswith("~"):
                t.operand(values[at])
            elif t.python:
                first, again = t.held(values[at].node)
                guards.append(spelt("a is None", first))
                values[at] = replace(values[at], node=again, optional=False)
    if overload.method.differs:
        t.differs(overload.method.differs)
    made = _spelt(t, overload, values)
    if isinstance(made, tree.Node):
        result = substituted(bare(overload.result), bindings(overload, kind, given))
        made = Value(made, result, optional, is_object=result == "Object")
    if overload.method.orders and (
        not overload.is_static or not any(it.optional for it in values)
    ):
        t.orderings[made.node] = values
    if guards:
        node = nodes.choice(nodes.logic("or", guards), None, made)
        return replace(made, node=node, optional=True)
    return made


def _spelt(t: Translator, overload: Overload, values: list[Value]) -> tree.Node | Value:
    spelling = overload.spelling(t.python)
    if callable(spelling):
        return spelling(t, *values)
    assert spelling
    if overload.is_variadic:
        fixed = len(overload.parameters or ()) - overload.is_static
        return t.spell(spelling, *values[:fixed], values[fixed:])
    return t.spell(spelling, *values)


def routine_call(
    t: Translator, overloads: Sequence[Routine], given: Sequence[Value]
) -> Value:
    costs = {it: t.table.cost(it.parameters, given) for it in overloads}
    fitting = {it: cost for it, cost in costs.items() if cost is not None}
    if not fitting:
        raise Untranslatable("a call that fits no overload of a routine")
    routine = min(fitting, key=fitting.__getitem__)
    t.around.uses(routine)
    values = [_passed(t, *pair) for pair in zip(given, routine.parameters)]
    callee: tree.Node = nodes.name(routine.function)
    if routine.module:
        callee = nodes.member(routine.module, routine.function)
    return Value(
        nodes.call(callee, *values),
        routine.result,
        optional=routine.result not in java_types.BOXES
        or any(
            value.optional and not t.python and kind in java_types.BOXES
            for value, kind in zip(values, routine.parameters)
        ),
        is_object=not has_our_type(routine.result),
    )
