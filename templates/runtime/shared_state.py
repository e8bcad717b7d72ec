"""A job's context and globalMap, as copies that can be compared and merged."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

from .context import defer
from .failure import JobFailure
from .run import GlobalMap, JobRun

DISPUTED = ...  # In place of a value that cannot be read.
REMOVED = NotImplemented  # In place of one that is no longer there.
# Values by ("context" or "globalMap", name).
JobState = dict[tuple[str, str], object]


def refuse_conflict(name: str, *_: object) -> NoReturn:
    raise JobFailure(
        f"{name} cannot be read: parallel branches set it differently, or to "
        "something that cannot leave their process"
    )


class SharedGlobalMap(GlobalMap):
    """A globalMap that knows which keys were written, and which are in dispute."""

    def __init__(self) -> None:
        self.written: set[str] = set()
        self.disputed: set[str] = set()

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self.written.add(key)
        self.disputed.discard(key)

    def __missing__(self, key: str) -> Any:
        if key in self.disputed:
            refuse_conflict(f"globalMap[{key!r}]")
        return super().__missing__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self or key in self.disputed else default


def own_copy(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Containers are copied, so that a change inside one is the copy's alone."""
    if not isinstance(value, (dict, list, set, deque, bytearray)):
        return value
    copies = copies or {}  # A container may hold itself.
    if id(value) not in copies:
        clone: Any = copy.copy(value)  # A Counter or a defaultdict stays one.
        copies[id(value)] = clone
        if isinstance(value, (dict, list)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in items:
                clone[key] = own_copy(item, copies)
    return copies[id(value)]


def same_value(first: Any, second: Any) -> bool:
    is_alike = type(first) is type(second)
    try:
        return first is second or (is_alike and (first == second) is True)
    except Exception:  # noqa: BLE001 - arrays, and containers that hold themselves
        return repr(first) == repr(second)


def state_of(run: JobRun) -> JobState:
    held = vars(run.context)
    deferred = held.get("_deferred", {})
    state: JobState = {}
    for name in run.context._types():
        if name in held:
            state["context", name] = own_copy(held[name])
        elif isinstance(deferred.get(name), partial):
            state["context", name] = DISPUTED
        elif name not in deferred:
            state["context", name] = REMOVED
    for key in getattr(run.globalMap, "disputed", ()):
        state["globalMap", key] = DISPUTED
    for key, value in run.globalMap.items():
        state["globalMap", key] = own_copy(value)
    return state


def changes_since(before: JobState, run: JobRun) -> JobState:
    after = dict.fromkeys(before, REMOVED) | state_of(run)
    return {
        name: value
        for name, value in after.items()
        if name not in before or not same_value(before[name], value)
    }


def apply_state(run: JobRun, state: Mapping[tuple[str, str], object]) -> None:
    shared: Any = run.globalMap
    for (space, name), value in state.items():
        if space == "globalMap":
            shared[name] = value
            if value is DISPUTED or value is REMOVED:
                del shared[name]
            if value is DISPUTED:
                shared.disputed.add(name)
        elif value is REMOVED:
            vars(run.context).pop(name, None)
            vars(run.context).get("_deferred", {}).pop(name, None)
        else:
            setattr(run.context, name, value)
            if value is DISPUTED:
                defer(run.context, name, partial(refuse_conflict, f"context.{name}"))
