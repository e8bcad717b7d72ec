"""Components that make and write tables."""

from collections.abc import Callable, Sequence

from tjc.analysis.declarations import entries_of, is_unknown
from tjc.components.db_connections import CONNECTION, connection_of
from tjc.components.declaration import (
    BY_ITSELF,
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    InTests,
    Option,
    counter,
)
from tjc.components.formats import with_error_columns
from tjc.components.support import OPAQUE, listed, mapped
from tjc.ir.actions import Arguments, Invoke
from tjc.ir.expressions import Expr, RuntimeSchema
from tjc.ir.operators import ERROR_COLUMNS, MAIN, REJECT, Load
from tjc.ir.types import BOOL, DATETIME, STR, Kind, Schema, has_dynamic
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

# A database reads these from their written form, which saves parsing them twice.
_SENT_AS_TEXT = (Kind.INT, Kind.DECIMAL, Kind.DATE, Kind.DATETIME, Kind.FLOAT)
TABLE = Option("table", STR, REQUIRED, "Its name, or `schema.name`.")

DEFINITIONS = Option(
    "definitions",
    "SQL by column",
    None,
    'The columns of a new table, by their names in it: `{id = "INT NOT NULL"}`.',
)


def table_action(default: str = "none") -> Option:
    return Option(
        "table_action",
        STR,
        default,
        "Done first, even with no rows. `clear` is always a DELETE.",
        choices=(
            "none",
            "create",
            "create_if_missing",
            "recreate",
            "truncate",
            "clear",
        ),
    )


def table_layout(site: Site, schema: Schema, with_types: bool = False) -> Arguments:
    """What the columns' annotations say."""
    if with_types and has_dynamic(schema):
        message = "a dynamic column has no columns until rows come"
        site.report.error(site.span, message, "use tDBOutput")
    key = _column_names(site, "key") or [it.name for it in schema if it.key]
    stored_as = {it.name: it.stored_as for it in schema if it.stored_as}
    lengths = {it.name: it.length for it in schema if it.length}
    found = {
        "columns": with_types and RuntimeSchema(OPAQUE, schema),
        "key": key and listed(key),
        "stored_as": stored_as and mapped(stored_as),
        "lengths": lengths and mapped(lengths),
        "definitions": _sql_by_column(site, "definitions"),
        "expressions": _sql_by_column(site, "expressions"),
    }
    return tuple((name, value) for name, value in found.items() if value)


def _sql_by_column(site: Site, option: str) -> Expr | None:
    record, found = site.record(option), {}
    for entry in entries_of(record, "column", site.report) if record else ():
        name = entry.name.text
        if not isinstance(entry.value, tree.String):
            site.report.error(entry.span, "expected SQL", f'write `{name} = "..."`')
            continue
        found[name] = entry.value.value
        is_given = any(it.name == name for it in site.source.schema)
        if option == "expressions" and found[name].count("?") != is_given:
            hint = "a column of the rows needs one `?`, and any other takes none"
            site.report.error(entry.span, f"the SQL of `{name}` does not fit", hint)
    return mapped(found) if found else None


def _column_names(site: Site, option: str) -> list[str]:
    nodes = site.items(option) if option in site.options else ()
    return [name for node in nodes if (name := _column_name(site, node))]


def _column_name(site: Site, node: tree.Node) -> str | None:
    known = [column.name for column in site.source.schema]
    match node:
        case (
            tree.Attribute(owner=tree.Name(text="row"), name=tree.Name(text=name))
            | tree.String(value=name)
            | tree.Name(text=name)
        ):
            if name in known:
                return name
            if not is_unknown(site.source.schema):
                site.report.unknown(node.span, "column", name, known)
        case _:
            site.report.error(node.span, "expected a column", "write `row.id`")
    return None


def _load(site: Site, writer: str, options: Arguments, needs_key: str = "") -> None:
    schema, reject = site.source.schema, None
    layout = table_layout(site, schema)
    if (
        needs_key
        and "key" not in dict(layout)
        and not is_unknown(schema)
        and not site.failed
    ):
        hint = "mark a column with `@key`, or add `key=[row.id]`"
        site.report.error(site.span, f"{needs_key} needs a key", hint)
    if not needs_key and {it.name for it in ERROR_COLUMNS} <= {
        it.name for it in schema
    }:
        # A table of rejects must take the very rows that broke a key or a length.
        dropped = {"key", "lengths"} - site.nodes.keys()
        layout = tuple(it for it in layout if it[0] not in dropped)
    if site.is_linked(REJECT):
        reject = site.port(with_error_columns(site, schema, ERROR_COLUMNS), REJECT)
    as_text = frozenset(
        it.name
        for it in schema
        if it.type.kind in _SENT_AS_TEXT
        and not (it.type.pattern or reject or needs_key)
    )
    connection = (("connection", connection_of(site)[0]),)
    options = connection + site.given("table", "table_action") + options + layout
    options += site.given("identity_insert")
    site.add(Load(site.name, site.name, site.source, writer, options, as_text, reject))


def _write(site: Site) -> None:
    action = site.constant("action") if "action" in site.options else "insert"
    is_partitioned = "partitioned" in site.options and site.constant("partitioned")
    if is_partitioned and action != "insert":
        message = "only inserts can be partitioned"
        site.report.error(site.nodes["partitioned"].span, message, "remove this option")
    if action in ("insert", None):
        _load(
            site, "DatabaseWriter", site.given("partitioned") if is_partitioned else ()
        )
        return
    kept = _column_names(site, "insert_only")
    options = site.given("action") + (("insert_only", listed(kept)),) * bool(kept)
    _load(site, "KeyedWriter", options, f"the action {action}")


def _dimension(site: Site) -> None:
    tracked = {it: _column_names(site, it) for it in ("type1", "type2")}
    previous = _previous_columns(site)
    options: Arguments = tuple(
        (k, listed(names)) for k, names in tracked.items() if names
    )
    options += (("type3", mapped(previous)),) * bool(previous)
    own = ("surrogate", "start", "end", "version", "active")
    _load(site, "DimensionWriter", options + site.given(*own, "effective"), "tDBSCD")
    if site.failed:
        return
    schema = site.source.schema
    key = _column_names(site, "key") or [it.name for it in schema if it.key]
    roles = [*key, *tracked["type1"], *tracked["type2"], *previous]
    if not options:
        site.report.error(
            site.span,
            "nothing is tracked",
            "add `type1=[row.name]` or `type2=[row.city]`",
        )
    _refuse_repeats(
        site, roles, "has two roles", "a column is part of the key, or of one type"
    )
    added = [site.constant(it) for it in (own if tracked["type2"] else own[:1])]
    columns = [*(it.name for it in schema), *previous.values(), *filter(None, added)]
    _refuse_repeats(
        site,
        columns,
        "would be in the table twice",
        "tDBSCD fills it; take it out of the rows",
    )
    if has_dynamic(schema):
        site.report.error(
            site.span, "tDBSCD takes no dynamic column", "declare the columns"
        )


def _previous_columns(site: Site) -> dict[str, str]:
    record, found = site.record("type3"), {}
    for entry in entries_of(record, "column", site.report) if record else ():
        if not isinstance(entry.value, tree.String):
            hint = f'write `{entry.name.text} = "previous_{entry.name.text}"`'
            site.report.error(
                entry.span, "expected the column for its last value", hint
            )
        elif name := _column_name(site, entry.name):
            found[name] = entry.value.value
    return found


def _refuse_repeats(
    site: Site, names: Sequence[object], problem: str, hint: str
) -> None:
    for name in dict.fromkeys(it for it in names if names.count(it) > 1):
        site.report.error(site.span, f"`{name}` {problem}", hint)


def _create(site: Site) -> None:
    given = (
        ("connection", connection_of(site)[0]),
        *site.invoke("", "table", "table_action").arguments,
    )
    site.act(Invoke("prepare_table", given + table_layout(site, site.schema(), True)))


def _writer(
    name: str, doc: str, lower: Callable[[Site], None], *options: Option
) -> Declaration:
    return Declaration(
        name,
        doc,
        lower,
        Input.REQUIRED,
        (CONNECTION, TABLE, table_action(), _KEY, *options, DEFINITIONS, _EXPRESSIONS),
        (MAIN, REJECT),
        variables=(
            counter("NB_LINE", BY_ITSELF, "Incoming rows."),
            counter("NB_LINE_INSERTED", BY_ITSELF, "Rows inserted."),
            counter("NB_LINE_UPDATED", BY_ITSELF, "Rows updated."),
            counter("NB_LINE_DELETED", BY_ITSELF, "Rows deleted."),
            counter("NB_LINE_REJECTED", BY_ITSELF, "Rows refused."),
        ),
    )


def _filled(name: str, default: str | None, doc: str) -> Option:
    return Option(name, STR, default, doc, fixed=True)


_KEY = Option(
    "key", "list of columns", None, "In place of those marked `@key`, as in `[row.id]`."
)
_EXPRESSIONS = Option(
    "expressions",
    "SQL by column",
    None,
    'What the database computes: `{loaded = "now()", name = "upper(?)"}`, where `?` is the row\'s value.',
)

COMPONENTS: tuple[Declaration, ...] = (
    _writer(
        "tDBOutput",
        "Writes rows to a table. A row that the database refuses goes to `.reject`, "
        "with its SQLSTATE as `errorCode`, or fails the job.",
        _write,
        Option(
            "action",
            STR,
            "insert",
            "`insert_missing` leaves a row alone if its key is there.",
            choices=("insert", "update", "upsert", "insert_missing", "delete"),
        ),
        Option(
            "insert_only", "list of columns", None, "Those that an update leaves alone."
        ),
        Option(
            "identity_insert",
            BOOL,
            False,
            "On SQL Server, the rows give the identity column its values.",
        ),
        Option(
            "partitioned",
            BOOL,
            False,
            "A cluster may insert over [many connections](spark.md#databases).",
            fixed=True,
        ),
    ),
    _writer(
        "tDBOutputBulkExec",
        "A tDBOutput that inserts: that takes the bulk path already.",
        _write,
    ),
    _writer(
        "tDBSCD",
        "Keeps a [slowly changing dimension](databases.md#slowly-changing-dimensions). "
        "Columns of no type keep their first value.",
        _dimension,
        Option("type1", "list of columns", None, "A change overwrites every version."),
        Option(
            "type2",
            "list of columns",
            None,
            "A change ends the current version, and starts one.",
        ),
        Option(
            "type3",
            "columns",
            None,
            'A change keeps the last value: `{city = "previous_city"}`.',
        ),
        _filled(
            "surrogate",
            None,
            "The column that numbers all versions, on from its largest.",
        ),
        _filled("start", "scd_start", "The column for a version's start."),
        _filled(
            "end",
            "scd_end",
            "The column for its end, which is NULL while it is current.",
        ),
        _filled("version", None, "The column that numbers a key's versions."),
        _filled("active", None, "The column that is true for the current version."),
        Option(
            "effective",
            DATETIME,
            None,
            "When the changes took place; if not given, now.",
        ),
    ),
    Declaration(
        "tCreateTable",
        "Makes a table from a schema, with `@key` as its primary key.",
        _create,
        options=(
            CONNECTION,
            TABLE,
            SCHEMA,
            table_action("create_if_missing"),
            DEFINITIONS,
        ),
        in_tests=InTests.CAPTURED,
    ),
)
