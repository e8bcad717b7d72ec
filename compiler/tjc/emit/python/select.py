"""The Select operator inside a loop: joins, lets, and the outputs."""

from tjc.emit.code import targets, tuple_of
from tjc.emit.python import lookups
from tjc.emit.python.expressions import Locals
from tjc.ir.expressions import LET, ROW, Field
from tjc.ir.operators import Join, Let, Output, Select, Unnest
lazy from tjc.emit.python.flow import PythonFlow, Row

# From this depth on, a filter drops rows by `continue`, and nests no further.
DEEP = 3


class SelectWriter:
    def __init__(self, flow: PythonFlow, select: Select) -> None:
        self.flow, self.select, self.code, self.plan = (
            flow,
            select,
            flow.code,
            flow.plan,
        )
        self.name = select.component
        self.live = [
            output for output in select.outputs if flow.plan.is_live(output.port)
        ]
        self.unmatched = [output for output in self.live if output.mode == "unmatched"]
        self.repeats = select.repeats
        # Where outputs wait until the whole row has been computed, the local of each.
        self.staged: dict[Output, str] = {}

    def write(self, row: Row, last: bool) -> None:
        if not self.select.is_continuation:
            self.flow.describe(self.name)
        catches = self.plan.is_live(self.select.reject)
        if catches or (
            self.unmatched and sum(join.inner for join in self.select.joins) > 1
        ):
            self.write_staged(row, last, catches)
        else:
            self.steps(0, self.flow.fields(row), last)

    def write_staged(self, row: Row, last: bool, catches: bool) -> None:
        """So a row error cancels every output, and what follows one is written once."""
        code = self.code
        for output in self.live:
            self.staged[output] = code.names.fresh(
                f"{output.label or self.name}_row{'s' * self.repeats}"
            )
            code.line(f"{self.staged[output]} = {'[]' if self.repeats else 'None'}")
        if not catches:
            self.steps(0, self.flow.fields(row), False)
            self.release(row, last)
            return
        with code.block("try"):
            self.steps(0, self.flow.fields(row), False)
        with code.block("except ROW_ERRORS as error"):
            assert self.select.reject
            errors = self.flow.new_row(self.select.reject.schema[-2:], self.name)
            code.line(
                f"{targets(errors.values())} = 'BAD_VALUE', explain(error, run.at)"
            )
            self.flow.give(self.select.reject, row | errors, last)
            if last:
                code.line("continue")
        if last:
            self.release(row, last)
        elif self.live:
            with code.block("else"):
                self.release(row, last)

    def waiting(self, output: Output) -> dict[str, str | None]:
        """Each carried column, with the input's column that it merely copies."""
        return {
            column.name: (
                value.name if isinstance(value, Field) and value.scope == ROW else None
            )
            for column, value in self.plan.computed(output)
            if column in self.plan.carried[output.port]
        }

    def release(self, row: Row, last: bool) -> None:
        code = self.code
        for output, stage in self.staged.items():
            waiting = self.waiting(output)
            own = {
                name: code.names.fresh(name, output.label or self.name)
                for name, copied in waiting.items()
                if not copied
            }
            given = {
                name: row[copied] for name, copied in waiting.items() if copied
            } | own
            header = (
                f"for {targets(own.values())} in {stage}"
                if self.repeats
                else f"if {stage} is not None"
            )
            with code.block(header):
                if own and not self.repeats:
                    code.line(f"{targets(own.values())} = {stage}")
                self.flow.give(
                    output.port,
                    given,
                    self.repeats or (last and output is self.live[-1]),
                )

    def steps(self, at: int, fields: Locals, last: bool) -> None:
        for position, step in enumerate(self.select.steps[at:], at):
            if isinstance(step, Join):
                return self.join(position, step, fields, last)
            if isinstance(step, Unnest):
                return self.unnest(position, step, fields)
            if step in self.plan.lets:
                fields = self.let(step, fields)
        return self.outputs(fields, last)

    def let(self, let: Let, fields: Locals) -> Locals:
        self.code.quote(let.span)
        if not let.name:  # It is there only for what it does.
            self.flow.blame(self.name, "", let.value)
            self.code.line(self.flow.python.text(let.value, fields))
            return fields
        return {
            **fields,
            (LET, let.name): self.flow.local(self.name, let.name, let.value, fields),
        }

    def unnest(self, at: int, step: Unnest, fields: Locals) -> None:
        items = self.flow.local(self.name, step.alias, step.items, fields)
        found = self.flow.new_row(step.schema, step.alias)
        with self.code.block(f"for {targets(found.values())} in {items}"):
            inner = {**fields, **self.flow.fields(found, step.alias)}
            self.steps(at + 1, inner, not self.staged)
        self.code.line(f"flow.keep_up({items})")

    def join(self, at: int, join: Join, fields: Locals, last: bool) -> None:
        code, flow = self.code, self.flow
        code.comment(join.span.text)
        columns = self.plan.joined[join]
        found = {
            name: code.names.fresh(f"{join.alias}_{wish}")
            for name, wish in self.plan.local_wishes(join.lookup, columns).items()
        }
        lookup = lookups.find(flow, self.name, join, fields, found)
        joined = {**fields, **flow.fields(found, join.alias)}
        names, nothing = targets(found.values()), tuple_of(["None"] * len(found))
        is_bare = lookups.keeps_bare_values(flow, join)
        if join.match == "all":
            if join.inner and self.unmatched:
                with code.block(f"if not {lookup}"):
                    self.miss(at, fields, False)
            with code.block(
                f"for {names} in {lookup}" + ("" if join.inner else f" or [{nothing}]")
            ):
                self.steps(at + 1, joined, not self.staged)
            code.line(f"flow.keep_up({lookup})")
        elif join.inner:
            match = found[columns[0].name] if is_bare else code.names.fresh(join.alias)
            code.line(f"{match} = {lookup}")
            self.inner_join(
                at, match, "" if is_bare or not found else names, fields, joined, last
            )
        else:
            if is_bare:
                code.line(f"{found[columns[0].name]} = {lookup}")
            else:
                code.line(f"{names} = {lookup} or {nothing}")
            self.steps(at + 1, joined, last)

    def inner_join(
        self,
        at: int,
        match: str,
        names: str,
        fields: Locals,
        joined: Locals,
        last: bool,
    ) -> None:
        def matched() -> None:
            if names:
                code.line(f"{names} = {match}")
            self.steps(at + 1, joined, last)

        code = self.code
        if last or self.unmatched:
            with code.block(f"if {match} is None"):
                self.miss(at, fields, last)
                if last:
                    code.line("continue")
        if last:
            matched()
        else:
            with code.block("else" if self.unmatched else f"if {match} is not None"):
                matched()

    def miss(self, at: int, fields: Locals, last: bool) -> None:
        for output in self.unmatched:
            self.code.quote(output.span)
            known = dict(fields)
            values = [
                *(let.value for let in output.lets),
                *filter(None, [output.condition]),
                *(value for _, value in self.plan.computed(output)),
            ]
            for field in (field for value in values for field in value.fields):
                if field.scope != LET and field.key not in known:
                    known[field.key] = self.code.names.fresh(
                        f"no_{field.scope}_{field.name}"
                    )
                    self.code.line(f"{known[field.key]} = None")
            seen: Locals = known
            for let in output.lets:
                seen = self.let(let, seen)
            self.give_reject(output, seen, last and output is self.unmatched[-1])

    def outputs(self, fields: Locals, last: bool) -> None:
        code, python = self.code, self.flow.python
        tested = self.plan.tested(self.select)
        rest = [output for output in self.live if output.mode == "otherwise"]
        taken = (
            code.names.fresh("taken", self.name) if rest and len(tested) != 1 else ""
        )
        if taken:
            code.line(f"{taken} = False")
        for output in tested:
            is_final = output is tested[-1] and not taken
            self.code.quote(output.span)
            if not output.condition:
                if taken:
                    code.line(f"{taken} = True")
                self.give(output, fields, last and is_final)
                continue
            self.flow.blame(self.name, output.label, output.condition)
            if last and is_final and not rest and code.depth > DEEP:
                with code.block(f"if {python.opposite(output.condition, fields)}"):
                    code.line("continue")
                self.give(output, fields, True)
                continue
            with code.block(code.test(python.text(output.condition, fields))):
                if taken:
                    code.line(f"{taken} = True")
                self.give(output, fields, last and is_final)
        if taken or (rest and tested[0].condition):
            with code.block(f"if not {taken}" if taken else "else"):
                for output in rest:
                    self.code.quote(output.span)
                    self.give_reject(output, fields, last and output is rest[-1])

    def give_reject(self, output: Output, fields: Locals, last: bool) -> None:
        if not output.condition:
            self.give(output, fields, last)
            return
        self.flow.blame(self.name, output.label, output.condition)
        test = self.flow.python.text(output.condition, fields)
        with self.code.block(self.code.test(test)):
            self.give(output, fields, last)

    def give(self, output: Output, fields: Locals, last: bool) -> None:
        if output not in self.live:
            return
        row = {
            column.name: self.flow.local(
                self.name, column.name, value, fields, output.label
            )
            for column, value in self.plan.computed(output)
        }
        if not self.staged:
            self.flow.give(output.port, row, last)
            return
        own = tuple_of(
            row[name] for name, copied in self.waiting(output).items() if not copied
        )
        stage = self.staged[output]
        self.code.line(f"{stage}.append({own})" if self.repeats else f"{stage} = {own}")
