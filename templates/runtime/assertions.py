"""tAssert."""

from __future__ import annotations

from .failure import JobFailure
from .run import JobRun


def check_assertion(
    run: JobRun, condition: bool | None, description: str, die_on_error: bool
) -> None:
    component, text = run.component, run.masked(description)
    if run.catchers:
        status = ("Ok", "--") if condition else ("Failed", "Test logically failed")
        fields = dict(zip(("status", "substatus"), status))
        run.catchers.failed_assertion = None if condition else component
        run.catchers.send(
            "asserts", component, type="tAssert", description=text, **fields
        )
    if not condition and die_on_error:
        raise JobFailure(f"assertion failed: {text}")
    if not condition:
        run.log("warn", f"assertion failed: {text}", component)
