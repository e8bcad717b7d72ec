"""What the checker learns on its way, kept for an editor."""

from dataclasses import dataclass, field

from tjc.diagnostics import Report
from tjc.ir.types import Type
from tjc.source import Span
lazy from tjc.analysis.job import JobChecker
lazy from tjc.analysis.scope import Scope


@dataclass
class Observations(Report):
    """Given in place of a plain report, this is filled too, errors or not."""

    expressions: dict[Span, tuple[Scope, Type]] = field(default_factory=dict)
    jobs: dict[Span, JobChecker] = field(default_factory=dict)  # And joblets.
