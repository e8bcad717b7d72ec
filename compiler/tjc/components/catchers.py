"""Catchers, and the components whose events they catch."""

from tjc.components import support
from tjc.components.columns import passed_on
from tjc.components.declaration import (
    REQUIRED,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.functions.conversions import literal
from tjc.ir.actions import Invoke
from tjc.ir.operators import MAIN, Output, Produce, Select
from tjc.ir.types import BOOL, DATETIME, INT, SECRET, STR, Column, Schema, Type
from tjc.syntax import tree
lazy from tjc.analysis.graph import Node
lazy from tjc.analysis.site import Site

# The kind of event that each catcher takes.
CATCHERS = {
    "tLogCatcher": "log",
    "tStatCatcher": "stats",
    "tFlowMeterCatcher": "meters",
    "tAssertCatcher": "asserts",
}
CAUGHT_COLUMNS: dict[str, Schema] = {}  # Filled as each is declared.
_TYPES = {
    "tLogCatcher": ("tDie", "Exception", "tWarn", "Warning"),
    "tAssertCatcher": ("tAssert", "tDie", "Exception"),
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


def caught_events(node: Node) -> list[str]:
    """The keys by which the job finds it when there is an event."""
    if not (kind := CATCHERS.get(node.kind)):
        return []
    if not isinstance(types := node.option("types"), tree.Items):
        return [kind]
    named = (it.value for it in types.items if isinstance(it, tree.String))
    return [f"{kind}_{it}" for it in dict.fromkeys(named)]


def _check_types(site: Site) -> None:
    known = _TYPES[site.node.kind] if "types" in site.nodes else ()
    for item in site.items("types"):
        if not isinstance(item, tree.String) or item.value not in known:
            hint = "write one of " + ", ".join(f'"{it}"' for it in known)
            site.report.error(item.span, "this is no type of event", hint)
    if not caught_events(site.node):
        site.report.error(site.span, "this catches nothing", "remove `types`")


def _catcher(name: str, doc: str, columns: str, *options: Option) -> Declaration:
    def lower(site: Site) -> None:
        names = support.listed(columns.split())
        _check_types(site)
        call = Invoke("caught_rows", (("columns", names), *site.given(*site.options)))
        site.add(Produce(site.name, site.name, schema, call), schema)

    schema = tuple(Column(column, _type_of(column)) for column in columns.split())
    CAUGHT_COLUMNS[name] = schema
    listed = ", ".join(f"`{column}`" for column in columns.split())
    options += tuple(
        Option(it, STR, None, "The value of that column.")
        for it in ("project", "job_repository_id")
        if it in columns.split()
    )
    if name in _TYPES:
        known = ", ".join(f'`"{it}"`' for it in _TYPES[name])
        options += (Option("types", "list", None, f"Catch only these, of {known}."),)
    doc = f"{doc} Its columns are {listed}."
    return Declaration(
        name,
        doc,
        lower,
        options=options,
        ports=(MAIN,),
        in_tests=InTests.RUNS,
    )


def _meter(site: Site) -> None:
    schema = site.source.schema
    output = Output(site.port(schema), passed_on(schema))
    site.operators.append(Select(site.name, site.name, site.source, (), (output,)))
    site.job.keys_read.setdefault(f"{site.name}_NB_LINE", site.span)
    label = site.values.get("label") or literal(site.name)
    arguments = (("component", literal(site.name)), ("label", label))
    site.job.after_flow[site.name] = Invoke("report_meter", arguments)


COMPONENTS: tuple[Declaration, ...] = (
    _catcher(
        "tLogCatcher",
        "Gives a row for each warning and failure of its job.",
        "moment pid root_pid father_pid project job context priority type origin "
        "message code",
        Option("exception_type", STR, "Exception", "What `type` calls an `Exception`."),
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
        in_tests=InTests.RUNS,
    ),
    _catcher(
        "tAssertCatcher",
        "Gives a row for each tAssert that runs, and for each other failure.",
        "moment pid project job language origin status substatus description",
    ),
)
