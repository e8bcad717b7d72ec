"""Types, columns and schemas."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from tjc.source import Span

MOST_DIGITS = 38


class Kind(StrEnum):
    STR = "str"
    INT = "int"
    FLOAT = "float"
    BOOL = "bool"
    DECIMAL = "decimal"
    DATE = "date"
    DATETIME = "datetime"
    BYTES = "bytes"
    OBJECT = "object"
    DYNAMIC = "dynamic"
    LIST = "list"
    NONE = "None"
    # The type of what has an error. It fits anywhere, so one mistake is reported once.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Type:
    kind: Kind
    optional: bool = False
    precision: int = MOST_DIGITS
    scale: int | None = None  # None is a decimal whose scale is as written.
    # An int's magnitude is at most 2 ** (bits - 1); past 64, storing it needs a check.
    bits: int = 64
    pattern: str | None = None
    secret: bool = False
    item: Type | None = None

    def __str__(self) -> str:
        name = "secret" if self.secret else str(self.kind)
        if self.kind is Kind.DECIMAL and self.scale is not None:
            name += f"({self.precision}, {self.scale})"
        elif self.item:
            name += f"[{self.item}]"
        return name + "?" * (self.optional and self.kind not in _ALWAYS_OPTIONAL)

    def or_none(self, optional: bool = True) -> Type:
        return replace(self, optional=True) if optional else self

    def never_none(self) -> Type:
        return replace(self, optional=False)

    @property
    def numeric(self) -> bool:
        return self.kind in (Kind.INT, Kind.FLOAT, Kind.DECIMAL)

    @property
    def temporal(self) -> bool:
        return self.kind in (Kind.DATE, Kind.DATETIME)

    @property
    def unknown(self) -> bool:
        return self.kind is Kind.UNKNOWN

    @property
    def whole_digits(self) -> int:
        """The most digits before the decimal mark."""
        if self.kind is Kind.INT:
            return len(str(2 ** (min(self.bits, 200) - 1)))
        return self.precision - (self.scale or 0)


MUTABLE_KINDS = (Kind.OBJECT, Kind.LIST, Kind.DYNAMIC)
_ALWAYS_OPTIONAL = (Kind.NONE, Kind.OBJECT)
STR = Type(Kind.STR)
SECRET = Type(Kind.STR, secret=True)
INT = Type(Kind.INT)
WIDE_INT = Type(Kind.INT, bits=1000)
FLOAT = Type(Kind.FLOAT)
BOOL = Type(Kind.BOOL)
DECIMAL = Type(Kind.DECIMAL)
DATE = Type(Kind.DATE)
DATETIME = Type(Kind.DATETIME)
BYTES = Type(Kind.BYTES)
OBJECT = Type(Kind.OBJECT, optional=True)
DYNAMIC = Type(Kind.DYNAMIC)
NONE = Type(Kind.NONE, optional=True)
UNKNOWN = Type(Kind.UNKNOWN)


def decimal(whole_digits: int, scale: int | None) -> Type:
    if scale is None:
        return DECIMAL
    precision = max(1, min(whole_digits + scale, MOST_DIGITS))
    return Type(Kind.DECIMAL, precision=precision, scale=scale)


def list_of(item: Type) -> Type:
    return Type(Kind.LIST, item=item)


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    span: Span | None = field(default=None, compare=False)
    key: bool = False
    stored_as: str | None = None  # Its name in a database.
    length: int | None = None  # The most characters, where it is stored or checked.
    path: str | None = None  # Where a JSON or XML document has it.


Schema = tuple[Column, ...]


def has_dynamic(schema: Schema) -> bool:
    return any(column.type.kind is Kind.DYNAMIC for column in schema)
