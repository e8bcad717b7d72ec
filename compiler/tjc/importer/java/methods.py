"""The table of the methods that expressions can call."""

from tjc.importer.java import methods_text
from tjc.importer.java.table import Table

_SUPERTYPES = {
    "String": ["CharSequence"],
    **{
        it: ["Number"] for it in ("Byte", "Short", "Integer", "Long", "Float", "Double")
    },
    "BigDecimal": ["Number"],
    "Timestamp": ["Date"],
    "SqlDate": ["Date"],
}
_FAMILIES = (methods_text,)
TABLE = Table().extended((it for f in _FAMILIES for it in f.METHODS), _SUPERTYPES)
