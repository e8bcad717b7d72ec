"""Imports jobs with database components, and runs them on throwaway servers."""

import json
from datetime import datetime

import pytest

from database_servers import PASSWORD

VENDORS = {"sqlite": "SQLite", "postgresql": "Postgresql", "mysql": "Mysql"}
TYPED_PASSWORD = "enc:system.encryption.key.v1:c2VjcmV0"


def text(value):
    """As a Java string, which a query may break over lines."""
    return '"' + value.replace('"', '\\"') + '"'


class Shop:
    """A job whose database components are those of one server's vendor."""

    def __init__(self, talend, database, monkeypatch):
        self.talend, self.database, self.job = talend, database, talend.job()
        self.sql, self.last = database.sql, None
        self.vendor = VENDORS[database.type.replace("mariadb", "mysql")]
        self.own = {
            "HOST": '"127.0.0.1"',
            "PORT": f'"{database.port}"',
            "DBNAME": text(database.name),
            "USER": '"etl"',
            "PASS": TYPED_PASSWORD,
        }
        secret = f"DB_127_0_0_1_{database.name}_ETL_PASSWORD".upper()
        monkeypatch.setenv(secret, PASSWORD)

    def add(self, role, columns=None, /, on=None, **settings):
        where = {"USE_EXISTING_CONNECTION": True, "CONNECTION": on} if on else self.own
        if role in ("Commit", "Rollback", "Close"):
            where = {"CONNECTION": on}
        return self.job.add(f"t{self.vendor}{role}", columns, **where | settings)

    def then(self, first, *rest):
        """A subjob, after the one before."""
        self.job.chain(first, *rest)
        if self.last:
            self.job.link(self.last, first, "SUBJOB_OK")
        self.last = first
        return first

    def log(self, columns):
        return self.job.add("tLogRow", columns, FIELDSEPARATOR='"|"')

    def show(self, columns, query, **settings):
        source = self.add("Input", columns, QUERY=query, **settings)
        self.then(source, self.log(columns))

    def copy(self, columns, query, table, role="Output", on=None, **settings):
        source = self.add("Input", columns, on=on, QUERY=text(query))
        output = self.add(role, columns, on=on, TABLE=text(table), **settings)
        self.then(source, output)
        return output

    def lines(self, *arguments):
        return self.talend.output("Test", *arguments).splitlines()


@pytest.fixture
def shop(talend, database, monkeypatch):
    database.sql(
        "create table people (id int primary key, name varchar(20), score float)",
        "insert into people values (1, 'O''Neil', 2.75), (2, ' Ann ', null)",
    )
    return Shop(talend, database, monkeypatch)


def test_input_coerces_as_jdbc_and_shares_one_connection(shop):
    query = '"select id, score, name, 9\r\n  from people -- all\r\n  order by id"'
    trims = [{"SCHEMA_COLUMN": "name", "TRIM": True}]
    shop.show("id String, score Integer, name String", query, TRIM_COLUMN=trims)
    shop.show("id Boolean, gone String, n int", '"select id from people where id = 2"')
    assert shop.lines() == ["1|2|O'Neil", "2||Ann", "true||0"]
    source = shop.talend.source()
    assert source.count("tDBConnection") == 1
    assert "c2VjcmV0" not in source and "\r" not in source


def test_pasted_values_are_bound_where_that_means_the_same(shop):
    shop.job.context(
        name="Neil", table="people", id=("Integer", "2"), ids="1','2", test="id = 1"
    )
    for condition in (
        """name like '%''" + context.name + "'\"""",
        """id = " + context.id + " order by " + (context.id - 1)""",
        """id in ('" + context.ids + "') and " + context.test""",
    ):
        shop.show("id int", f'"select id from " + context.table + " where {condition}')
    assert shop.lines() == ["1", "2", "1"]
    source = shop.talend.source()
    assert "from {context.table:ident} where id = {context.id} order by {" in source
    assert "in ('{context.ids:sql}') and {context.test:sql}" in source
    assert shop.lines("--context_param", "name=' or '' = '") == ["2", "1"]


def test_output_makes_its_table_and_skips_or_rejects_refused_rows(shop):
    columns = (
        "id int key=true, name String length=9 originalDbColumnName=Full_Name, "
        "rank_ Integer nullable=false defaultValue=7"
    )
    rows = "select id, name, 1 from people union all select 1, 'Again', 1"
    shop.copy(columns, rows, "made", TABLE_ACTION="DROP_IF_EXISTS_AND_CREATE")
    output = shop.copy(columns, "select 2, 'Bo', 1 union all select 3, 'Cy', 1", "made")
    shop.job.link(output, shop.log("id int, name String"), "REJECT")
    assert shop.lines() == ["2|Bo"]
    shop.sql("insert into made (id) values (4)")
    assert shop.sql("select * from made order by id") == [
        (1, "O'Neil", 1),
        (2, " Ann ", 1),
        (3, "Cy", 1),
        (4, None, 7),
    ]
    assert 'Full_Name = "VARCHAR(9)"' in shop.talend.source()


def test_data_actions_field_options_and_additional_columns(shop):
    columns = "id int key=true, name String, score Integer"
    fields = [
        {"SCHEMA_COLUMN": name, "UPDATE_KEY": name == "id", "INSERTABLE": True}
        | {"UPDATABLE": name == "name"}
        for name in ("id", "name", "score")
    ]
    shop.copy(
        columns,
        "select 1, 'Al', 5 union all select 3, 'Cy', 5",
        "people",
        DATA_ACTION="INSERT_OR_UPDATE",
        USE_FIELD_OPTIONS=True,
        FIELD_OPTIONS=fields,
    )
    added = [
        {"NAME": '"name"', "SQL": '"upper(?)"', "POS": "REPLACE", "REFCOL": "name"},
        {"NAME": '"score"', "SQL": '"17 % 9"', "POS": "AFTER", "REFCOL": "name"},
    ]
    for row, action in (("4, 'di'", "INSERT"), ("3, 'cyd'", "UPDATE")):
        shop.copy(
            "id int key=true, name String",
            f"select {row}",
            "people",
            DATA_ACTION=action,
            ADD_COLS=added,
        )
    shop.copy("id int key=true", "select 2", "people", DATA_ACTION="DELETE")
    assert shop.lines() == []
    assert shop.sql("select * from people order by id") == [
        (1, "Al", 2.75),
        (3, "CYD", 8),
        (4, "DI", 8),
    ]


def test_a_new_table_has_columns_that_no_row_fills(shop):
    fields = [
        {"SCHEMA_COLUMN": it, "INSERTABLE": it == "name"} for it in ("id", "name")
    ]
    added = {
        "NAME": '"n"',
        "SQL": '"1 + 1"',
        "DATATYPE": "INT",
        "POS": "BEFORE",
        "REFCOL": "name",
    }
    shop.copy(
        "id int key=true defaultValue=7, name String",
        "select 1, 'Al'",
        "made",
        TABLE_ACTION="CREATE",
        USE_FIELD_OPTIONS=True,
        FIELD_OPTIONS=fields,
        ADD_COLS=[added],
    )
    assert shop.lines() == []
    assert shop.sql("select * from made") == [(7, 2, "Al")]
    assert "DEFAULT 7 NOT NULL PRIMARY KEY" in shop.talend.source()


def test_numbers_go_into_columns_of_other_types(shop):
    shop.sql("create table sums (n int, m int, f double precision, t varchar(30))")
    columns = "n BigDecimal, m Double, f Float, t Float"
    shop.copy(columns, "select 5.00, 6.0, 0.1, 0.123456789", "sums")
    assert shop.lines() == []
    assert shop.sql("select * from sums") == [(5, 6, 0.1, "0.12345679")]


def test_a_connection_that_nothing_links_is_one_transaction(shop):
    on = shop.add("Connection")
    shop.copy("id int", "select 3", "people", on=on)
    shop.then(shop.add("Rollback", on=on, CLOSE=False))
    shop.copy("id int", "select 4", "people", on=on)
    shop.then(shop.add("Row", on=on, QUERY='"drop table missing"'))
    parameters = [
        {"PARAMETER_INDEX": 2, "PARAMETER_TYPE": "Int", "PARAMETER_VALUE": "row3.id"},
        {"PARAMETER_INDEX": 1, "PARAMETER_TYPE": "String", "PARAMETER_VALUE": '"B"'},
    ]
    change = shop.add(
        "Row",
        on=on,
        QUERY="\"update people set name = ? where id = ? and name <> '?'\"",
        USE_PREPAREDSTATEMENT=True,
        SET_PREPAREDSTATEMENT_PARAMETERS=parameters,
    )
    shop.job.link(
        source := shop.add("Input", "id int", on=on, QUERY='"select 2"'),
        change,
        name="row3",
    )
    shop.then(source)
    for _ in range(2):  # The second finds it closed.
        shop.then(shop.add("Commit", on=on, CLOSE=True))
    shop.then(shop.add("Close", on=on))
    done = shop.talend.run()
    assert done.returncode == 0 and "missing" in done.stderr, done.stderr
    assert shop.sql("select id, name from people order by id") == [
        (1, "O'Neil"),
        (2, "B"),
        (4, None),
    ]


def test_a_failed_statement_ends_the_job_only_if_it_did_in_talend(shop):
    shop.then(shop.add("Row", QUERY='"no such statement"'))
    shop.then(
        shop.add("Row", "x String", QUERY='"delete from people"'), shop.log("x String")
    )
    shop.then(shop.add("Row", QUERY='"nor this one"', DIE_ON_ERROR=True))
    done = shop.talend.run()
    assert (done.returncode, done.stdout) == (1, "\n")
    assert shop.sql("select * from people") == []


def test_a_dimension_a_bulk_load_and_an_elt_statement(shop):
    def listed(name):
        return [{"NAME": name}]

    source = shop.add(
        "Input", "id int, name String", QUERY='"select id, name from people"'
    )
    dimension = shop.add(
        "SCD",
        "sk int, id int, name String length=20, since Date, until Date",
        TABLE='"history"',
        TABLE_ACTION="CREATE_IF_NOT_EXISTS",
        SOURCE_KEYS=listed("id"),
        SURROGATE_KEY="sk",
        USE_L2=True,
        L2_FIELDS=listed("name"),
        L2_STARTDATE_FIELD="since",
        L2_ENDDATE_FIELD="until",
    )
    shop.then(source, dimension)
    shop.copy(
        "id int",
        "select 2",
        "chosen",
        "OutputBulkExec",
        TABLE_ACTION="DROP_IF_EXISTS_AND_CREATE",
    )
    job, kind = shop.job, f"tELT{shop.vendor}"
    mapper = job.add(
        f"{kind}Map",
        data="""<nodeData><InputTables name="people" tableName="people" joinType="NO_JOIN"/>
        <InputTables name="c" alias="c" tableName="chosen" joinType="INNER_JOIN">
          <DBMapperTableEntries name="id" operator="=" expression="people.id" join="true"/></InputTables>
        <OutputTables name="out"><DBMapperTableEntries name="id" expression="c.id + context.step"/>
          <FilterEntries expression="people.score is null"/></OutputTables></nodeData>""",
        **shop.own,
    )
    job.context(step=("Integer", "10"))
    job.link(job.add(f"{kind}Input"), mapper, "TABLE", "people")
    job.link(
        mapper, job.add(f"{kind}Output", {"TABLE": "id int"}), "TABLE", "chosen", "out"
    )
    shop.then(mapper)
    assert shop.lines() == []
    shop.sql("update people set name = 'Al' where id = 1")
    assert shop.lines() == []
    assert shop.sql("select id from chosen order by id") == [(2,), (12,)]
    current = "select sk, name from history where until is null order by sk"
    assert shop.sql(current) == [(2, " Ann "), (3, "Al")]


def test_what_mysql_commits_by_itself_needs_no_commit(talend, mariadb, monkeypatch):
    shop = Shop(talend, mariadb, monkeypatch)
    on = shop.then(shop.add("Connection"))
    shop.then(shop.add("Row", on=on, QUERY='"create table made (id int)"'))
    shop.then(shop.add("Commit", on="gone"))
    assert shop.lines() == []
    assert shop.sql("show tables") == [("made",)]


def test_a_procedure_and_a_table_made_apart(talend, mariadb, monkeypatch):
    mariadb.sql("create procedure twice(n int, out m int) set m = 2 * n")
    shop, columns = Shop(talend, mariadb, monkeypatch), "n int, m Integer"
    shop.then(
        shop.job.add(
            "tCreateTable",
            "n int key=true, m Integer",
            DBTYPE="MYSQL",
            TABLE='"pairs"',
            TABLEACTION="DROP_IF_EXIST_CREATE",
            **shop.own,
        )
    )
    ways = [{"COLUMN": "n", "TYPE": "IN"}, {"COLUMN": "m", "TYPE": "OUT"}]
    shop.then(
        shop.add("Input", "n int", QUERY='"select 21"'),
        shop.add("SP", columns, SP_NAME='"twice"', SP_ARGS=ways),
        shop.add("Output", columns, TABLE='"pairs"'),
    )
    assert shop.lines() == []
    assert shop.sql("select * from pairs") == [(21, 42)]


def test_a_schema_goes_before_tables_and_is_no_search_path(
    talend, postgresql, monkeypatch
):
    postgresql.sql(
        "create schema sales",
        "create table t as select true b, time '10:30' t, '{a b,c}'::text[] a",
    )
    shop = Shop(talend, postgresql, monkeypatch)
    shop.job.context(schema="sales")
    shop.own["SCHEMA_DB"] = "context.schema"
    shop.copy(
        "b String, t Date, a String", "select * from t", "u", TABLE_ACTION="CREATE"
    )
    assert shop.lines() == shop.lines("--context_param", "schema=") == []
    rows = [("t", datetime(1970, 1, 1, 10, 30), '{"a b",c}')]
    assert shop.sql("select * from sales.u") == shop.sql("select * from u") == rows


def properties(**values):
    """A document like those of Studio's newer components; `__` in a name is a dot."""
    root = {"@type": "Properties"}
    for path, value in values.items():
        *groups, name = path.split("__")
        place = root
        for group in groups:
            place = place.setdefault(group, {})
        if isinstance(value, bool):
            value = {"@type": "boolean", "value": value}
        place[name] = {"storedValue": value}
    return json.dumps(root)


def test_jdbc_components_with_json_settings_and_a_url_from_the_context(
    shop, monkeypatch
):
    database, job = shop.database, shop.job
    server = f"//127.0.0.1:{database.port}/" * bool(database.port)
    job.context(url=f"jdbc:{database.type}:{server}{database.name}")
    monkeypatch.setenv("DB_URL_ETL_PASSWORD", PASSWORD)
    on = job.add(
        "tJDBCConnection",
        PROPERTIES=properties(
            connection__jdbcUrl="context.url",
            connection__userPassword__userId='"etl"',
            connection__userPassword__password=TYPED_PASSWORD,
            useAutoCommit=True,
            autocommit=False,
        ),
    )
    settings = properties(
        referencedComponent__componentInstanceId=on,
        sql='"select name from people where id = 2"',
        trimStringOrCharColumns=True,
    )
    shop.then(on)
    shop.then(
        job.add("tJDBCInput", "name String", PROPERTIES=settings),
        shop.log("name String"),
    )
    assert shop.lines() == ["Ann"]


def test_snowflake_reads_a_whole_table_and_upserts(talend):
    job, columns = talend.job(), "id int key=true, name String"
    on = job.add(
        "tSnowflakeConnection",
        PROPERTIES=properties(
            account='"acme"', db='"SHOP"', warehouse='"W"', autoCommit=True
        ),
    )
    common = {
        "connection__referencedComponent__componentInstanceId": on,
        "connection__autoCommit": True,
        "table__tableName": '"people"',
        "convertColumnsAndTableToUppercase": True,
    }
    source = job.add(
        "tSnowflakeInput",
        columns,
        PROPERTIES=properties(**common, condition='"id > 1"'),
    )
    settings = properties(
        **common, outputAction={"name": "UPSERT"}, useSchemaKeysForUpsert=True
    )
    job.chain(source, job.add("tSnowflakeOutput", columns, PROPERTIES=settings))
    job.link(on, source, "SUBJOB_OK")
    assert talend.imported()["Test"].status == "converted"
    source = talend.source()
    assert 'select "ID", "NAME" from "PEOPLE" where id > 1' in source
    for option in ('options="warehouse=W"', 'action="upsert"', "key=[row.id]"):
        assert option in source


def test_no_password_is_copied(talend):
    job = talend.job()
    job.add(
        "tOtherInput", PROPERTIES=properties(a__password="hunter1", a__host='"far"')
    )
    job.add("tOtherInput", JDBC_URL='"jdbc:oracle:thin:scott/hunter2@far:1521:x"')
    query = text("create user bo identified by 'hunter3'")
    job.add("tJDBCRow", URL='"jdbc:mysql://far/x?password=hunter4"', QUERY=query)
    job.add("tMSSqlRow", PROPERTIES='"password=hunter5"', QUERY='"select 1"')
    source = talend.source()
    assert "hunter" not in source
    assert "a.host" in source and "create user bo identified by '{" in source
