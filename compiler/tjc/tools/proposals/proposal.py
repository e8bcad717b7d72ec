"""A proposed schema, and its text."""

import re
from dataclasses import dataclass, field

from tjc.ir.types import Column, Kind
from tjc.syntax import format_source, nodes
from tjc.syntax.printer import format_expression, spelt_name


@dataclass
class Proposal:
    name: str
    columns: list[Column] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)  # By column.
    heading: list[str] = field(default_factory=list)
    is_readable: bool = True  # Whether it reads every row.

    def __str__(self) -> str:
        lines = [f"# {_one_line(it)}" for it in self.heading]
        lines += [f"schema {self.name} {{", *map(self._line, self.columns), "}"]
        return format_source("\n".join(lines))

    def _line(self, column: Column) -> str:
        kind = column.type
        parts = [
            f"{spelt_name(column.name)}: {kind}",
            kind.pattern and f"@format({spelt(kind.pattern)})",
            column.key and "@key",
            column.length and kind.kind is Kind.STR and f"@length({column.length})",
            column.stored_as and f"@column({spelt(column.stored_as)})",
            (remark := self.remarks.get(column.name)) and f"# {_one_line(remark)}",
        ]
        return " ".join(str(it) for it in parts if it)


def _one_line(text: str) -> str:
    return "".join(it if it.isprintable() else " " for it in text)


def spelt(value: object) -> str:
    return format_expression(nodes.node(value))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\s+", "_", name.strip()).lower()


def plain_name(name: str) -> str:
    """One that needs no backticks; it may be empty."""
    plain = re.sub(r"[\W_]+", "_", snake_case(name)).strip("_")
    return f"_{plain}" if plain[:1].isdigit() else plain


def schema_name(source: str) -> str:
    name = "".join(it.title() for it in plain_name(source).split("_"))
    return name if spelt_name(name) == name and name else f"Rows{name}"
