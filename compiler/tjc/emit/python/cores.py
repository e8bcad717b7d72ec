"""The line that lets a loop run on several cores."""

from tjc.emit.quoting import quote
from tjc.ir.operators import REJECT, Aggregate, Operator, Port, Sink
from tjc.planning.cores import SKIPPED_ROWS, fed_by, sequence_name, split_obstacle
lazy from tjc.emit.python.flow import PythonFlow


def _merged(flow: PythonFlow, aggregate: Aggregate) -> str:
    functions = (quote(it.function) for it in aggregate.measures)
    return f"MergedGroups({', '.join([flow.handles[aggregate], *functions])})"


def offer_split(flow: PythonFlow, loop: Operator) -> None:
    plan = flow.plan
    if split_obstacle(loop, plan):
        return
    inside = fed_by(loop, plan)
    sinks = [it for it in inside if isinstance(it, Sink)]
    writers = [it for it in sinks if it.writer != SKIPPED_ROWS]
    ids = {it.id for it in (loop, *inside)}
    values = (value for it in inside if it not in sinks for value in it.expressions)
    names = {sequence_name(part) for value in values for part in value.walk()}
    named = ", ".join(map(quote, sorted(filter(None, names))))
    lists = {
        "skipped": [flow.handles[it] for it in sinks if it not in writers],
        "groups": [_merged(flow, it) for it in inside if isinstance(it, Aggregate)],
        "sequences": [f"GuessedSequences(run, {named})"] if named else [],
        "counters": [quote(key) for key, it in plan.counters if it.operator in ids],
    }
    arguments = [flow.handles[it] for it in (loop, *writers)]
    arguments += [f"{name}=[{', '.join(it)}]" for name, it in lists.items() if it]
    arguments += ["numbered=True"] * plan.is_live(Port(loop.id, REJECT, ()))
    flow.code.comment("For a large file, forks of this process share the next loop.")
    flow.code.line(f"split_across_cores({', '.join(arguments)})")
