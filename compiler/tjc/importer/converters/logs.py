"""tLogRow."""

from tjc.importer.draft import Draft
from tjc.importer.registry import converts


@converts("tLogRow", ignores=["PRINT_CONTENT_WITH_LOG4J"])
def _log_row(draft: Draft) -> None:
    draft.adapt("format", "scale")
    if draft.flag("TABLE_PRINT") or draft.flag("VERTICAL"):
        draft.add("tLogRow", mode="table" if draft.flag("TABLE_PRINT") else "vertical")
    else:
        draft.add("tLogRow", separator=draft.value("FIELDSEPARATOR"))
