"""tContextLoad, tContextDump, and the file of the implicit context load."""

from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable
from tjc.syntax import nodes

_SILENCERS = {
    "Error": ("DISABLE_ERROR", False),
    "Warning": ("DISABLE_WARNINGS", True),
    "Info": ("DISABLE_INFO", True),
}


@converts(
    "tContextLoad", ignores=[*(it for it, _ in _SILENCERS.values()), "DIEONERROR"]
)
def _load(draft: Draft) -> None:
    part = draft.add(
        "tContextLoad",
        print=draft.flag("PRINT_OPERATIONS"),
        unknown=_answer(draft, "LOAD_NEW_VARIABLE"),
        unloaded=_answer(draft, "NOT_LOAD_OLD_VARIABLE"),
    )
    if "_KEY_NOT_" in draft.job.process.java:  # Only an option has them worked out.
        part.options.setdefault("unknown", nodes.node("warn"))
    kinds = {it.type for it in draft.job.context.variables.values()} - {"String"}
    if kinds:
        draft.differs(
            "A loaded context value of the wrong type stops the job; Talend kept the old one."
        )
    if "Date" in kinds:
        draft.differs(
            "A loaded context date must have its year first, or its month as a name."
        )


def _answer(draft: Draft, setting: str) -> str:
    level = draft.text(setting) or "Warning"
    if level not in _SILENCERS or draft.flag(*_SILENCERS[level]):
        return "ignore"
    return "fail" if level == "Error" and draft.flag("DIEONERROR") else "warn"


@converts("tContextDump")
def _dump(draft: Draft) -> None:
    draft.add("tContextDump")
    draft.gives((Column("key", "String", False), Column("value", "String")))
    draft.differs("tContextDump gives the current values, in the order declared.")
    if not draft.flag("HIDE_PASSWORD", True) and draft.job.context.secrets:
        draft.differs("tContextDump masks passwords.")


@converts("ImplicitContextFile", "tFileInputFullRow")
def _implicit_file(draft: Draft) -> None:
    separator, line = draft.value("FIELDSEPARATOR"), nodes.member("row", "line")
    if not separator or separator.constant == "":
        raise Untranslatable("an implicit context load with no separator")
    encoding = draft.text("ENCODING").strip('"').lower()
    draft.add("tFileInputFullRow", file=draft.value("FILENAME"), encoding=encoding)
    draft.add("tFilterRow", where=nodes.compare(separator, "in", line))
    pieces = nodes.method(line, "partition", separator)
    entries = nodes.entry("key", nodes.index(pieces, 0)), nodes.entry(
        "value", nodes.index(pieces, 2)
    )
    draft.add_columns(nodes.record(entries), draft.schema())
    draft.gives(draft.incoming)
