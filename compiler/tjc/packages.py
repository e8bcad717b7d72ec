"""The packages that support code imports. Each is an extra in pyproject.toml too."""

from dataclasses import dataclass

from tjc.runtime import DIALECTS, dialect_of


@dataclass(frozen=True)
class Package:
    extra: str
    requirement: str


def packages() -> dict[str, Package]:
    """By the name that is imported."""
    twins = ("mariadb", "as400")  # Each has another's driver.
    dialects = {name: dialect_of(name) for name in DIALECTS if name not in twins}
    return {
        "polars": Package("polars", "polars>=2.2"),
        "pyspark": Package("spark", "pyspark[connect]>=4.3"),
        "python_calamine": Package("excel", "python-calamine>=0.12"),
        "xlsxwriter": Package("excel", "XlsxWriter>=3.3.8"),
        "openpyxl": Package("excel", "openpyxl>=3.1.5"),
        "xlwt": Package("excel", "xlwt>=1.3"),
        "pyarrow": Package("parquet", "pyarrow>=27.0"),
        "lxml": Package("xml", "lxml>=6.2"),
        "paramiko": Package("sftp", "paramiko>=5.1"),
        **{
            it.package.partition(".")[0]: Package(name, it.requirement)
            for name, it in dialects.items()
            if it.requirement
        },
    }
