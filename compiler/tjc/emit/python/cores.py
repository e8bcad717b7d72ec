"""The line that lets a loop run on several cores."""

from tjc.emit.quoting import quote
from tjc.ir.operators import (
    DUPLICATES,
    MAIN,
    REJECT,
    Aggregate,
    Distinct,
    Operator,
    Port,
    Sink,
    Sort,
)
from tjc.planning.cores import (
    SKIPPED_ROWS,
    fed_by,
    filled_lookups,
    gains_by_parsing_ahead,
    sequence_name,
    split_obstacle,
)
from tjc.planning.lines import Links
lazy from tjc.emit.python.flow import PythonFlow


def _merged(flow: PythonFlow, operator: Operator) -> str | None:
    """The support object that joins the forks' parts of what the operator holds."""
    handle = flow.handles.get(operator, "")
    if isinstance(operator, Aggregate):
        functions = (quote(it.function) for it in operator.measures)
        return f"MergedGroups({', '.join([handle, *functions])})"
    if isinstance(operator, Distinct):
        sinks = Links.of(flow.plan).unique_into(operator)
        arguments = [handle, *(flow.handles[it] for it in sinks)]
        for name, port in ("counting_firsts", MAIN), ("counting_repeats", DUPLICATES):
            counted = Port(operator.id, port, ())
            if keys := [quote(key) for key, it in flow.plan.counters if it == counted]:
                arguments.append(f"{name}=[{', '.join(keys)}]")
        return f"MergedKeys({', '.join(arguments)})"
    return f"MergedRuns({handle})" if isinstance(operator, Sort) else None


def offer_split(flow: PythonFlow, loop: Operator) -> None:
    plan = flow.plan
    if plan.engine != "python":
        return
    if split_obstacle(loop, plan):
        if gains_by_parsing_ahead(loop, plan):
            flow.code.comment("For a large file, forks prepare the next loop's rows.")
            flow.code.line(f"parse_on_other_cores({flow.handles[loop]})")
        return
    inside = fed_by(loop, plan)
    sinks = [it for it in inside if isinstance(it, Sink)]
    skipped = [it for it in sinks if it.writer == SKIPPED_ROWS]
    distincts = [it for it in inside if isinstance(it, Distinct)]
    sifted = [sink for it in distincts for sink in Links.of(plan).unique_into(it)]
    writers = [it for it in sinks if it not in (*skipped, *sifted)]
    ids = {it.id for it in (loop, *inside)}
    values = (value for it in inside if it not in sinks for value in it.expressions)
    names = {sequence_name(part) for value in values for part in value.walk()}
    named = ", ".join(map(quote, sorted(filter(None, names))))
    lists = {
        "skipped": [flow.handles[it] for it in skipped],
        "merged": [part for it in inside if (part := _merged(flow, it))]
        + [
            f"MergedLookup({flow.indexes[it]}, {quote(it.match)})"
            for it in filled_lookups(loop, plan)
        ],
        "sequences": [f"GuessedSequences(run, {named})"] if named else [],
        "counters": [quote(key) for key, it in plan.counters if it.operator in ids],
    }
    arguments = [flow.handles[it] for it in (loop, *writers)]
    arguments += [f"{name}=[{', '.join(it)}]" for name, it in lists.items() if it]
    arguments += ["numbered=True"] * plan.is_live(Port(loop.id, REJECT, ()))
    flow.code.comment("For a large file, forks of this process share the next loop.")
    flow.code.line(f"split_across_cores({', '.join(arguments)})")
