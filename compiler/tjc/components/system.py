"""tSystem, which runs another program."""

import codecs
from functools import partial

from tjc.analysis.expressions import reported
from tjc.components.columns import passed_on
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    Option,
    Variable,
)
from tjc.components.orchestration import check_positive
from tjc.components.state import assignments
from tjc.components.support import mapped
from tjc.functions.conversions import as_text
from tjc.functions.declaration import Misuse
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import Items
from tjc.ir.operators import MAIN, Each, Produce
from tjc.ir.types import BOOL, FLOAT, INT, OBJECT, SECRET, STR, Column, list_of
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_LINE = Column("outputline", STR)
_DESTINATIONS = ("console", "capture", "both")


def _check_command(site: Site) -> None:
    command, node = site.value("command"), site.nodes.get("command")
    if isinstance(node, tree.Items) and not node.items and not site.failed:
        site.report.error(node.span, "the command is empty", 'write `["ls", "-l"]`')
    kinds = [command.type.item, *(part.type for part in command.operands)]
    if node and any(kind and kind.secret for kind in kinds):
        message = "a secret cannot be an argument: every user could see it"
        site.report.error(node.span, message, "pass it in `env` or `input`")


def _environment(site: Site) -> Arguments:
    values = {}
    for name, node, value in assignments(site, "env"):
        if "=" in name.text:
            message = "an environment variable's name cannot hold `=`"
            site.report.error(name.span, message, "remove it")
        values[name.text] = reported(node, site.scope, partial(as_text, value))
    mapping = mapped(values)
    return (("env", mapping),) if values else ()


def _system(site: Site) -> None:
    _check_command(site)
    arguments = site.given(*site.options) + _environment(site)
    if site.constant("output") != "rows":
        if not site.is_fed and site.is_linked(MAIN):
            message = f"`{site.name}` has no rows to give"
            hint = 'say output="rows"; to run something next, use `.on_subjob_ok`'
            site.report.error(site.span, message, hint)
        else:
            site.act(Invoke("run_command", arguments))
    elif site.is_fed:
        kept = tuple(it for it in site.source.schema if it.name != _LINE.name)
        row = Items(list_of(OBJECT), passed_on(kept))
        call, schema = Invoke("command_rows", (*arguments, ("row", row))), (
            *kept,
            _LINE,
        )
        each = Each(site.name, site.name, site.source, call, schema, streams=True)
        site.add(each, schema)
    else:
        call = Invoke("command_rows", arguments)
        site.add(Produce(site.name, site.name, (_LINE,), call, streams=True), (_LINE,))


def _check_encoding(encoding: str) -> None:
    try:
        codecs.getincrementaldecoder(encoding)
        "".encode(encoding)
    except (LookupError, ValueError):
        raise Misuse(f"unknown encoding {encoding!r}", 'try "cp1252"') from None


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tSystem",
        "Runs a program, without a shell. Secrets in its output are masked.",
        _system,
        Input.OPTIONAL,
        options=(
            Option(
                "command", list_of(STR), REQUIRED, 'As in `["gzip", "-9", "a.csv"]`.'
            ),
            Option("directory", STR.or_none(), None, "The folder that it runs in."),
            Option(
                "env",
                "assignments",
                None,
                'More environment variables, as in `{TZ = "UTC"}`. None removes one.',
            ),
            Option("input", SECRET.or_none(), None, "The text on its standard input."),
            Option(
                "timeout",
                FLOAT.or_none(),
                None,
                "Seconds after which it is ended, and the job fails.",
                check=check_positive,
            ),
            Option("die_on_error", BOOL, True, "Whether a nonzero exit fails the job."),
            Option(
                "output",
                STR,
                "console",
                "Where its standard output goes. Rows have the column `outputline`.",
                choices=(*_DESTINATIONS, "rows"),
            ),
            Option(
                "error_output",
                STR,
                "console",
                "Where its standard error goes.",
                choices=_DESTINATIONS,
            ),
            Option(
                "encoding",
                STR,
                "utf-8",
                "Of its input and output.",
                check=_check_encoding,
            ),
        ),
        ports=(MAIN,),
        variables=(
            Variable("EXIT_VALUE", INT.or_none(), "Its exit status."),
            Variable("OUTPUT", STR.or_none(), "The captured lines, if any."),
            Variable("ERROROUTPUT", STR.or_none(), "The captured error lines, if any."),
        ),
    ),
)
