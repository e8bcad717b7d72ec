"""The syntax tree: what was written, with nothing resolved."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from tjc.source import SourceFile, Span


@dataclass(frozen=True, eq=False)
class Node:
    span: Span


@dataclass(frozen=True, eq=False)
class Invalid(Node):
    """A value with an error that is already reported."""


@dataclass(frozen=True, eq=False)
class Name(Node):
    text: str


@dataclass(frozen=True, eq=False)
class Constant(Node):
    value: bool | int | Decimal | float | None


@dataclass(frozen=True, eq=False)
class String(Node):
    value: str
    # A triple-quoted string with its escapes left alone, which is how code is read.
    verbatim: str | None = None


@dataclass(frozen=True, eq=False)
class Placeholder(Node):
    value: Node
    spec: str


@dataclass(frozen=True, eq=False)
class FormatString(Node):
    parts: tuple[str | Placeholder, ...]


@dataclass(frozen=True, eq=False)
class Items(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Attribute(Node):
    owner: Node
    name: Name


@dataclass(frozen=True, eq=False)
class Argument(Node):
    name: Name | None
    value: Node


@dataclass(frozen=True, eq=False)
class Call(Node):
    callee: Node
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, eq=False)
class Index(Node):
    owner: Node
    index: Node


@dataclass(frozen=True, eq=False)
class Slice(Node):
    owner: Node
    bounds: tuple[Node | None, ...]


@dataclass(frozen=True, eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, eq=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, eq=False)
class Compare(Node):
    operators: tuple[str, ...]
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Logic(Node):
    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Conditional(Node):
    then: Node
    condition: Node
    otherwise: Node


@dataclass(frozen=True, eq=False)
class TypeName(Node):
    name: Name
    arguments: tuple[Argument, ...]
    optional: bool


@dataclass(frozen=True, eq=False)
class Annotation(Node):
    name: Name
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, eq=False)
class Entry(Node):
    """`name: type = value` in braces. For `row.x` and `x`, the value is implied."""

    name: Name
    type: TypeName | None
    value: Node | None
    annotations: tuple[Annotation, ...] = ()


@dataclass(frozen=True, eq=False)
class Star(Node):
    owner: Name


@dataclass(frozen=True, eq=False)
class Record(Node):
    entries: tuple[Entry | Star, ...]


@dataclass(frozen=True, eq=False)
class Environment(Node):
    name: Name
    values: Record


@dataclass(frozen=True, eq=False)
class ContextBlock(Node):
    entries: tuple[Entry | Star | Environment, ...]


@dataclass(frozen=True, eq=False)
class Port(Node):
    name: Name
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, eq=False)
class Component(Node):
    kind: Name
    arguments: tuple[Argument, ...]
    block: tuple[Join | Let | Output, ...] | None


@dataclass(frozen=True, eq=False)
class Stop(Node):
    """One place in a chain: a component defined there, or the name of one."""

    label: Name | None
    component: Component | None
    port: Port | None


@dataclass(frozen=True, eq=False)
class Chain(Node):
    stops: tuple[Stop, ...]


@dataclass(frozen=True, eq=False)
class Join(Node):
    inner: bool
    source: Stop
    alias: Name
    condition: Node | None
    annotations: tuple[Annotation, ...]


@dataclass(frozen=True, eq=False)
class Let(Node):
    entry: Entry


@dataclass(frozen=True, eq=False)
class Output(Node):
    name: Name | None
    mode: str  # "", "where", "otherwise" or "unmatched"
    condition: Node | None
    columns: Record


@dataclass(frozen=True, eq=False)
class UseContext(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class Globals(Node):
    keys: Record


@dataclass(frozen=True, eq=False)
class Import(Node):
    path: Node


@dataclass(frozen=True, eq=False)
class Definition(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class ContextGroup(Definition):
    block: ContextBlock


@dataclass(frozen=True, eq=False)
class Schema(Definition):
    columns: Record


Statement = UseContext | ContextBlock | Globals | Chain


@dataclass(frozen=True, eq=False)
class Job(Definition):
    settings: tuple[Argument, ...]
    statements: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Joblet(Definition):
    options: Record
    statements: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class TestContext(Node):
    values: Record


@dataclass(frozen=True, eq=False)
class TestEnvironment(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class Clause(Node):
    """`given a.b = value` or `expect a.b = value`."""

    verb: Name
    target: tuple[Name, ...]
    value: Node | None
    annotations: tuple[Annotation, ...]


@dataclass(frozen=True, eq=False)
class Test(Node):
    job: Name
    title: Node
    entries: tuple[TestContext | TestEnvironment | Clause, ...]


# The parser makes none of the next three: they come from expanding joblets.


@dataclass(frozen=True, eq=False)
class OptionValue(Name):
    """Stands in for the name of a joblet's option."""

    type: TypeName
    value: Node


@dataclass(frozen=True, eq=False)
class BrokenUse(Component):
    """A use of a joblet, with an error that is already reported."""


@dataclass(frozen=True, eq=False)
class JobletUse(Component):
    """A use of a joblet, with its own copy of the joblet's components."""

    body: tuple[Chain, ...]
    options: tuple[OptionValue, ...]
    # Each of these gives, for a port, the inner components that its links are moved to.
    inputs: Mapping[str, tuple[str, ...]]
    outputs: Mapping[str, tuple[str, ...]]
    triggers: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Module:
    file: SourceFile
    items: tuple[Import | Definition | Test, ...]
    # Statements left out for their syntax errors. What they may have defined is not
    # reported as unknown.
    skipped: tuple[Span, ...] = ()
