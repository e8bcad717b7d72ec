"""tPythonRow's code on the executors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import pyspark.sql.functions as F
from pyspark.sql import DataFrame

from .python_code import Record, accepted, run_python
from .spark_checks import RowChecks
from .spark_values import columns_named, spark_type
from .values import ValueType


def scripted(
    checks: RowChecks,
    frame: DataFrame,
    code: Callable[..., Any],
    given: Sequence[str],
    made: dict[str, ValueType],
    variables: Sequence[str] = (),
) -> DataFrame:
    """The code reads the columns `given` and these context variables, and sets `made`."""

    def for_row(*values: Any) -> tuple[Any, ...]:
        row = dict(zip(given, values))
        out = Record(**dict.fromkeys(made) | row)
        run_python(code, job, Record(**row), out)
        return (True, *(accepted(name, kind, out[name]) for name, kind in made.items()))

    run = checks.flow.run
    context = SimpleNamespace(
        **{it: vars(run.context)[it] for it in variables if it in vars(run.context)}
    )
    job = SimpleNamespace(
        context=context, jobName=run.jobName, contextStr=run.contextStr
    )
    dtypes = ["boolean", *map(spark_type, made.values())]
    result = f"struct<{', '.join(f'c{at} {it}' for at, it in enumerate(dtypes))}>"
    found = checks("").python(for_row, result, *columns_named(given))
    frame = checks.enforced(checks.add(frame, {"#out": found}), given)
    values = {name: F.col("#out")[f"c{at}"] for at, name in enumerate(made, 1)}
    return (frame.withColumns(values) if values else frame).drop("#out")
