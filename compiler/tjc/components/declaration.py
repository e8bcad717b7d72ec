"""How a component is declared. The checker and the reference pages both read this."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from tjc.functions.declaration import Misuse
from tjc.ir.types import BOOL, FLOAT, INT, STR, Type
from tjc.runtime import failure
lazy from tjc.analysis.site import Site

REQUIRED: object = object()
ENGINES = ("python", "polars", "spark")
# A `Variable.counts` for what the component's support code counts by itself.
BY_ITSELF = "itself"


class Input(Enum):
    NONE = "takes no rows"
    OPTIONAL = "runs once, or once for each row if it gets rows"
    REQUIRED = "takes rows"


class InTests(Enum):
    """What `tjc test` does with a component that the test says nothing of."""

    # If it only moves rows it runs, and if it writes them they are captured.
    GUARDED = "fails the test if it is reached"
    RUNS = "runs: it changes nothing outside the job, and reaches no server"
    CAPTURED = "is left out: the job needs nothing from it"


@dataclass(frozen=True)
class Option:
    name: str
    type: Type | str  # Text describes a form that the component reads for itself.
    default: object
    doc: str
    choices: tuple[str, ...] = ()
    fixed: bool = False  # It shapes the generated code, so it must be a literal.
    check: Callable[[Any], None] | None = None  # Raises Misuse for a wrong literal.


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    doc: str
    counts: str | None = None  # The port whose rows it counts, or "input".


@dataclass(frozen=True)
class Declaration:
    name: str
    doc: str
    lower: Callable[[Site], None]
    input: Input = Input.NONE
    options: tuple[Option, ...] = ()
    ports: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()  # Its own ports that start other components.
    variables: tuple[Variable, ...] = ()
    adds_variables: bool = False  # Some variables depend on its options or its rows.
    ends_job: bool = False  # A resumed job repeats the step whose condition led to it.
    in_tests: InTests = InTests.GUARDED

    @property
    def options_see_row(self) -> bool:
        return self.input is Input.OPTIONAL


def counter(name: str, port: str, doc: str) -> Variable:
    return Variable(name, INT.or_none(), doc, port)


ERROR_MESSAGE = Variable(
    "ERROR_MESSAGE", STR.or_none(), "Why it, or its subjob, failed."
)
SCHEMA = Option(
    "schema", "schema", REQUIRED, "The columns: a schema's name, or `{id: int}`."
)
JOB_SETTINGS = (
    Option("engine", STR, None, "The engine of its flows.", choices=ENGINES),
    Option(
        "default_env",
        STR,
        "Default",
        "The environment when no flag names one.",
        fixed=True,
    ),
    Option("version", STR, "0.1", "The job's version.", fixed=True),
    Option("parallel", BOOL, False, "Run its untriggered subjobs at once.", fixed=True),
    Option("resumable", BOOL, False, "Take `--checkpoint` and `--resume`.", fixed=True),
    Option("context_file", STR, None, "A file of `NAME=VALUE` lines to load first."),
)


def judged_by(judge: Callable[[Any], object], hint: str) -> Callable[[Any], None]:
    """An option's `check` that tries a literal on support code."""

    def check_literal(value: object) -> None:
        try:
            judge(value)
        except (failure.BadValue, re.error) as error:
            raise Misuse(str(error), hint) from None

    return check_literal


def check_not_negative(number: float) -> None:
    if number < 0:
        raise Misuse("this cannot be negative", "give 0 or more")


# Every component takes these, unless it has its own option of the same name.
COMMON_OPTIONS = (
    Option(
        "retries", INT, 0, "How often to try its flow again.", check=check_not_negative
    ),
    Option(
        "retry_wait",
        FLOAT,
        1,
        "Seconds before the first retry; it doubles each time.",
        check=check_not_negative,
    ),
    Option(
        "timeout",
        FLOAT,
        None,
        "Seconds after which its flow or loop fails.",
        check=check_not_negative,
    ),
    Option(
        "skip_bad_rows",
        BOOL,
        False,
        "Go on without the rows that `.reject` would get; log the first 100, and their number.",
        fixed=True,
    ),
    Option(
        "stats", BOOL, False, "Report its begin and end to tStatCatcher.", fixed=True
    ),
)
