"""Components that run SQL or stored code."""

from dataclasses import replace

from tjc.analysis.declarations import annotated, entries_of, type_of
from tjc.components.columns import computed, passed_on
from tjc.components.db_connections import CONNECTION, connection_of
from tjc.components.db_tables import DEFINITIONS, TABLE, table_action, table_layout
from tjc.components.declaration import (
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    Variable,
    counter,
)
from tjc.components.formats import ROWS_READ, add_scan, reject_schema
from tjc.components.sql import check_query
from tjc.components.support import OPAQUE, listed, named_code
from tjc.functions.conversions import literal
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import POISON, Expr, Items, Literal, Made, Once, RuntimeSchema
from tjc.ir.operators import MAIN, REJECT, Let, Output, Produce, Select, Unnest
from tjc.ir.types import BOOL, INT, STR, Column, Kind, Schema, has_dynamic, list_of
lazy from tjc.analysis.site import Site

# While these are at work, anything may be done with the database, and for any time.
_CALLS_OUT = ("tFlowToIterate", "tRunJob", "tDBCommit", "tDBRollback", "tDBClose")
_WRITES = ("tDBOutput", "tDBOutputBulkExec", "tDBSCD", "tDBRow")


def _statement(site: Site) -> Arguments:
    connection, types = connection_of(site)
    node, is_mysql = site.nodes.get("query"), set(types) <= {"mysql", "mariadb"}
    query = check_query(node, site.scope, is_mysql) if node else POISON
    return ("connection", connection), ("query", query)


def _read(site: Site) -> None:
    schema, layout = site.schema(), site.job.layout
    options = _statement(site) + site.given("trim")
    if site.constant("coerce"):
        options += (("coerce", named_code("coerced_columns")),)
    if (key := site.constant("partition_by")) is not None:
        whole = [it.name for it in schema if it.type.kind is Kind.INT]
        if key not in whole:
            site.report.unknown(
                site.nodes["partition_by"].span, "int column", str(key), whole
            )
        options += site.given("partition_by")
    kinds = {node.kind for node in layout.members[layout.start[site.node]]}
    types = () if site.failed else tuple(connection_of(site)[1])
    # A reader of a SQLite file keeps every other connection from writing to it.
    locks_out = kinds.intersection(_WRITES) and "sqlite" in types
    if locks_out or kinds.intersection(_CALLS_OUT):
        options += (("at_once", literal(True)),)
    reader = "Dynamic" * has_dynamic(schema) + "DatabaseReader"
    add_scan(site, reader, schema, options, databases=types)


def _for_each_row(
    site: Site, function: str, arguments: Arguments, gives: Schema | None
) -> None:
    """Call the function in the flow's own session; the columns that it gives are added."""
    named = dict(arguments)
    if not isinstance(named["connection"], Literal):
        named["connection"] = Once(OPAQUE, (named["connection"],), "database")
    reject = site.port(reject_schema(site), REJECT) if site.is_linked(REJECT) else None
    named |= {"rejects": literal(True)} if reject else {}
    call = Made(
        OPAQUE, (named_code("flow"), *named.values()), function, tuple(named), True
    )
    step = Unnest("results", call, gives) if gives else Let("", call)
    replaced = {column.name for column in gives or ()}
    kept = tuple(it for it in site.source.schema if it.name not in replaced)
    values = passed_on(kept) + passed_on(gives or (), "results")
    output = Output(site.port(kept + (gives or ())), values)
    site.operators.append(
        Select(site.name, site.name, site.source, (step,), (output,), reject)
    )


def _once(site: Site, call: Invoke) -> None:
    site.act(call)
    for edge in site.node.outgoing:
        if edge.port == REJECT:
            hint = "use `.on_component_error`"
            site.report.error(edge.span, f"`{site.name}` gets no rows to reject", hint)


def _run(site: Site) -> None:
    stops = site.constant("die_on_error")
    if not site.is_fed:
        _once(site, Invoke("execute_sql" if stops else "try_sql", _statement(site)))
        return
    if stops is False:
        message = "`die_on_error` is for a statement that gets no rows"
        hint = "link `.reject`, or say skip_bad_rows=True"
        site.report.error(site.nodes["die_on_error"].span, message, hint)
    _for_each_row(site, "execute_for_row", _statement(site), None)


def _call(site: Site) -> None:
    values, outputs = _parameters(site)
    gives = tuple(outputs.values())
    arguments: Arguments = (
        ("connection", connection_of(site)[0]),
        ("name", site.value("name")),
        ("values", Items(list_of(OPAQUE), tuple(values))),
    )
    if "returns" in site.nodes:
        if outputs:
            message, hint = (
                "a function has no OUT parameters",
                "give each parameter a value",
            )
            site.report.error(site.nodes["returns"].span, message, hint)
        gives = site.schema("returns")
    else:
        arguments += (("outputs", listed(outputs)),)
    arguments += (("columns", RuntimeSchema(OPAQUE, gives)),)
    if site.is_fed:
        _for_each_row(site, "call_stored_for_row", arguments, gives)
    elif gives and site.is_linked(MAIN) and not site.is_linked(REJECT):
        site.add(
            Produce(site.name, site.name, gives, Invoke("call_stored", arguments)),
            gives,
        )
    else:
        _once(site, Invoke("call_stored", arguments))


def _parameters(site: Site) -> tuple[list[Expr], dict[int, Column]]:
    """Each one's value, and by position those that come back."""
    record, values, outputs = site.record("parameters"), [], {}
    for at, entry in enumerate(
        entries_of(record, "parameter", site.report) if record else ()
    ):
        value: Expr = literal(None)
        if entry.type and not entry.value:
            outputs[at] = annotated(
                entry, type_of(entry.type, site.report), site.report
            )
        else:
            column, value = computed(entry, site.scope)
            outputs |= {at: column} if entry.type else {}
        values.append(value)
    return values, outputs


def _insert_selected(site: Site) -> None:
    schema = site.schema()
    layout = (*site.given("table", "table_action"), *table_layout(site, schema, True))
    site.act(Invoke("insert_selected", _statement(site) + layout))


_QUERY = Option(
    "query",
    "SQL",
    REQUIRED,
    "In an f-string, `{x}` is bound, `{x:ident}` is a name, and `{x:sql}` is pasted in.",
)
_LAST_QUERY = Variable(
    "QUERY", STR.or_none(), "The statement as it was sent, without its values."
)
_AFFECTED = Variable(
    "NB_LINE_AFFECTED", INT.or_none(), "Rows that its last run changed."
)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tDBInput",
        "Streams a query's rows. Columns are taken by position, and checked against their types.",
        _read,
        options=(
            CONNECTION,
            _QUERY,
            SCHEMA,
            Option("trim", BOOL, False, "Remove the spaces around each text."),
            Option(
                "coerce",
                BOOL,
                False,
                "[Make the result fit the schema](databases.md#queries), as JDBC does.",
                fixed=True,
            ),
            Option(
                "partition_by",
                STR,
                None,
                "An `int` column, in [ranges](spark.md#databases) of which a cluster may read.",
                fixed=True,
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ, _LAST_QUERY),
    ),
    Declaration(
        "tDBRow",
        "Runs a statement, or several with `;` between them.",
        _run,
        Input.OPTIONAL,
        (
            CONNECTION,
            _QUERY,
            Option(
                "die_on_error",
                BOOL,
                True,
                "If False, a lone statement that fails is logged, and counts as a success.",
                fixed=True,
            ),
        ),
        (MAIN, REJECT),
        variables=(
            counter("NB_LINE", "input", "Incoming rows."),
            _AFFECTED,
            _LAST_QUERY,
        ),
        in_tests=InTests.CAPTURED,
    ),
    Declaration(
        "tDBSP",
        "Calls a stored procedure or function. What comes back is added to the row.",
        _call,
        Input.OPTIONAL,
        (
            CONNECTION,
            Option("name", STR, REQUIRED, "A plain or dotted name."),
            Option(
                "parameters",
                "parameters",
                None,
                "In order, as in `{id = row.id, total: int, n: int = 0}`: IN, OUT and INOUT.",
            ),
            Option(
                "returns", "schema", None, "For a function: the columns of its result."
            ),
        ),
        (MAIN, REJECT),
    ),
    Declaration(
        "tELTOutput",
        "Inserts a query's rows into a table, inside the database.",
        _insert_selected,
        options=(
            CONNECTION,
            TABLE,
            _QUERY,
            replace(SCHEMA, doc="The table's columns, in the query's order."),
            table_action(),
            DEFINITIONS,
        ),
        variables=(_AFFECTED, _LAST_QUERY),
        in_tests=InTests.CAPTURED,
    ),
)
