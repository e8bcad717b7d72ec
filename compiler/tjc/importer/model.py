"""A Talend project as Studio stored it, with nothing translated."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

Table = list[dict[str, str]]


@dataclass(frozen=True)
class Column:
    """As Talend declares it or, once converted, as a port of ours really gives it."""

    name: str
    type: str  # Java's: "String", "Integer", "int", "BigDecimal", "Date", "Dynamic".
    optional: bool = True
    key: bool = False
    pattern: str | None = None  # A date's; for a float, "Double" or "Float".
    length: int | None = None
    precision: int | None = None  # The places that Talend writes of a decimal.
    scale: int | None = None  # The places that our type has, if it has a size.
    stored_as: str | None = None
    stored_type: str = ""
    default: str = ""  # Java.
    comment: str = ""
    not_null: bool = False  # In a table that is made for it.


Columns = tuple[Column, ...]


@dataclass(frozen=True)
class Metadata:
    connector: str
    name: str
    columns: Columns


@dataclass
class Settings:
    """No literal password is among the values: it is dropped on reading."""

    values: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)  # "CHECK", "PASSWORD", ...
    hidden: set[str] = field(default_factory=set)  # Studio did not show them.
    passwords: set[str] = field(default_factory=set)  # Those that held a literal one.

    def is_on(self, name: str) -> bool:
        return self.values.get(name) == "true"


@dataclass(eq=False)
class Component:
    kind: str
    name: str  # Studio's unique one: tMap_1.
    settings: Settings
    metadata: list[Metadata]
    data: Element | None  # A tMap's tables, with no namespaces in their tags.
    place: tuple[int, int]

    @property
    def is_active(self) -> bool:
        return self.settings.values.get("ACTIVATE") != "false"


@dataclass(eq=False)
class Link:
    connector: str  # FLOW, REJECT, ITERATE, SUBJOB_OK, RUN_IF, ...
    name: str  # By which Java reads its row: row1.
    source: str
    target: str
    output: (
        str  # The name of the source's metadata, which tells a tMap's outputs apart.
    )
    style: int
    order: int  # Among a tUnite's inputs.
    settings: Settings

    @property
    def carries_rows(self) -> bool:
        return self.style in (0, 8, 9, 10)

    @property
    def is_lookup(self) -> bool:
        return self.style == 8


@dataclass(frozen=True)
class Variable:
    name: str
    type: str  # "String", "Integer", "Password", "Directory", ...
    value: str
    comment: str = ""
    group: str = ""  # The id of the context group that it came from.


Environments = dict[str, list[Variable]]


@dataclass(eq=False)
class Item:
    """Anything in Studio's repository."""

    source: PurePosixPath  # From the path that was given.
    folder: PurePosixPath  # Among the project's items of its kind.
    name: str
    version: str
    id: str
    description: str = ""


@dataclass(eq=False)
class Process:
    """A job or a joblet."""

    item: Item
    is_joblet: bool = False
    is_spark_batch: bool = False
    fault: str = ""  # Why it cannot be read.
    environments: Environments = field(default_factory=dict)
    default_environment: str = "Default"
    settings: Settings = field(default_factory=Settings)
    components: dict[str, Component] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    notes: list[tuple[tuple[int, int], str]] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)  # Of subjobs, by their starts.
    java: str = ""  # All its values together, for what must be known before converting.


@dataclass(eq=False)
class Project:
    folder: PurePosixPath  # From the path that was given.
    name: str = ""  # Studio's own, if the project's file is there.
    processes: list[Process] = field(default_factory=list)  # In all their versions.
    wanted: list[Process] = field(default_factory=list)  # The jobs that were asked for.
    connections: dict[str, str] = field(default_factory=dict)  # Their names, by id.
    is_whole: bool = True  # Or just one of its jobs is.
    groups: dict[str, tuple[Item, Environments]] = field(default_factory=dict)  # By id.
    routines: dict[str, tuple[Item, str]] = field(
        default_factory=dict
    )  # Users' classes.
