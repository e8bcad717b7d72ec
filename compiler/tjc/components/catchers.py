"""Catchers, and the components whose events they catch."""

from typing import TYPE_CHECKING

from tjc.components import support
from tjc.components.columns import passed_on
from tjc.components.declaration import REQUIRED, Declaration, Input, Option, counter
from tjc.functions.conversions import literal
from tjc.ir.actions import Invoke
from tjc.ir.operators import MAIN, Output, Produce, Select
from tjc.ir.types import BOOL, DATETIME, INT, SECRET, STR, Column, Type

if TYPE_CHECKING:
    from tjc.analysis.site import Site

# The kind of event that each catcher takes.
CATCHERS = {
    "tLogCatcher": "log",
    "tStatCatcher": "stats",
    "tFlowMeterCatcher": "meters",
    "tAssertCatcher": "asserts",
}
_NUMBERS = ("system_pid", "priority", "code", "duration", "count", "reference")
_CERTAIN = ("pid", "root_pid", "father_pid", "job", "context", "type", "message_type")
_RUN = (
    "moment pid father_pid root_pid system_pid project job job_repository_id "
    "job_version context origin"
)


def _type_of(column: str) -> Type:
    if column == "moment":
        return DATETIME
    return (INT if column in _NUMBERS else STR).or_none(column not in _CERTAIN)


def _catcher(name: str, doc: str, columns: str) -> Declaration:
    def lower(site: "Site") -> None:
        names = support.listed(columns.split())
        call = Invoke("caught_rows", (("columns", names),))
        site.add(Produce(site.name, site.name, schema, call), schema)

    schema = tuple(Column(column, _type_of(column)) for column in columns.split())
    listed = ", ".join(f"`{column}`" for column in columns.split())
    return Declaration(name, f"{doc} Its columns are {listed}.", lower, ports=(MAIN,))


def _meter(site: "Site") -> None:
    schema = site.source.schema
    output = Output(site.port(schema), passed_on(schema))
    site.operators.append(Select(site.name, site.name, site.source, (), (output,)))
    site.job.keys_read.setdefault(f"{site.name}_NB_LINE", site.span)
    label = site.values.get("label") or literal(site.name)
    arguments = (("component", literal(site.name)), ("label", label))
    site.job.after_flow[site.name] = Invoke("report_meter", arguments)


COMPONENTS = (
    _catcher(
        "tLogCatcher",
        "Gives a row for each warning and failure of its job.",
        "moment pid root_pid father_pid project job context priority type origin "
        "message code",
    ),
    _catcher(
        "tStatCatcher",
        "Gives a row when its job, or a component with `stats=True`, begins and ends.",
        f"{_RUN} message_type message duration",
    ),
    Declaration(
        "tFlowMeter",
        "Counts the rows that pass, for tFlowMeterCatcher and the `info` log.",
        _meter,
        Input.REQUIRED,
        options=(Option("label", STR, None, "If not given, the component's name."),),
        ports=(MAIN,),
        variables=(counter("NB_LINE", MAIN, "Rows."),),
    ),
    _catcher(
        "tFlowMeterCatcher",
        "Gives a row for each tFlowMeter, when its flow has succeeded.",
        f"{_RUN} label count reference thresholds",
    ),
    Declaration(
        "tAssert",
        "Checks a condition. If it is false, the job fails.",
        lambda site: site.act(
            site.invoke("check_assertion", "condition", "description", "die_on_error")
        ),
        Input.OPTIONAL,
        options=(
            Option("condition", BOOL.or_none(), REQUIRED, "What must hold."),
            Option("description", SECRET, "the condition holds", "What it means."),
            Option("die_on_error", BOOL, True, "If not, a false condition only warns."),
        ),
        ports=(MAIN,),
    ),
    _catcher(
        "tAssertCatcher",
        "Gives a row for each tAssert that runs, and for each other failure.",
        "moment pid project job language origin status substatus description",
    ),
)
