"""Finds the columns that each port must carry, and those that can stay text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from tjc.ir.expressions import LET, ROW, Expr, Field
from tjc.ir.operators import (
    DUPLICATES,
    MAIN,
    Aggregate,
    Consumer,
    Distinct,
    Each,
    Gather,
    Join,
    Keyed,
    Let,
    Operator,
    Output,
    Port,
    Scan,
    Script,
    Select,
    Sink,
    Sort,
    Union,
    Unnest,
)
from tjc.ir.types import Column, Kind, Schema
from tjc.planning.lines import Links, sorted_as_text
from tjc.planning.plan import tested_outputs
from tjc.planning.unique_keys import has_text_key, joined_as_text

# For each column that is needed: whether its value is, or only its written form.
Needs = dict[str, bool]


class Columns:
    def __init__(
        self,
        operators: Sequence[Operator],
        counted: Iterable[Port],
        parsed: Collection[tuple[Union, str]] = (),
        text_readers: Collection[Operator] = (),
    ) -> None:
        """`parsed` has the columns that cannot pass through a union as text.

        `text_readers` can work on the written form of some numbers.
        """
        self.text_readers = text_readers
        self.needs: dict[Port, Needs] = {port: {} for port in counted}
        self.lets: set[Let] = set()
        self.joined: dict[Join, Schema] = {}
        self.written: dict[Port, frozenset[str]] = defaultdict(frozenset)
        for operator in reversed(operators):
            if isinstance(operator, Select):
                self._needs_of_select(operator)
            elif isinstance(operator, Consumer):
                self._needs_of(operator)
            elif isinstance(operator, Union):
                needs = {
                    name: as_value or (operator, name) in parsed
                    for name, as_value in self.needs.setdefault(
                        operator.port, {}
                    ).items()
                }
                for port in operator.sources:
                    self._need(port, needs)
        for operator in operators:
            self._pass_text(operator)

    @property
    def carried(self) -> dict[Port, Schema]:
        return {
            port: tuple(column for column in port.schema if column.name in needs)
            for port, needs in self.needs.items()
        }

    def _need(self, port: Port, needs: Needs) -> None:
        known = self.needs.setdefault(port, {})
        for name, as_value in needs.items():
            known[name] = known.get(name, False) or as_value

    def _fields_read(self, operator: Consumer) -> Iterator[tuple[Field, bool]]:
        """Each with whether its value is needed, or its written form will do."""
        values = [(it, list[Field]()) for it in operator.expressions]
        reader = operator if operator in self.text_readers else None
        if isinstance(reader, Sort):
            values = [(it, sorted_as_text(it)) for it in reader.keys]
        elif isinstance(reader, Distinct):
            values = [(it, joined_as_text(it)) for it in reader.keys]
        for value, as_text in values:
            yield from ((field, field not in as_text) for field in value.fields)

    def _needs_of(self, operator: Consumer) -> None:
        source = operator.source
        for field, as_value in self._fields_read(operator):
            self._need(source, {field.name: as_value})
        self._need(source, {})
        if isinstance(operator, Gather) and operator.port in self.needs:
            unread = {column.name: False for column in source.schema}
            self._need(source, unread | self.needs[operator.port])
        elif isinstance(operator, Script) and operator.touched:
            later = self.needs.get(Port(operator.id, MAIN, ()), {})
            self._need(source, {k: v for k, v in later.items() if k in operator.passed})
            named = operator.shown
            self._need(source, {c.name: True for c in source.schema if c.name in named})
        elif not isinstance(operator, Keyed | Aggregate | Each):
            as_text = operator.as_text if isinstance(operator, Sink) else ()
            self._need(source, {c.name: c.name not in as_text for c in source.schema})
        for port in _passing_ports(operator):
            self._need(source, self.needs.get(port, {}))

    def _needs_of_select(self, select: Select) -> None:
        needs: dict[str, Needs] = defaultdict(dict)

        def use(*values: Expr | None, as_value: bool = True) -> None:
            for field in (field for value in values if value for field in value.fields):
                needs[field.scope][field.name] = (
                    needs[field.scope].get(field.name) or as_value
                )

        live = [output for output in select.outputs if output.port in self.needs]
        use(
            *(
                output.condition
                for output in tested_outputs(select, {o.port for o in live})
            )
        )
        for output in live:
            wanted = self.needs[output.port]
            use(output.condition, *(let.value for let in output.lets))
            for column, value in zip(output.port.schema, output.values):
                if column.name in wanted or value.must_run:
                    use(
                        value,
                        as_value=wanted.get(column.name, True)
                        or not _copies(column, value),
                    )
        for step in reversed(select.steps):
            if isinstance(step, Unnest):
                use(step.items)
            elif isinstance(step, Join):
                use(*step.probe)
                kept = (c for c in step.lookup.schema if c.name in needs[step.alias])
                self.joined[step] = tuple(kept)
                use(*step.build)
            elif step.name in needs[LET] or step.value.must_run:
                self.lets.add(step)
                use(step.value)
        self._need(select.source, needs[ROW])
        if select.reject:  # A link takes bad rows even if it then leads nowhere.
            self.needs.setdefault(select.reject, {})
            passed = {column.name for column in select.reject.schema[:-2]}
            self._need(
                select.source,
                {k: v for k, v in self.needs[select.reject].items() if k in passed},
            )
        for join in select.joins:
            self._need(join.lookup, needs[join.alias])

    def _pass_text(self, operator: Operator) -> None:
        if isinstance(operator, Scan) and operator.gives_text:
            port = Port(operator.id, MAIN, operator.schema)
            needs = self.needs.get(port, {})
            unread = (c for c in operator.schema if needs.get(c.name) is False)
            self.written[port] = frozenset(
                c.name
                for c in unread
                if c.type.kind not in (Kind.STR, Kind.DYNAMIC)
                and not (c.type.numeric and c.type.pattern)
            )
        elif isinstance(operator, Gather):
            self.written[operator.port] = self.written[operator.source]
        elif isinstance(operator, Script):
            text = self.written[operator.source] & operator.passed
            self.written[Port(operator.id, MAIN, operator.schema)] = text
        elif isinstance(operator, Union):
            self.written[operator.port] = self.written[operator.sources[0]]
        elif isinstance(operator, Select):
            for output in operator.outputs:
                self.written[output.port] = self._text_in(output, operator)
            if operator.reject:
                passed = {column.name for column in operator.reject.schema[:-2]}
                self.written[operator.reject] = self.written[operator.source] & passed
        elif isinstance(operator, Consumer):
            for port in _passing_ports(operator):
                self.written[port] = self.written[operator.source]

    def _text_in(self, output: Output, select: Select) -> frozenset[str]:
        origins = {ROW: select.source} | {
            join.alias: join.lookup for join in select.joins
        }
        return frozenset(
            column.name
            for column, value in zip(output.port.schema, output.values)
            if isinstance(value, Field)
            and value.scope in origins
            and value.name in self.written[origins[value.scope]]
        )


def columns_of_flow(
    operators: Sequence[Operator], counted: Sequence[Port], engine: str
) -> Columns:
    """A column stays text through a union only if every input gives it so."""
    unions = [it for it in operators if isinstance(it, Union)]
    every = [(union, column.name) for union in unions for column in union.schema]
    # Readers differ in which of a frame's columns they leave as text.
    parsed = set(every if engine == "polars" else ())
    links = Links(operators, counted)
    text_readers = [
        it
        for it in (operators if engine == "python" else ())
        if (isinstance(it, Sort) and links.sorted_into(it))
        or (isinstance(it, Distinct) and has_text_key(it))
    ]
    while True:
        columns = Columns(operators, counted, parsed, text_readers)
        mixed = {
            (union, name)
            for union, name in every
            if len({name in columns.written[port] for port in union.sources}) > 1
        }
        if mixed <= parsed:
            return columns
        parsed |= mixed


def _copies(column: Column, value: Expr) -> bool:
    """Whether the column is written just as the value's own column would be."""
    ours, theirs = column.type, value.type
    same = (ours.kind, ours.scale, ours.pattern) == (
        theirs.kind,
        theirs.scale,
        theirs.pattern,
    )
    return isinstance(value, Field) and same


def _passing_ports(operator: Consumer) -> list[Port]:
    """The ports that give out the very rows that came in."""
    if isinstance(operator, Aggregate | Script) or (
        isinstance(operator, Each) and operator.expands
    ):
        return []
    names = (MAIN, DUPLICATES) if isinstance(operator, Distinct) else (MAIN,)
    return [Port(operator.id, name, operator.source.schema) for name in names]
