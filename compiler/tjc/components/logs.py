"""Components that print, warn and fail."""

from typing import TYPE_CHECKING

from tjc.components.declaration import (
    BY_ITSELF,
    Declaration,
    Input,
    Option,
    Variable,
    counter,
)
from tjc.functions.declaration import Misuse
from tjc.ir.operators import MAIN, Print
from tjc.ir.types import BOOL, INT, SECRET, STR, list_of

if TYPE_CHECKING:
    from tjc.analysis.site import Site

_PRINTERS = {
    "basic": "RowPrinter",
    "table": "TablePrinter",
    "vertical": "VerticalPrinter",
}
_LABELS = ("header", "prefix", "names", "widths")


def _log_rows(site: "Site") -> None:
    printer = _PRINTERS.get(str(site.constant("mode")), "")
    is_basic = site.constant("mode") == "basic"
    options = site.given("separator", *_LABELS) if is_basic else site.given("title")
    if is_basic and site.given(*_LABELS):
        printer = "LabelledPrinter"
    for name in ("title",) if is_basic else _LABELS:
        if name in site.nodes:
            message = f"this layout has no `{name}`"
            site.report.error(
                site.nodes[name].span, message, "remove it, or see `mode`"
            )
    site.add(Print(site.name, site.name, site.source, printer, options))


def _check_exit_code(code: int) -> None:
    if not 1 <= code <= 255:
        hint = "0 means success, and the system keeps only 8 bits"
        raise Misuse(f"the exit code {code} is outside 1 to 255", hint)


def _message(default: str) -> Option:
    return Option(
        "message", SECRET.or_none(), default, "The text; secrets in it are masked."
    )


COMPONENTS = (
    Declaration(
        "tLogRow",
        "Prints rows in one of Talend's layouts.",
        _log_rows,
        Input.REQUIRED,
        options=(
            Option("mode", STR, "basic", "The layout.", choices=tuple(_PRINTERS)),
            Option("separator", STR, "|", "Between the fields of the basic layout."),
            Option("header", BOOL, False, "Basic: start with the columns' names."),
            Option("prefix", STR, "", "Basic: what each row starts with."),
            Option("names", BOOL, False, "Basic: put `name: ` before each value."),
            Option(
                "widths",
                list_of(INT),
                None,
                "Basic: pad each value to its width, on the left; if negative, on the right.",
            ),
            Option(
                "title", STR, None, "Of the other layouts; else the component's name."
            ),
        ),
        ports=(MAIN,),
        variables=(counter("NB_LINE", BY_ITSELF, "Rows printed."),),
    ),
    Declaration(
        "tMsgBox",
        "Prints a message on standard output.",
        lambda site: site.act(site.invoke("show_message", "message")),
        Input.OPTIONAL,
        options=(_message("Hello world!"),),
        ports=(MAIN,),
    ),
    Declaration(
        "tWarn",
        "Logs a warning on standard error, and goes on.",
        lambda site: site.act(site.invoke("warn", "message", "code")),
        Input.OPTIONAL,
        options=(
            _message("this is a warning"),
            Option("code", INT, 42, "A number of your own."),
        ),
        ports=(MAIN,),
        variables=(
            Variable("WARN_MESSAGES", STR.or_none(), "The last message."),
            Variable("WARN_CODE", INT.or_none(), "The last code."),
        ),
    ),
    Declaration(
        "tDie",
        "Fails the job, with a message and an exit status.",
        lambda site: site.act(site.invoke("die", "message", "code")),
        Input.OPTIONAL,
        ends_job=True,
        options=(
            _message("the end is near"),
            Option(
                "code",
                INT,
                4,
                "The exit status, from 1 to 255.",
                check=_check_exit_code,
            ),
        ),
        variables=(
            Variable("DIE_MESSAGE", STR.or_none(), "The message."),
            Variable("DIE_CODE", INT.or_none(), "The code."),
        ),
    ),
)
