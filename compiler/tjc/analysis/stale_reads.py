"""After a tUnite has gathered a loop's rows, what its passes set is the last pass's."""

import re
from collections.abc import Iterator

from tjc.analysis.subjobs import Layout
from tjc.ir.actions import Assign, PythonCode
from tjc.ir.expressions import Global, State
from tjc.ir.jobs import Flow, Job, Step


def refuse_stale_reads(job: Job, layout: Layout) -> None:
    steps = {step.start: step for step in job.steps}
    for node, link in layout.gathering.loops.items() if steps else ():
        repeated = [it for it in layout.start if link.source in layout.loops_around(it)]
        owners = {link.source.name, *(it.name for it in repeated)}
        passes = [steps[it.name] for it in repeated if it.name in steps]
        after = steps[layout.start[node].name]
        if name := next(_stale(after, owners, passes), None):
            layout.report.error(
                node.syntax.kind.span,
                f"what follows `{node.name}` runs once, after the loop, "
                f"so it would see only the last `{name}`",
                f"put that in a column before `{node.name}`; "
                "or name an inner loop in `gather`",
            )


def _stale(after: Step, owners: set[str], passes: list[Step]) -> Iterator[str]:
    actions = [action for step in passes for action in step.actions]
    assigned = {
        (type(variable), variable.name)
        for action in actions
        if isinstance(action, Assign)
        for variable, _ in action.values
    }
    for step in after.walk():
        parts = step.work.operators if isinstance(step.work, Flow) else step.actions
        for value in (
            it for part in parts for root in part.expressions for it in root.walk()
        ):
            if isinstance(value, State) and (
                (type(value), value.name) in assigned
                or (isinstance(value, Global) and _is_variable_of(value.name, owners))
            ):
                yield value.name
        for code in (it for it in step.actions if isinstance(it, PythonCode)):
            keys = re.findall(r"""globalMap(?:\[|\.get\()["']([^"']+)""", code.text)
            yield from (it for it in keys if _is_variable_of(it, owners))
            yield from (it for it in code.components if it in owners)


def _is_variable_of(key: str, owners: set[str]) -> bool:
    """Whether the key is a variable of one of them, as `files_NB_FILE` or `each.id`."""
    return any(
        key.startswith(f"{it}.")
        or (key.startswith(f"{it}_") and key.removeprefix(it).isupper())
        for it in owners
    )
