"""The lines that let a pass of a loop reuse an earlier one's lookup."""

from collections.abc import Iterator
from contextlib import contextmanager

from tjc.emit.code import targets
from tjc.emit.quoting import quote
from tjc.ir.operators import Operator, Scan, Sink
from tjc.planning.kept_lookups import LookupBranch, lookup_branches
lazy from tjc.emit.python.flow import PythonFlow


class KeptLookups:
    def __init__(self, flow: PythonFlow) -> None:
        plan, self.flow = flow.plan, flow
        operators = plan.operators if plan.keeps_lookups else ()
        found = lookup_branches(operators, plan.counters)
        self.branches: dict[Operator, LookupBranch] = {it.scan: it for it in found}
        self.names: dict[Operator, str] = {}

    def before_opening(self, scan: Scan) -> None:
        if branch := self.branches.get(scan):
            flow = self.flow
            self.names[scan] = name = flow.code.names.fresh(f"{scan.component}_kept")
            given = (dict(scan.options)["file"], *branch.variables)
            values = ", ".join(dict.fromkeys(map(flow.python.text, given)))
            key = quote(f"{flow.scope.job.name}.{scan.component}")
            flow.code.line(f"{name} = KeptLookup(flow, {key}, lambda: [{values}])")

    @contextmanager
    def unless_kept(self, loop: Operator) -> Iterator[None]:
        if not (branch := self.branches.get(loop)):
            yield
            return
        flow, code, name = self.flow, self.flow.code, self.names[loop]
        indexes = [flow.indexes[it] for it in branch.joins]
        arguments = [flow.handles[loop], *indexes]
        code.comment("An earlier pass may have built this lookup from the same bytes.")
        with code.block(f"if {name}.is_current()"):
            code.line(f"{targets(indexes)} = {name}.reuse({', '.join(arguments)})")
        ids = {it.id for it in (loop, *branch.inside)}
        counters = flow.plan.counters
        lists = {
            "counters": [quote(key) for key, it in counters if it.operator in ids],
            "writers": [
                flow.handles[it] for it in branch.inside if isinstance(it, Sink)
            ],
        }
        arguments += [f"{key}=[{', '.join(it)}]" for key, it in lists.items() if it]
        with code.block("else"):
            yield
            code.line(f"{name}.keep({', '.join(arguments)})")
