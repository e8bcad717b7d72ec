"""Changes to globalMap that stand or fall with a flow."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from .flow import FlowScope
from .shared_state import REMOVED, apply_state


def change_on_success(
    flow: FlowScope, changes: Callable[[], Mapping[str, object]]
) -> None:
    """Made before the flow publishes, which records them; undone if that fails."""
    run = flow.run

    def change() -> None:
        after = {("globalMap", key): value for key, value in changes().items()}
        before = {name: dict.get(run.globalMap, name[1], REMOVED) for name in after}
        flow.cleanup.push(lambda failed, *_: apply_state(run, before if failed else {}))
        apply_state(run, after)

    flow.finishers.append(change)
