"""A line on the terminal that shows how far a long flow has come."""

from __future__ import annotations

import sys
from time import monotonic

from .flow import FlowScope


def show_progress(flow: FlowScope) -> None:
    """From the flow's second second on. Logs and pipes never get it."""
    run, due = flow.run, monotonic() + 1

    def update() -> None:
        nonlocal due
        if monotonic() > due:
            due = monotonic() + 0.2
            counts = (f"{name} {rows():,}" for name, rows in flow.counters.items())
            # It ends at its start, so that whatever is printed next replaces it.
            line = f"{run.jobName}: {', '.join(counts)}"
            sys.stderr.write(f"\x1b[K{line[:78]}\r")

    if sys.stderr.isatty() and run.log_format == "text" and run.log_level != "off":
        flow.flushers.append(update)
        flow.cleanup.callback(sys.stderr.write, "\x1b[K")
