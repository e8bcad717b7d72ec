"""The packages that support code imports. Each is an extra in pyproject.toml too."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    extra: str
    requirement: str


# By the name that is imported.
PACKAGES = {
    "polars": Package("polars", "polars>=2.2"),
    "psycopg": Package("postgresql", "psycopg[binary]>=3.2"),
    "pymysql": Package("mysql", "PyMySQL>=1.1.1"),
    "pymssql": Package("mssql", "pymssql>=2.3"),
    "oracledb": Package("oracle", "oracledb>=2.4"),
    "python_calamine": Package("excel", "python-calamine>=0.12"),
    "xlsxwriter": Package("excel", "XlsxWriter>=3.3.8"),
    "openpyxl": Package("excel", "openpyxl>=3.1.5"),
    "pyarrow": Package("parquet", "pyarrow>=17"),
    "lxml": Package("xml", "lxml>=5.2"),
    "paramiko": Package("sftp", "paramiko>=3.4"),
}
