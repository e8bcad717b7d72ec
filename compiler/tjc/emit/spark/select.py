"""The Select operator on Spark."""

from tjc.emit.quoting import quote
from tjc.emit.spark.expressions import aliased, all_of, column, dtype, negation
from tjc.emit.spark.frames import GrowingFrame
from tjc.ir.expressions import LET
from tjc.ir.operators import Join, Let, Output, Select, Unnest
from tjc.planning.spark import needs_checks
lazy from tjc.emit.spark.flow import SparkFlow

JOINED = "F.col(JOINED)"


class SparkSelect:
    """One frame keeps every row, and gains all that may fail. The outputs then filter it."""

    def __init__(self, flow: SparkFlow, select: Select) -> None:
        self.flow, self.select, self.code, self.plan = (
            flow,
            select,
            flow.code,
            flow.plan,
        )
        self.name = select.component
        self.live = [it for it in select.outputs if flow.plan.is_live(it.port)]
        self.rows = flow.growing(select)
        self.alive = ""  # The test for the rows that no inner join has dropped.
        # For each output, a test and the columns.
        self.chosen: dict[Output, tuple[str, list[str]]] = {}

    def write(self) -> None:
        if not self.select.is_continuation:
            self.flow.describe(self.name)
        if self.select.reject and self.select.repeats:
            self.rows.update(f"{self.rows.frame}.withColumn(INPUT_ORDER, F.col(ORDER))")
        for step in self.select.steps:
            if isinstance(step, Join):
                self.join(step)
            elif isinstance(step, Unnest):
                self.unnest(step)
            elif step in self.plan.lets:
                self.let(step, self.alive)
        self.choose()
        self.rows.flush()
        self.give()

    def let(self, let: Let, when: str) -> None:
        self.code.quote(let.span)
        self.rows.columns[LET, let.name] = self.rows.stored(let.value, let.name, when)
        self.rows.flush()

    def unnest(self, step: Unnest) -> None:
        rows = self.rows
        fields = ", ".join(
            f"c{at} {dtype(it.type)}" for at, it in enumerate(step.schema)
        )
        code = rows.expressions().listed(
            step.items, step.alias, self.alive, f"array<struct<{fields}>>"
        )
        items = rows.add(rows.new_name(step.alias), code, True)
        rows.flush()
        names = [rows.new_name(step.alias, it.name) for it in step.schema]
        rows.columns |= {
            (step.alias, it.name): name for it, name in zip(step.schema, names)
        }
        rows.update(f"unnested({rows.frame}, {column(items)}, {names!r})")
        self.alive = JOINED

    def join(self, join: Join) -> None:
        self.code.comment(join.span.text)
        lookup, rows = self.lookup(join), self.rows
        keys = [rows.inline(key, join.alias, self.alive) for key in join.row_keys]
        rows.flush()
        arguments = [rows.frame, f"[{', '.join(keys)}]", *["inner=True"] * join.inner]
        if join.residual:
            arguments.append(f"where={rows.inline(join.residual, join.alias)}")
        if _chooses_late(join):
            arguments.append(f"choose={quote(join.match)}")
        rows.update(f"{lookup}.join({', '.join(arguments)})")
        self.alive = JOINED if join.inner else self.alive

    def lookup(self, join: Join) -> str:
        """An error in the lookup itself is no error of the row that is joined."""
        alias, flow = join.alias, self.flow
        found = GrowingFrame(flow, self.name, join.lookup, alias)
        found.own_frame = self.code.names.fresh(f"{alias}_rows")
        test = found.inline(join.lookup_filter, alias) if join.lookup_filter else ""
        if any(map(needs_checks, join.lookup_keys)):
            found.flush()
        keys = [found.inline(key, alias, test) for key in join.lookup_keys]
        frame = found.finished() + (f".filter({test})" if test else "")
        names = {
            it.name: self.rows.new_name(alias, it.name) for it in self.plan.joined[join]
        }
        self.rows.columns |= {(alias, it): name for it, name in names.items()}
        arguments = [
            quote(self.name),
            quote(alias),
            frame,
            f"[{', '.join(keys)}]",
            repr(names),
        ]
        match = "all" if _chooses_late(join) else join.match
        arguments += [f"match={quote(match)}"] * (match != "unique")
        arguments += ["matches_none=True"] * join.matches_none
        name = self.code.names.fresh(f"{alias}_lookup")
        self.code.line(f"{name} = SparkLookup(flow, {', '.join(arguments)})")
        return name

    def choose(self) -> None:
        """In the Python engine's order, so that a row's first error is the same."""
        tests = []
        for output in self.plan.tested(self.select):
            tests.append(self.test(output, self.alive))
            if output in self.live:
                self.compute(output, all_of(self.alive, tests[-1]))
        untaken = all_of(self.alive, *(negation(it or "F.lit(True)") for it in tests))
        for output in (it for it in self.live if it.mode == "otherwise"):
            self.compute(output, all_of(untaken, self.test(output, untaken)))
        missed, known = negation(self.alive or "F.lit(True)"), dict(self.rows.columns)
        for output in (it for it in self.live if it.mode == "unmatched"):
            self.rows.flush()
            for let in output.lets:
                self.let(let, missed)
            self.compute(output, all_of(missed, self.test(output, missed)))
            self.rows.columns = dict(known)

    def test(self, output: Output, when: str) -> str:
        if not output.condition:
            return ""
        code = self.rows.inline(output.condition, output.label, when, "is")
        if needs_checks(output.condition):
            self.rows.flush()
        return code

    def compute(self, output: Output, when: str) -> None:
        carried, made = self.plan.carried[output.port], []
        for each, value in self.plan.computed(output):
            code = self.rows.inline(value, each.name, when, output.label)
            made += [aliased(code, each.name)] * (each in carried)
        self.chosen[output] = when, made

    def give(self) -> None:
        flow, rows, reject = self.flow, self.rows, self.select.reject
        if reject:
            if not rows.own_checks:  # Nothing can fail, so there are no rejects.
                rows.update(f"{rows.checks()}.add({rows.frame}, {{}})")
            elif self.select.repeats:
                rows.update(f"{rows.checks()}.for_whole_input({rows.frame})")
            rows.update(f"flow.shared({rows.frame})")
            rejects = flow.projected(f"{rows.checks()}.rejects({rows.frame})", reject)
            flow.give(reject, f"{self.name}_rejects", rejects)
            if self.live:
                rows.update(f"{rows.checks()}.passed({rows.frame})")
        elif not self.live:
            self.code.line(f"flow.drain({rows.finished()})")
        elif rows.finished() and self.live[1:]:
            rows.update(f"flow.shared({rows.frame})")
        for output, (test, made) in self.chosen.items():
            self.code.quote(output.span)
            frame = rows.frame + (f".filter({test})" if test else "")
            wish = f"{self.name}_{output.label}"
            flow.give(
                output.port, wish, f"{frame}.select({', '.join(['ORDER', *made])})"
            )


def _chooses_late(join: Join) -> bool:
    """Whether the choice among a key's rows is left until a row is joined."""
    return join.match != "all" and bool(join.residual or not join.row_keys)
