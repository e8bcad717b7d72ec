"""How a type is spelt in generated code."""

from collections.abc import Collection, Iterable

from tjc.emit.quoting import quote
from tjc.ir.types import Column, Kind, Type


def runtime_type(kind: Type) -> str:
    """The support object that reads, checks and writes values of a type."""
    name, arguments = kind.kind.title(), []
    if kind.secret:
        name = "Secret"
    elif kind.kind is Kind.OBJECT:
        name = "Object"
    elif kind.kind is Kind.FLOAT and kind.pattern:
        name = f"Java{kind.pattern}"
    elif kind.pattern and kind.pattern.startswith("java:"):
        name, arguments = f"Patterned{name}", [
            f"JavaDatePattern({quote(kind.pattern)})"
        ]
    elif kind.pattern:
        name, arguments = f"Patterned{name}", [quote(kind.pattern)]
    elif kind.scale is not None:
        name, arguments = "ScaledDecimal", [str(kind.precision), str(kind.scale)]
    return f"{name}Type({', '.join(arguments + ['optional=True'] * kind.optional)})"


def runtime_schema(
    columns: Iterable[Column],
    written: Collection[str] = (),
    units: Collection[str] = (),
) -> str:
    def spelling(column: Column) -> str:
        if column.name in written:
            return f"WrittenType({'optional=True' * column.type.optional})"
        spelt = runtime_type(column.type)
        if column.name in units:
            return spelt.replace("ScaledDecimal", "DecimalUnits")
        return spelt

    return "{" + ", ".join(f"{quote(it.name)}: {spelling(it)}" for it in columns) + "}"


def annotation(kind: Type) -> str:
    if kind.kind is Kind.OBJECT:
        return "object"
    return (
        "Decimal" if kind.kind is Kind.DECIMAL else kind.kind
    ) + " | None" * kind.optional
