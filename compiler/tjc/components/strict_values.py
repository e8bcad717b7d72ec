"""Conversions that never round, cut or guess, as expressions for every engine."""

from dataclasses import dataclass, replace

from tjc.components.formats import check_number_marks
from tjc.functions import FUNCTIONS
from tjc.functions.conversions import as_text, literal, stored
from tjc.functions.dates import pattern_parser
from tjc.functions.declaration import Misuse
from tjc.functions.operators import unless_empty
from tjc.ir import types
from tjc.ir.expressions import POISON, Call, Expr, OnNone, RuntimeType, Spelling, call
from tjc.ir.types import Kind, Type
lazy from tjc.analysis.site import Site


def _parser(function: str, runtime_type: str, arguments: str = "a") -> Spelling:
    polars = f"exact.settle({function}, natively_read({runtime_type}), {arguments})"
    return Spelling(function, polars, fails=True)


_PARSERS = {
    Kind.INT: Spelling("parse_int", "exact.parse_int(a)", fails=True),
    Kind.FLOAT: _parser("parse_float", "FloatType()"),
    Kind.BOOL: _parser("parse_bool", "BoolType()"),
    Kind.DATE: _parser("parse_unpatterned_date", "DateType()"),
    Kind.DATETIME: _parser("parse_any_datetime", "DatetimeType()"),
    Kind.DECIMAL: Spelling("parse_decimal", fails=True),
    Kind.BYTES: Spelling("a.encode()"),
}
_BY_PATTERN = {
    Kind.DATE: pattern_parser("parse_date"),
    Kind.DATETIME: pattern_parser("parse_datetime"),
}
_SCALED = _parser("parse_scaled_decimal", "ScaledDecimalType(b, c)", "a, b, c")
_PLAIN_NUMBER = Spelling(
    "number_marks_of(b, c)(a)",
    "exact.settle(lambda text, *marks: number_marks_of(*marks)(text),"
    " left_to_python(dtype), a, b, c)",
    fails=True,
)
_BLANK_AS_NONE = Spelling(
    "blank_as_none",
    "pl.when(a.str.strip_chars(WHITESPACE) != '').then(a)",
    on_none=OnNone.CALLED,
)
_GIVEN = Spelling(
    "must_be_given",
    "exact.settle(must_be_given, lambda it: it, a, takes_none=True)",
    fails=True,
    on_none=OnNone.CALLED,
)
_WITHIN_PRECISION = Spelling("within_precision", fails=True)
_READ_CELL = Spelling("read_cell", fails=True)
_ONE_OR_ZERO = Spelling("int(a)", "a.cast(dtype)")


@dataclass(frozen=True)
class Converter:
    marks: tuple[Expr, ...] = ()  # The decimal and thousands marks, if any is given.

    @staticmethod
    def of(site: Site) -> Converter:
        if not site.given("decimal_mark", "thousands"):
            return Converter()
        mark, thousands = site.value("decimal_mark"), site.values.get("thousands")
        check_number_marks(site)
        return Converter((mark, thousands or literal("")))

    def field(self, text: Expr, target: Type) -> Expr:
        """Text read as a file's field is."""
        return self.converted(text, target, empty_as_none=target.optional)

    def converted(self, value: Expr, target: Type, empty_as_none: bool) -> Expr:
        if value.type.unknown or target.unknown:
            return POISON
        if empty_as_none and value.type.kind in (Kind.STR, Kind.OBJECT):
            is_text = target.kind in (Kind.STR, Kind.OBJECT, Kind.BYTES)
            value = _empty_as_none(value, is_text)
        if value.type.optional and not target.optional:
            value = Call(replace(value.type, optional=False), (value,), _GIVEN)
        if value.type.kind is Kind.STR:
            return self.parsed(value, target.never_none())
        return _from_typed(value, target)

    def parsed(self, text: Expr, target: Type) -> Expr:
        if target.kind in (Kind.STR, Kind.OBJECT):
            return text
        if target.kind is Kind.DYNAMIC:
            raise Misuse("text cannot become a dynamic column", "give it a type")
        if target.numeric and self.marks:
            text = call(_PLAIN_NUMBER, types.STR, text, *self.marks)
        if target.pattern and target.kind is Kind.FLOAT:
            number = call(_PARSERS[Kind.FLOAT], types.FLOAT, text)
            return stored(number, target.or_none(number.type.optional))
        if target.pattern:
            return call(_BY_PATTERN[target.kind], target, text, literal(target.pattern))
        if target.scale is not None:
            return call(_SCALED, target, text, *_sizes(target))
        return call(_PARSERS[target.kind], target, text)


def _empty_as_none(value: Expr, spaces_count: bool) -> Expr:
    if not spaces_count:
        return call(_BLANK_AS_NONE, value.type.or_none(), value)
    if value.type.kind is Kind.STR:
        return unless_empty(value)
    spelling = Spelling("None if a == '' else a", on_none=OnNone.CALLED)
    return call(spelling, value.type.or_none(), value)


def _sizes(kind: Type) -> tuple[Expr, Expr]:
    return literal(kind.precision), literal(kind.scale)


def written_text(value: Expr) -> Expr:
    """The value as a file would hold it."""
    if value.type.pattern and value.type.temporal:
        return FUNCTIONS["format_date"][0].apply([value, literal(value.type.pattern)])
    return as_text(value)


def _from_typed(value: Expr, target: Type) -> Expr:
    source, result = value.type, target.never_none()
    pair = source.kind, target.kind
    if target.kind is Kind.STR:
        return written_text(value)
    if source.kind is Kind.BOOL and target.numeric:
        return _from_typed(call(_ONE_OR_ZERO, types.INT, value), target)
    if target.scale is not None and source.kind in (Kind.INT, Kind.DECIMAL):
        scale = 0 if source.kind is Kind.INT else source.scale
        may_round = scale is None or scale > target.scale
        if may_round or source.whole_digits > target.whole_digits:
            return call(_WITHIN_PRECISION, result, value, *_sizes(target))
        return stored(value, target)
    is_widened = pair in ((Kind.DATE, Kind.DATETIME), (Kind.INT, Kind.DECIMAL)) or (
        source.numeric and target.kind is Kind.FLOAT
    )
    if is_widened or target.kind in (source.kind, Kind.OBJECT):
        return stored(value, target)
    may_read = (
        source.kind in (Kind.OBJECT, Kind.BYTES)
        or (source.numeric and (target.numeric or target.kind is Kind.BOOL))
        or (target.temporal and source.kind in (Kind.INT, Kind.DATETIME))
    )
    if not may_read or target.kind is Kind.DYNAMIC:
        raise Misuse(f"{source} cannot become {target}", "compute it in a tMap")
    reader = RuntimeType(types.OBJECT.never_none(), result)
    return call(_READ_CELL, result, reader, value)
