"""The support code that the checker uses too, so that the two cannot disagree.

A module is loaded when a name in it is first used, so use none at import time.
"""

# ruff: noqa: TC004 (the names are bound below)
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Installed, `templates` lies inside this package; mypy sees it as in the checkout.
if TYPE_CHECKING:
    from templates.runtime import (
        column_parser,
        date_functions,
        date_languages,
        date_patterns,
        dates,
        decimals,
        delimited_dialects,
        delimited_file,
        delimited_reader,
        delimited_writer,
        excel_layout,
        failure,
        file_pieces,
        flow,
        headers,
        java_decimal_format,
        java_floats,
        java_regexes,
        java_texts,
        jdbc_address,
        json_path,
        json_stream,
        json_writer,
        number_functions,
        numbers,
        regex_functions,
        row_numbers,
        run,
        sql_text,
        text_functions,
        text_pieces,
        values,
        xml_names,
        xml_paths,
        xml_tree,
    )
    from templates.runtime.dialect import Dialect

__all__ = [
    "column_parser",
    "date_functions",
    "date_languages",
    "date_patterns",
    "dates",
    "decimals",
    "delimited_dialects",
    "delimited_file",
    "delimited_reader",
    "delimited_writer",
    "excel_layout",
    "failure",
    "file_pieces",
    "flow",
    "headers",
    "java_decimal_format",
    "java_floats",
    "java_regexes",
    "java_texts",
    "jdbc_address",
    "json_path",
    "json_stream",
    "json_writer",
    "number_functions",
    "numbers",
    "regex_functions",
    "row_numbers",
    "run",
    "sql_text",
    "text_functions",
    "text_pieces",
    "values",
    "xml_names",
    "xml_paths",
    "xml_tree",
]

# By the `type` of a tDBConnection, its class.
DIALECTS = {
    "sqlite": "SQLite",
    "postgresql": "PostgreSQL",
    "mysql": "MySQL",
    "mariadb": "MySQL",
    "mssql": "SQLServer",
    "oracle": "Oracle",
    "snowflake": "Snowflake",
    "db2": "Db2",
    "as400": "AS400",
}
# Their drivers are large or need more than pip, so a job has them only if it names them.
RARE_DIALECTS = ("snowflake", "db2", "as400")


class _LoadedOnUse:
    def __init__(self, module: str) -> None:
        self._module = f"tjc.templates.runtime.{module}"

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(import_module(self._module), name)
        return value


globals().update({name: _LoadedOnUse(name) for name in __all__})


def dialect_of(database_type: str) -> type[Dialect]:
    name = DIALECTS[database_type]
    found: type[Dialect] = getattr(_LoadedOnUse(f"dialect_{name.lower()}"), name)
    return found
