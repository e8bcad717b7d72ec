"""The two kinds of error, and how they are put into words."""

from __future__ import annotations


class JobFailure(Exception):
    """Ends the job with the exit status `code`, or with 1 if it names none."""

    def __init__(self, message: str, component: str = "", code: int = 0) -> None:
        super().__init__(message)
        self.component = component
        self.code = code
        self.reported = False


class BadValue(ValueError):
    """Spoils one row, which a reject link can take."""


ROW_ERRORS = (BadValue, ArithmeticError)


def explain(error: BaseException, at: str = "") -> str:
    """What went wrong, after the column's name if `at` is "component.column"."""
    if isinstance(error, (JobFailure, BadValue)):
        text = str(error)
    elif isinstance(error, ZeroDivisionError):
        text = "division by zero"
    elif isinstance(error, ArithmeticError):
        text = "the result is too large"
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}"
    column = at.partition(".")[2]
    return f"{column}: {text}" if column else text
