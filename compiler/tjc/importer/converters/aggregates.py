"""Components that make one row of several."""

from dataclasses import replace

from tjc.importer.converters.row_steps import as_key, column_named, fields, fill, settle
from tjc.importer.draft import Draft
from tjc.importer.java import as_text
from tjc.importer.java.java_types import BOXES, FLOATING, WHOLE, unboxed
from tjc.importer.java.spelling import spelt
from tjc.importer.java.texts import printed
from tjc.importer.model import Column
from tjc.importer.projections import copied, entry_of, field, projected, unset
from tjc.importer.registry import converts
from tjc.importer.type_conversions import converted
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes

_FRACTIONAL = (*FLOATING, "BigDecimal")
_USUAL_PLACES = 10


def _note_order(draft: Draft, has_keys: bool) -> None:
    if "Sorted" in draft.component.kind:
        draft.differs(
            "Equal keys make one group wherever their rows stand, and no row count is needed; Talend relied on sorted rows."
        )
    elif has_keys:
        draft.differs(
            "Groups come in the order of their first rows; Talend gave them in no set order."
        )


@converts(
    "tAggregate(Sorted)?Row",
    "tAggregateRow",
    ignores=["USE_FINANCIAL_PRECISION", "CHECK_TYPE_OVERFLOW", "CHECK_ULP"],
)
def _aggregate(draft: Draft) -> None:
    declared = {it.name: it for it in draft.schema()}
    keys, figures = {}, {}
    for row in draft.table("GROUPBYS"):
        column = column_named(draft.schema(), row.get("OUTPUT_COLUMN", ""))
        source = column_named(draft.incoming, row.get("INPUT_COLUMN", ""))
        keys[column.name] = converted(
            field(source), column.type, source.pattern, draft.around
        )
    for row in draft.table("OPERATIONS"):
        column = column_named(draft.schema(), row.get("OUTPUT_COLUMN", ""))
        figures[column.name] = _Figure(draft, row, column).value()
    figures = {
        name: figures.get(name) or unset(it)
        for name, it in declared.items()
        if name not in keys
    }
    by = nodes.record(nodes.entry(name, it.node) for name, it in keys.items())
    is_plain = all(
        getattr(getattr(it.node, "name", None), "text", "") == name
        for name, it in keys.items()
    )
    values = nodes.record(entry_of(declared[name], it) for name, it in figures.items())
    draft.add(
        "tAggregateRow",
        by=(fields(keys) if is_plain else by) if keys else None,
        values=values if figures else None,
        skip_empty=not keys,
    )
    made = [(declared[name], it) for name, it in (keys | figures).items()]
    _, draft.incoming = projected(made, {})
    _note_order(draft, bool(keys))
    settle(draft)


class _Figure:
    """Unless told to ignore nulls, Talend counts them, and starts a sum at 0."""

    def __init__(self, draft: Draft, row: dict[str, str], column: Column) -> None:
        self.draft, self.column, self.function = draft, column, row.get("FUNCTION", "")
        self.source = column_named(draft.incoming, row.get("INPUT_COLUMN", ""))
        self.given = field(self.source)
        self.skips = row.get("IGNORE_NULL") == "true" and self.given.optional
        self.count = spelt("count(a)" if self.skips else "count()", self.given)
        self.kinds = unboxed(self.source.type), unboxed(column.type)

    def value(self) -> Value:
        value = self.typed(self.computed(), self.column.type)
        if value.optional and self.column.type in BOXES:
            return Value(spelt("coalesce(a, b)", value, unset(self.column)), value.type)
        return value

    def typed(self, value: Value, wanted: str) -> Value:
        if unboxed(value.type) in WHOLE and unboxed(wanted) in WHOLE:
            return replace(value, type=wanted)
        return converted(value, wanted, self.source.pattern, self.draft.around)

    def computed(self) -> Value:
        given, function = self.given, self.function
        keeps_none = given.optional and not self.skips
        match function:
            case "count":
                return Value(self.count, "long")
            case "distinct":
                template = (
                    "count_distinct(a)" + " + int(count() > count(a))" * keeps_none
                )
                return Value(spelt(template, as_key(given)), "long")
            case "first" | "last" if keeps_none:
                return replace(given, node=nodes.call(function, given, skip_none=False))
            case "first" | "last" | "min" | "max":
                self.note_nulls(keeps_none)
                return replace(given, node=nodes.call(function, given))
            case "list":
                text = printed(given) if self.skips else as_text(given)
                template = "coalesce(join(a, b), '')" if self.skips else "join(a, b)"
                separator = self.draft.constant("LIST_DELIMITER", ",")
                return Value(spelt(template, text, separator), "String")
            case "std_dev":
                self.note_nulls(keeps_none)
                self.draft.differs(
                    "The deviation of one value is None; Talend gave NaN."
                )
                return Value(nodes.call(function, given), "double", True)
            case "sum":
                return self.total()
            case "avg":
                return self.mean()
        raise Untranslatable(f"the aggregate function {function}")

    def note_nulls(self, can_matter: bool) -> None:
        if can_matter:
            self.draft.differs(
                "An aggregate skips a None on which Talend would have failed."
            )

    def total(self) -> Value:
        source, target = self.kinds
        if source not in (*WHOLE, *_FRACTIONAL):
            raise Untranslatable(f"a {self.function} of a {self.source.type}")
        is_exact = target == "BigDecimal" or (
            {source, target} <= set(_FRACTIONAL)
            and self.draft.flag("USE_FINANCIAL_PRECISION")
        )
        if is_exact and source in FLOATING:
            template = (
                "decimal(format_float(a, 'Float'))"
                if source == "float"
                else "decimal(a)"
            )
            term = Value(spelt(template, self.given), "BigDecimal")
        else:
            is_cast = (
                target in (*WHOLE, *_FRACTIONAL)
                and not is_exact
                and self.function == "sum"
            )
            term = (
                self.typed(self.given, self.column.type)
                if is_cast and source not in WHOLE
                else self.given
            )
        self.note_nulls(is_exact and self.given.optional and not self.skips)
        starts_at_zero = (
            self.given.optional and not self.skips and self.function == "sum"
        )
        template = "coalesce(sum(a), 0)" if starts_at_zero else "sum(a)"
        return Value(
            spelt(template, term), term.type, self.given.optional and not starts_at_zero
        )

    def mean(self) -> Value:
        total, target = self.total(), self.kinds[1]
        if "BigDecimal" in (total.type, target):
            places = self.column.precision or _USUAL_PLACES
            node, kind = (
                spelt("divide(a, b, c)", total, self.count, places),
                "BigDecimal",
            )
        elif target in WHOLE and unboxed(total.type) in WHOLE:
            node, kind = spelt("quotient(a, b)", total, self.count), "long"
        else:
            node, kind = spelt("a / b", total, self.count), "double"
        return Value(spelt("coalesce(a, 0)", node) if total.optional else node, kind)


@converts("tDenormalize(SortedRow)?", "tDenormalize")
def _denormalize(draft: Draft) -> None:
    rows = {it.get("INPUT_COLUMN", ""): it for it in draft.table("DENORMALIZE_COLUMNS")}
    if not rows:
        raise Untranslatable(f"a {draft.component.kind} with no column to join")
    joined = [column_named(draft.incoming, it) for it in rows]
    texts = {
        it.name: (
            replace(it, type="String"),
            converted(field(it), "String", it.pattern, draft.around),
        )
        for it in joined
    }
    fill(
        draft,
        (
            texts.get(it.name, (it, value))
            for it, value in copied(draft.incoming, draft.incoming)
        ),
    )
    separators = {
        name: draft.java(it.get("DELIMITER", '";"')) for name, it in rows.items()
    }
    merged = [name for name, it in rows.items() if it.get("MERGE") == "true"]
    draft.add(
        "tDenormalize",
        columns=separators,
        merge=len(merged) == len(rows) or fields(merged) or None,
        none_as="null" if any(it.optional for it in joined) else None,
    )
    draft.incoming = tuple(
        replace(it, optional=False) if it.name in rows else it for it in draft.incoming
    )
    _note_order(draft, len(draft.incoming) > len(rows))
    settle(draft)
