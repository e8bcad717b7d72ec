"""Db2 for IBM i, through pyodbc and the IBM i Access ODBC driver."""

from __future__ import annotations

from typing import Any

from .dialect import refuse_options
from .dialect_db2 import Db2
from .failure import JobFailure

AS400_OPTIONS = (
    *("driver", "naming", "libraries", "transaction isolation"),
    *("secure", "database name", "translate binary"),
)
# These tune Java's driver, or choose how it spells what is typed here.
AS400_IGNORED = (
    *("prompt", "errors", "date format", "time format", "block size", "prefetch"),
    *("lazy close", "data compression", "extended dynamic", "keep alive"),
)
AS400_COMMIT_MODES = {
    "none": "0",
    "read committed": "1",
    "read uncommitted": "2",
    "repeatable read": "3",
    "serializable": "4",
}


class AS400(Db2):
    """`database` is the library that tables are in."""

    def odbc_keywords(self, database: Any, options: dict[str, str]) -> dict[str, Any]:
        def is_set(name: str, value: str = "true") -> str:
            return "1" if options.get(name, "").lower() == value else ""

        refuse_options(options.keys() - {*AS400_OPTIONS, *AS400_IGNORED}, AS400_OPTIONS)
        isolation = options.get("transaction isolation", "read uncommitted").lower()
        if isolation not in AS400_COMMIT_MODES:
            modes = ", ".join(AS400_COMMIT_MODES)
            raise JobFailure(f"transaction isolation is one of {modes}")
        if isolation == "none":
            self.savepoint = self.release_savepoint = ""
        # A list that starts with a comma has no default library.
        libraries = [database.database or "", options.get("libraries", "")]
        return {
            "DRIVER": options.get("driver", "IBM i Access ODBC Driver"),
            "SYSTEM": database.host,
            "DBQ": ",".join(libraries).rstrip(","),
            "DATABASE": options.get("database name"),
            "NAM": is_set("naming", "system"),
            "CMT": AS400_COMMIT_MODES[isolation],
            "SSL": is_set("secure"),
            "TRANSLATE": is_set("translate binary"),
        }

    def inspect(self, table: Any) -> None:
        table.can_undo = bool(self.savepoint)
