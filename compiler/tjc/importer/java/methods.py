"""The table of the methods that expressions can call."""

from tjc.importer.java import (
    methods_converting,
    methods_dates,
    methods_decimals,
    methods_format,
    methods_numbers,
    methods_regex,
    methods_talend,
    methods_text,
)
from tjc.importer.java.table import Table

_SUPERTYPES = {
    "String": ["CharSequence"],
    **{
        it: ["Number"] for it in ("Byte", "Short", "Integer", "Long", "Float", "Double")
    },
    "BigDecimal": ["Number"],
    "BigInteger": ["Number"],
    "Timestamp": ["Date"],
    "SqlDate": ["Date"],
}
_FAMILIES = (
    methods_text,
    methods_format,
    methods_regex,
    methods_numbers,
    methods_decimals,
    methods_dates,
    methods_talend,
    methods_converting,
)
TABLE = Table().extended((it for f in _FAMILIES for it in f.METHODS), _SUPERTYPES)
