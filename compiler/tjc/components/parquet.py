"""Components that read and write Parquet files."""

from tjc.components.declaration import SCHEMA, Declaration, Input, InTests, Option
from tjc.components.formats import FILE, ROWS_READ, ROWS_WRITTEN, add_scan
from tjc.ir.operators import MAIN, REJECT, Sink
from tjc.ir.types import STR, Kind
lazy from tjc.analysis.site import Site


def _read(site: Site) -> None:
    add_scan(site, "ParquetReader", site.schema(), site.given(*site.options))


def _write(site: Site) -> None:
    for column in site.source.schema:
        if column.type.kind is Kind.DECIMAL and column.type.scale is None:
            message = f"Parquet needs a fixed scale for the decimal `{column.name}`"
            site.report.error(site.span, message, "give it one, as in decimal(18, 4)")
    options = site.given(*site.options)
    site.add(Sink(site.name, site.name, site.source, "ParquetWriter", options))


COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tFileInputParquet",
        "Reads a Parquet file's columns by name, and checks every value against its type.",
        _read,
        options=(
            FILE,
            SCHEMA,
            Option(
                "time_zone",
                STR,
                None,
                "Read timestamps that have a zone as the time in this one, such as `UTC`.",
            ),
        ),
        ports=(MAIN, REJECT),
        variables=(ROWS_READ,),
        in_tests=InTests.RUNS,
    ),
    Declaration(
        "tFileOutputParquet",
        "Writes a Parquet file, which appears when its flow succeeds.",
        _write,
        Input.REQUIRED,
        options=(
            FILE,
            Option(
                "compression",
                STR,
                "snappy",
                "How its pages are packed.",
                choices=("snappy", "zstd", "gzip", "lz4", "brotli", "none"),
            ),
        ),
        ports=(MAIN,),
        variables=(ROWS_WRITTEN,),
    ),
)
