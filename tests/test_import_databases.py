"""Imports jobs with database components, and runs them on throwaway servers."""

import json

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
        kind = f"t{VENDORS[self.database.type.replace('mariadb', 'mysql')]}{role}"
        return self.job.add(kind, columns, **where | settings)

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
