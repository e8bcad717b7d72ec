"""Components that measure time."""

from tjc.components.declaration import Declaration, InTests, Option, Variable
from tjc.diagnostics import suggestion
from tjc.functions.conversions import literal
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.types import BOOL, INT, STR
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_START = "tChronometerStart"


def _since(site: Site) -> Arguments:
    node = site.nodes.get("since")
    starts = [name for name, it in site.job.graph.nodes.items() if it.kind == _START]
    name = node.text if isinstance(node, tree.Name) else ""
    if name in starts:
        return (("since", literal(name)),)
    if node and not (name and site.job.may_be_skipped(name)):
        hint = suggestion(name, starts) if starts else f"add `watch = {_START}()`"
        site.report.error(node.span, f"expected the name of a {_START}", hint)
    return ()


def _stop(site: Site) -> None:
    echo = tuple(("echo", value) for _, value in site.given("print"))
    site.act(Invoke("stop_chronometer", _since(site) + site.given("caption") + echo))


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        _START,
        "Notes the time, for a tChronometerStop.",
        lambda site: site.act(site.invoke("start_chronometer")),
        variables=(Variable("STARTTIME", INT, "Milliseconds since 1970."),),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tChronometerStop",
        "Measures the time since a tChronometerStart, or since the job's start.",
        _stop,
        options=(
            Option("since", "component", None, f"The name of a {_START}."),
            Option("print", BOOL, True, "Print the duration."),
            Option("caption", STR.or_none(), None, "Printed before the duration."),
        ),
        variables=(
            Variable("DURATION", INT, "In milliseconds."),
            Variable("STOPTIME", INT, "Milliseconds since 1970."),
        ),
        in_tests=InTests.RUNS,
    ),
)
