"""The table of the methods that only Python can call."""

from tjc.importer.code import (
    exceptions,
    library_collections,
    library_dates,
    library_files,
    library_patterns,
    library_settings,
    library_system,
    library_text,
    streams,
)
from tjc.importer.java.translator import Translator

_FAMILIES = (
    library_dates,
    library_patterns,
    streams,
    exceptions,
    library_collections,
    library_files,
    library_settings,
    library_system,
    library_text,
)
TABLE = Translator.table.extended(
    (it for family in _FAMILIES for it in family.METHODS),
    {name: it for family in _FAMILIES for name, it in family.SUPERTYPES.items()},
)
