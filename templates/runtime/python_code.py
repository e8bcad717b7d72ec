"""Running users' Python, and checking what it gives back."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from types import FunctionType, SimpleNamespace
from typing import Any

from .failure import ROW_ERRORS, BadValue, JobFailure, explain
from .run import JobRun, conceal
from .values import ValueType


class Record(SimpleNamespace):
    """A row: `row.name`, or `row["name"]` where the name is no identifier."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        vars(self)[name] = value


class ComponentVariables:
    """Lets code say `files.CURRENT_FILE` for a key of globalMap."""

    def __init__(self, run: JobRun, component: str) -> None:
        self._globalMap, self._component = run.globalMap, component

    def __getattr__(self, name: str) -> Any:
        column = f"{self._component}.{name}"
        key = column if column in self._globalMap else f"{self._component}_{name}"
        return self._globalMap.get(key)


def run_python(code: Callable[..., Any], *arguments: Any) -> Any:
    try:
        # In a new context, decimals round as in plain Python, not as in the job.
        return contextvars.Context().run(code, *arguments)
    except JobFailure:
        raise
    except (Exception, SystemExit) as error:
        raise code_failure(error) from error


def code_failure(error: BaseException) -> Exception:
    if isinstance(error, SystemExit):
        code = error.code
        status = code if isinstance(code, int) and 0 < code < 256 else 0
        return JobFailure(f"the code called exit({code!r})", code=status)
    return BadValue(f"{type(error).__name__}: {error}")


LOADING_LOCK = threading.RLock()


def load_once(
    load: Callable[..., SimpleNamespace], loaded: dict[Any, SimpleNamespace]
) -> SimpleNamespace:
    """Run a file of routines at its first use in a run, as an import would."""
    if load not in loaded:
        with LOADING_LOCK:
            if load not in loaded:
                loaded[load] = run_python(with_own_settings, load, loaded)
    return loaded[load]


class OtherRoutines:
    """What `import name` gives in a file of routines. Two files may import each other."""

    def __init__(
        self, load: Callable[..., SimpleNamespace], loaded: dict[Any, SimpleNamespace]
    ) -> None:
        self._load, self._loaded = load, loaded

    def __getattr__(self, name: str) -> Any:
        found = getattr(load_once(self._load, self._loaded), name)
        setattr(self, name, found)
        return found


def with_own_settings(
    load: Callable[..., SimpleNamespace], loaded: dict[Any, SimpleNamespace]
) -> SimpleNamespace:
    """A file's decimal settings hold for its routines, and not for the job."""
    settings = contextvars.Context()
    routines = settings.run(load, loaded)

    def bound(routine: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(routine)
        def call(*arguments: Any, **keywords: Any) -> Any:
            return settings.copy().run(routine, *arguments, **keywords)

        return call

    for name, routine in vars(routines).items() if settings else ():
        if isinstance(routine, FunctionType):
            setattr(routines, name, bound(routine))
    return routines


def call_routine(
    routine: Callable[..., Any], result: ValueType, *arguments: Any
) -> Any:
    try:
        return result.accept(run_python(routine, *arguments))
    except BadValue as error:
        raise BadValue(f"{routine.__name__}(): {error}") from error


def accepted(label: str, kind: ValueType, value: Any) -> Any:
    try:
        return kind.accept(value)
    except ROW_ERRORS as error:
        raise BadValue(f"{label}: {explain(error)}") from None


def check_context(run: JobRun, types: Mapping[str, ValueType]) -> None:
    """Check the context variables that code may have assigned."""
    held = vars(run.context)
    for name in types.keys() & held.keys():
        held[name] = accepted(f"context.{name}", types[name], held[name])
        if types[name].secret:
            conceal(run, held[name])


def check_globals(run: JobRun, types: Mapping[str, ValueType]) -> None:
    for key in types.keys() & run.globalMap.keys():
        value = accepted(f"globalMap[{key!r}]", types[key], run.globalMap[key])
        dict.__setitem__(run.globalMap, key, value)  # Not a write of its own.


class ReusedRecord:
    """A Record for code that only names columns. A plain class is quicker."""

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)


class RowCode:
    """tPythonRow's code, with the `row` and `out` that its next call is given."""

    def __init__(self, run: JobRun, code: Callable[..., Any]) -> None:
        self.run, self.code = run, code
        self.row: Any = ReusedRecord()
        self.out: Any = ReusedRecord()

    def run_python(self) -> None:
        """As the function does, with no packing. A timeout looks for this name."""
        try:
            contextvars.Context().run(self.code, self.run, self.row, self.out)
        except JobFailure:
            raise
        except (Exception, SystemExit) as error:
            raise code_failure(error) from error


class WholeRows:
    """For code that may reach any column, or keep its rows: each call has new ones."""

    def __init__(
        self,
        code: RowCode,
        names: Sequence[str],
        columns: dict[str, ValueType],
        retyped: Sequence[str] = (),
    ) -> None:
        self.code, self.names, self.columns = code, names, columns
        self.dynamic = [it for it in columns if columns[it].name == "dynamic"]
        self.is_copy = list(columns) == list(names)
        # A value that the code leaves alone needs no check, if it keeps its type.
        places = {name: at for at, name in enumerate(names) if name not in retyped}
        self.checks = [(it, kind, places.get(it, -1)) for it, kind in columns.items()]

    def __call__(self, *values: Any) -> list[Any]:
        given = dict(zip(self.names, values))
        copied = given if self.is_copy else {it: given.get(it) for it in self.columns}
        out = Record(**copied)
        for name in self.dynamic:  # Other branches hold the same dictionary.
            out[name] = dict(given.get(name) or ())
            given[name] = dict(out[name])
        self.code.row, self.code.out = Record(**given), out
        self.code.run_python()
        held = vars(out)
        if held.keys() != self.columns.keys():
            odd = ", ".join(sorted(held.keys() ^ self.columns.keys()))
            raise BadValue(f"the columns of `out` differ from the schema's in {odd}")
        return [
            (
                values[at]
                if at >= 0 and held[name] is values[at]
                else accepted(name, kind, held[name])
            )
            for name, kind, at in self.checks
        ]
