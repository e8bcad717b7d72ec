"""Components that print, warn and fail."""

from tjc.components.declaration import (
    BY_ITSELF,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
    counter,
)
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Invoke
from tjc.ir.operators import MAIN, Print
from tjc.ir.types import BOOL, INT, SECRET, STR, list_of
lazy from tjc.analysis.site import Site

_PRINTERS = {
    "basic": "RowPrinter",
    "table": "TablePrinter",
    "vertical": "VerticalPrinter",
}
_LABELS = ("header", "prefix", "names", "widths")


def _log_rows(site: Site) -> None:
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


def _message_box(site: Site) -> None:
    if site.constant("ask") or "choices" in site.nodes:
        message = ("message", site.value("message"))
        site.act(Invoke("ask", (message, *site.given("choices"))))
    else:
        site.act(site.invoke("show_message", "message"))


def _with_priority(site: Site, function: str, *names: str) -> None:
    arguments = site.invoke(function, *names).arguments + site.given("priority")
    site.act(Invoke(function, arguments))


def _die(site: Site) -> None:
    if not site.constant("exit_zero"):
        _with_priority(site, "die", "message", "code")
        return
    if node := site.nodes.get("code"):
        site.report.error(node.span, "with exit_zero the code is 0", "remove `code`")
    _with_priority(site, "die_with_zero", "message")


def _priority(default: int) -> Option:
    return Option("priority", INT, default, "For tLogCatcher: 1, trace, to 6, fatal.")


def _check_exit_code(code: int) -> None:
    if not 1 <= code <= 255:
        hint = "0 means success, and the system keeps only 8 bits"
        raise Misuse(f"the exit code {code} is outside 1 to 255", hint)


def _message(default: str) -> Option:
    return Option(
        "message", SECRET.or_none(), default, "The text; secrets in it are masked."
    )


COMPONENTS: tuple[Declaration, ...] = (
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
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tMsgBox",
        "Prints a message on standard output, and can read an answer.",
        _message_box,
        Input.OPTIONAL,
        options=(
            _message("Hello world!"),
            Option("ask", BOOL, False, "Read a line of standard input.", fixed=True),
            Option("choices", list_of(STR), None, "Ask for one of these answers."),
        ),
        ports=(MAIN,),
        variables=(
            Variable(
                "RESULT",
                STR.or_none(),
                "The answer, or its place among the choices, from 0.",
            ),
        ),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tWarn",
        "Logs a warning on standard error, and goes on.",
        lambda site: _with_priority(site, "warn", "message", "code"),
        Input.OPTIONAL,
        options=(
            _message("this is a warning"),
            Option("code", INT, 42, "A number of your own."),
            _priority(4),
        ),
        ports=(MAIN,),
        variables=(
            Variable("WARN_MESSAGES", STR.or_none(), "The last message."),
            Variable("WARN_CODE", INT.or_none(), "The last code."),
            Variable("WARN_PRIORITY", INT.or_none(), "The last priority."),
        ),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tDie",
        "Fails the job, with a message and an exit status.",
        _die,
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
            _priority(5),
            Option(
                "exit_zero",
                BOOL,
                False,
                "Exit with 0, unless something else fails. A child job still fails.",
                fixed=True,
            ),
        ),
        variables=(
            Variable("DIE_MESSAGE", STR.or_none(), "The message."),
            Variable("DIE_CODE", INT.or_none(), "The code."),
            Variable("DIE_PRIORITY", INT.or_none(), "The priority."),
        ),
        in_tests=InTests.RUNS,
    ),
)
