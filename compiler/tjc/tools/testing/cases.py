"""A test block, once checked."""

from dataclasses import dataclass, field

from tjc.analysis.program import Program
from tjc.analysis.site import Site
from tjc.ir.expressions import Expr
from tjc.ir.jobs import Job
from tjc.ir.operators import Port
from tjc.source import Span

Row = tuple[Expr, ...]


@dataclass
class Script:
    """All that a test says of one component."""

    is_given: bool = False
    rows: dict[str, list[Row]] = field(default_factory=dict)  # By port.
    passes: list[dict[str, Expr]] | None = None  # Of a loop.
    variables: dict[str, Expr] = field(default_factory=dict)
    exit_code: int = 0
    error: str | None = None
    # By the key of an expectation: the port that it watches, or the options.
    watched: dict[str, Port] = field(default_factory=dict)
    calls: dict[str, Row] = field(default_factory=dict)


@dataclass(frozen=True)
class ExpectedRows:
    label: str  # Also its key among the run's events.
    span: Span
    columns: tuple[str, ...]  # Those that the run notes.
    compared: tuple[str, ...]
    rows: list[Row]  # Of the compared columns.
    is_ordered: bool

    @property
    def expected_key(self) -> str:
        return f"expected {self.label}"


@dataclass(frozen=True)
class ExpectedText:
    stream: str  # "printed" or "logged"
    span: Span
    text: str
    is_whole: bool


@dataclass
class Case:
    program: Program
    job: Job
    title: str
    span: Span
    environment: str | None = None
    context: dict[str, Expr] = field(default_factory=dict)
    scripts: dict[Site, Script] = field(default_factory=dict)
    rows: list[ExpectedRows] = field(default_factory=list)
    texts: list[ExpectedText] = field(default_factory=list)
    exit_code: int = 0

    @property
    def name(self) -> str:
        return f"{self.job.called}: {self.title}"

    def script(self, site: Site) -> Script:
        return self.scripts.setdefault(site, Script())
