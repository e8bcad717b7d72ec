"""Catching a subjob's own failures for its error links."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .failure import JobFailure
from .run import JobRun


class SubjobGuard:
    """`watchers` are the components whose `on_subjob_error` links may fire."""

    def __init__(self, run: JobRun, *watchers: str) -> None:
        self.run, self.watchers = run, watchers
        self.failure: JobFailure | None = None
        self.failed = False

    @contextmanager
    def attempt(self, *components: str) -> Iterator[None]:
        """Hold a failure of these components; one from elsewhere passes through."""
        before = self.run.exit_code, self.run.explicit_code
        try:
            yield
        except Exception as error:
            failure = self.run.fail(error)
            if failure.component not in components:
                if failure is error:
                    raise
                raise failure from error
            self.failure, self.failed, self.codes_before = failure, True, before
            self.culprit = failure.component
            for name in self.watchers:
                self.run.globalMap[f"{name}_ERROR_MESSAGE"] = self.run.last_error
        else:
            self.failure = None

    def recover(self) -> None:
        if self.failure:
            self.failure = None
            self.run.exit_code, self.run.explicit_code = self.codes_before

    def raise_unless_recovered(self) -> None:
        if self.failure:
            raise self.failure
