"""tFileInputParquet and tFileOutputParquet."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

NOON = datetime(2024, 1, 31, 12)
NOON_NS = 1_706_702_400 * 10**9


def save(project, columns, name="in.parquet", **options):
    pq.write_table(pa.table(columns), project.folder / name, **options)


def test_round_trip(each_engine):
    schema = """{id: int, price: decimal(30, 2)?, day: date, at: datetime?,
                 ratio: float?, paid: bool?, note: str?}"""
    rows = "id,price,day,at,ratio,paid,note\n"
    rows += (
        "1,1234567890123456789012.50,0001-01-01,9999-12-31T08:30:00.000001,0.1,true,é\n"
    )
    rows += "".join(f"{at},,2024-01-31,,,,\n" for at in range(4500))
    each_engine.write("in.csv", rows)
    assert each_engine.output(f"""
        tFileInputDelimited(file="in.csv", schema={schema})
            -> tFileOutputParquet(file="out.parquet", compression="zstd")
        back = tFileInputParquet(file="out.parquet", schema={schema})
        back -> tFileOutputDelimited(file="back.csv")
        back -> tFilterRow(where=row.id < 0) -> tFileOutputParquet(file="none.parquet")
        back.on_subjob_ok -> tMsgBox(message=f"{{back.NB_LINE}}")
    """) == "4501\n"
    assert each_engine.read("back.csv") == rows
    file = pq.ParquetFile(each_engine.folder / "out.parquet")
    assert file.schema_arrow.types[:4] == [
        pa.int64(),
        pa.decimal128(30, 2),
        pa.date32(),
        pa.timestamp("us"),
    ]
    assert [it.nullable for it in file.schema_arrow][:2] == [False, True]
    assert file.metadata.row_group(0).column(0).compression == "ZSTD"
    empty = pq.read_table(each_engine.folder / "none.parquet")
    assert not empty.num_rows and empty.schema == file.schema_arrow


def test_values_are_read_exactly_or_rejected(project):
    save(
        project,
        {
            "Fine Time": pa.array([NOON_NS, NOON_NS + 1], pa.timestamp("ns")),
            "zoned": pa.array([NOON.replace(tzinfo=UTC), None]),
            "big": pa.array([1, 2**64 - 1], pa.uint64()),
            "price": [Decimal("1.500"), Decimal("1.505")],
            "single": pa.array([0.1, float("nan")], pa.float32()),
            "nested": [{"a": [1, 2]}, None],
            "word": pa.array(["x", None]).dictionary_encode(),
        },
    )
    old = {"fine_time": pa.array([NOON_NS, NOON_NS + 1], pa.timestamp("ns"))}
    save(project, old, "old.parquet", use_deprecated_int96_timestamps=True)
    far = {"at": [datetime(9999, 12, 31)]}
    save(project, far, "far.parquet", use_deprecated_int96_timestamps=True)
    cases = [
        ("in", "fine_time: datetime", "2024-01-31T12:00:00", "finer than a micro"),
        ("old", "fine_time: datetime", "2024-01-31T12:00:00", "finer than a micro"),
        ("far", "at: datetime", "9999-12-31T00:00:00"),
        ("in", "fine_time: str", "2024-01-31T12:00:00", "12:00:00.000000001"),
        ("in", "zoned: datetime", 'time_zone="UTC"', "there is no value"),
        ("in", "zoned: str?", "2024-01-31T12:00:00+00:00", ""),
        ("in", "big: int", "1", "too large for an int"),
        ("in", "big: decimal(20, 0)", "1", "18446744073709551615"),
        ("in", "price: decimal(5, 2)", "1.50", "more places"),
        ("in", "single: float", "0.1", "not a float"),
        ("in", "nested: str?", '{"a": [1, 2]}', ""),
        ("in", "word: str", "x", "there is no value"),
    ]
    body = "".join(f"""
        r{at} = tFileInputParquet(file="{file}.parquet", schema={{{column}}})
        r{at} -> tLogRow()
        r{at}.reject -> tLogRow()
        """ for at, (file, column, *_) in enumerate(cases))
    body += """tFileInputParquet(file="in.parquet", schema={zoned: datetime?},
                                 time_zone="Asia/Tokyo") -> tLogRow()"""
    wanted = [part for case in cases for part in case[2:]] + ["2024-01-31T21:00:00", ""]
    lines = project.output(body).splitlines()
    assert len(lines) == len(wanted)
    for part, line in zip(wanted, lines):
        assert part in line if " " in line else part == line


def test_dynamic_columns_keep_their_types(project):
    columns = {
        "id": [1, 2],
        "big": pa.array([2**64 - 1, None], pa.uint64()),
        "zoned": pa.array([NOON_NS, None], pa.timestamp("ns", "Europe/Paris")),
        "nested": [[{"a": 1}], None],
        "pairs": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "clock": [time(8, 30), None],
        "price": [Decimal("1.50"), None],
        "ratio": [float("inf"), None],
        "blob": [b"\xff", b""],
        "nothing": pa.array([None, None], pa.date32()),
    }
    save(project, columns)
    book = openpyxl.Workbook()
    for row in [
        ["id", "n", "at", "v"],
        [1, 1, date(2024, 1, 31), 1],
        [2, 1.5, NOON, "x"],
    ]:
        book.active.append(row)
    book.save(project.folder / "in.xlsx")
    project.output("""
        tFileInputParquet(file="in.parquet", schema={id: int, rest: dynamic})
            -> tFileOutputParquet(file="out.parquet")
        tFileInputExcel(file="in.xlsx", schema={id: int, rest: dynamic})
            -> tFileOutputParquet(file="sheet.parquet")
    """)
    before, after = (
        pq.read_table(project.folder / f"{it}.parquet") for it in ("in", "out")
    )
    assert after.drop_columns("id").equals(before.drop_columns("id"))
    assert pq.read_table(project.folder / "sheet.parquet").to_pydict() == {
        "id": [1, 2],
        "n": [1.0, 1.5],
        "at": [datetime(2024, 1, 31), NOON],
        "v": ["1", "x"],
    }


def test_failures(project):
    project.compile("""job Test {
        tFileInputParquet(file="in.parquet", schema={id: int, rest: dynamic})
            -> tFileOutputParquet(file="out.parquet")
    }""")
    project.write("out.parquet", "old")
    fine = pa.array([[NOON_NS + 1]], pa.list_(pa.timestamp("ns")))
    for columns, problem in (
        (None, "in.parquet: cannot read it as Parquet"),
        ({"key": [1]}, "it lacks the column id; it has ['key']"),
        ({"ID": [1], "Id": [2]}, "has the column id twice"),
        ({"id": [1.0, 1.5]}, "in.parquet, row 2: column id: '1.5' is not an int"),
        ({"id": [1], "at": fine}, "in.parquet, row 1: column at: the list"),
    ):
        save(project, columns) if columns else project.write("in.parquet", "id\n1\n")
        done = project.run("Test")
        assert done.returncode == 1 and problem in done.stderr, done.stderr
        assert project.read("out.parquet") == "old"


def test_a_decimal_needs_its_scale(project):
    [error] = project.check("""job Test {
        tFileInputParquet(file="a", schema={p: decimal}) -> tFileOutputParquet(file="b")
    }""")
    assert "fixed scale for the decimal `p`" in error.message
