"""The Select operator on a data frame."""

from tjc.emit.polars.expressions import Columns, column, dtype, named
from tjc.emit.quoting import quote
from tjc.emit.spellings import method
from tjc.ir.expressions import LET, ROW, Expr, Field
from tjc.ir.operators import Join, Let, Output, Select
lazy from tjc.emit.polars.flow import PolarsFlow


class FrameSelect:
    """Lookups' columns and lets join the rows' own, under names that differ from those."""

    def __init__(self, flow: PolarsFlow, select: Select) -> None:
        self.flow, self.select = flow, select
        self.code, self.plan = flow.code, flow.plan
        self.name = select.component
        self.live = [
            output for output in select.outputs if flow.plan.is_live(output.port)
        ]
        self.unmatched = [output for output in self.live if output.mode == "unmatched"]
        self.catches = flow.plan.is_live(select.reject)
        self.errors = flow.row_errors(self.name, self.catches)
        self.columns = {(ROW, it.name): it.name for it in select.source.schema}
        self.lookups: dict[Join, str] = {}
        self.frame = self.own_frame = ""
        self.missed: list[str] = []

    def write(self) -> None:
        code, flow = self.code, self.flow
        self.frame = flow.frames[self.select.source]
        if not self.select.is_continuation:
            flow.describe(self.name)
        code.working_on(self.name)
        inner_joins = sum(join.inner for join in self.select.joins)
        if self.catches or (self.unmatched and inner_joins > 1):
            numbered = code.names.fresh(f"{self.name}_input")
            code.line(f"{numbered} = with_row_numbers({self.frame})")
            self.frame = numbered
        for step in self.select.steps:
            if isinstance(step, Join):
                self.join(step)
            elif isinstance(step, Let) and step in self.plan.lets:
                self.update(self.with_let(step, self.frame, self.columns))
        self.outputs()
        if self.select.reject and self.catches:
            errors = self.errors()
            for frame in (flow.frames[output.port] for output in self.live):
                code.line(f"{frame} = {frame}.filter({errors}.is_sound())")
            rejects = flow.name_frame(self.select.reject, f"{self.name}_rejects")
            code.line(f"{rejects} = {errors}.rejects({numbered})")

    def update(self, value: str) -> None:
        self.own_frame = self.own_frame or self.code.names.fresh(f"{self.name}_rows")
        self.code.line(f"{self.own_frame} = {value}")
        self.frame = self.own_frame

    def text(
        self, value: Expr, label: str, frame: str = "", columns: Columns | None = None
    ) -> str:
        return self.flow.on(
            frame or self.frame, columns or self.columns, self.errors
        ).text(value, label)

    def new_column(
        self, key: tuple[str, str], columns: dict[tuple[str, str], str]
    ) -> str:
        name = ".".join(filter(None, key))
        name = f"_{name}" if name[0] in "#^*" else name
        while name in columns.values():
            name += "_"
        columns[key] = name
        return name

    def with_let(
        self, let: Let, frame: str, columns: dict[tuple[str, str], str]
    ) -> str:
        self.code.quote(let.span)
        value = self.text(let.value, let.name, frame, columns)
        (argument,) = named([(self.new_column((LET, let.name), columns), value)])
        return f"{frame}.with_columns({argument})"

    def prepare_lookups(self) -> None:
        """Once, before the rows come, which may be in many frames."""
        for join in self.select.joins:
            self.prepare(join)

    def prepare(self, join: Join) -> None:
        code, alias = self.code, join.alias
        code.comment(join.span.text)
        code.working_on(self.name)
        rows = code.names.fresh(f"{alias}_rows")
        used = {field.name for value in join.build for field in value.fields}
        used |= {it.name for it in self.plan.joined[join]}
        names = [it.name for it in join.lookup.schema if it.name in used]
        renamed = [
            (self.new_column((alias, it), self.columns), column(it)) for it in names
        ]
        code.line(
            f"{rows} = {self.flow.frames[join.lookup]}.select({', '.join(named(renamed))})"
        )
        # An error in the lookup itself is no error of the row that is joined.
        polars = self.flow.on(rows, self.columns, self.flow.row_errors(self.name))
        if join.lookup_filter:
            code.line(
                f"{rows} = {rows}.filter({polars.text(join.lookup_filter, alias)})"
            )
        keys = _keys(join, [polars.text(key, alias) for key in join.lookup_keys])
        match = "" if join.match == "unique" else f", match={quote(join.match)}"
        match += ", matches_none=True" * join.matches_none
        self.lookups[join] = code.names.fresh(f"{alias}_lookup")
        code.line(
            f"{self.lookups[join]} = FrameLookup(flow, {quote(alias)}, {rows}, {keys}{match})"
        )

    def join(self, join: Join) -> None:
        code, alias = self.code, join.alias
        code.comment(join.span.text)
        keys = _keys(join, [self.text(key, alias) for key in join.row_keys])
        self.update(f"{self.lookups[join]}.join({self.frame}, {keys})")
        if join.inner and self.unmatched:
            self.missed.append(code.names.fresh(f"{alias}_missed"))
            code.line(f"{self.missed[-1]} = {self.frame}.filter(~pl.col(MATCHED))")
        if join.inner:
            self.update(f"{self.frame}.filter(MATCHED)")

    def outputs(self) -> None:
        code = self.code
        tested = self.plan.tested(self.select)
        rest = [output for output in self.live if output.mode == "otherwise"]
        tests = []
        for output in tested:
            self.code.quote(output.span)
            test = output.condition and self.text(output.condition, output.label)
            if test and rest:
                name = code.names.fresh(f"is_{output.label or self.name}")
                code.line(f"{name} = {test}")
                test = name
            tests.append(test or "pl.lit(True)")
            if output in self.live:
                self.give(
                    output,
                    f"{self.frame}.filter({test})" if test else self.frame,
                    self.columns,
                )
        for output in rest:
            self.code.quote(output.span)
            untaken = ", ".join(f"~{test}" for test in tests)
            self.give(
                output,
                f"{self.frame}.filter({untaken})" if tests else self.frame,
                self.columns,
            )
        for output in self.unmatched:
            self.code.quote(output.span)
            self.give_unmatched(output)

    def give_unmatched(self, output: Output) -> None:
        frame = self.code.names.fresh(f"{output.label or self.name}_rows")
        missed = self.missed[0]
        if self.missed[1:]:
            missed = f"pl.concat([{', '.join(self.missed)}], how='diagonal').sort(ROW_NUMBER)"
        joins = self.select.joins
        later = {
            join.alias
            for join in joins[max(at for at, it in enumerate(joins) if it.inner) + 1 :]
        }
        values = [
            *(let.value for let in output.lets),
            *filter(None, [output.condition]),
            *(value for _, value in self.plan.computed(output)),
        ]
        empty = {
            self.columns[field.key]: f"pl.lit(None, {dtype(field.type)})"
            for value in values
            for field in value.fields
            if field.scope in later
        }
        if empty:
            missed += f".with_columns({', '.join(named(empty.items()))})"
        columns = dict(self.columns)
        for let in output.lets:
            self.code.line(f"{frame} = {missed}")
            missed = self.with_let(let, frame, columns)
        self.give(output, missed, columns)

    def give(self, output: Output, rows: str, columns: Columns) -> None:
        name = self.flow.name_frame(output.port, f"{self.name}_{output.label}")
        if output.mode != "where" and output.condition:
            self.code.line(f"{name} = {rows}")
            test = self.text(output.condition, output.label, name, columns)
            rows = f"{name}.filter({test})"
        computed = self.plan.computed(output)
        if not rows.isidentifier() and not all(
            isinstance(value, Field) for _, value in computed
        ):
            self.code.line(f"{name} = {rows}")
            rows = name
        made = [
            (it.name, self.text(value, it.name, rows, columns))
            for it, value in computed
        ]
        listed = ["LINE", *["ROW_NUMBER"] * self.catches, *named(made)]
        self.code.line(f"{name} = {rows}.select({', '.join(listed)})")


def _keys(join: Join, texts: list[str]) -> str:
    """Polars joins only on like types, and two ints may differ in width."""
    pairs = zip(join.row_keys, join.lookup_keys, texts)
    keys = (
        (
            text
            if dtype(ours.type) == dtype(theirs.type)
            else method(text, "cast(pl.Int128)")
        )
        for ours, theirs, text in pairs
    )
    return f"[{', '.join(keys)}]"
