"""tSystem."""

import re

from tjc.importer.columns import by_name
from tjc.importer.contexts import EMBEDDED_PASSWORD
from tjc.importer.converters.action_settings import named_values
from tjc.importer.draft import Draft
from tjc.importer.model import Column
from tjc.importer.passwords import IN_COMMAND
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes

_HOLDS_A_PASSWORD = "a password among a command's arguments"
_DESTINATIONS = {
    "OUTPUT_TO_CONSOLE": "console",
    "RETRIEVE_OUTPUT": "capture",
    "OUTPUT_TO_CONSOLE_AND_RETRIVE_OUTPUT": "both",
    "NORMAL_OUTPUT": "rows",
}


@converts("tSystem", ignores=["USE_SINGLE_COMMAND"])
def _system(draft: Draft) -> None:
    output, errors = (
        _DESTINATIONS[draft.text(it, "OUTPUT_TO_CONSOLE")]
        for it in ("OUTPUT", "ERROROUTPUT")
    )
    gives_rows = "rows" in (output, errors) and draft.is_linked()
    if draft.inputs:
        raise Untranslatable("a tSystem that gets rows")
    if errors == "rows" and gives_rows:
        draft.differs(
            "What a command prints as errors goes to the console, and not into rows."
        )
    draft.add(
        "tSystem",
        command=_command(draft),
        directory=draft.value("DIRECTORY") if draft.flag("ROOTDIR") else None,
        env=named_values(draft, "PARAMS", "NAME", "VALUE") or None,
        die_on_error=False,
        output="capture" if output == "rows" and not gives_rows else output,
        error_output="console" if errors == "rows" else errors,
    )
    if gives_rows and output == "rows":
        draft.incoming = (Column("outputline", "String", False),)
        if "outputline" not in by_name(draft.schema()):
            raise Untranslatable("a tSystem whose rows have no outputline")
        draft.adapt()
        draft.gives(draft.incoming)


def _command(draft: Draft) -> object:
    values: list[Value]
    words = (it.get("VALUE", "").strip('"') for it in draft.table("ARRAY_COMMAND"))
    line = " ".join(words) if draft.flag("USE_ARRAY_COMMAND") else draft.text("COMMAND")
    if IN_COMMAND.search(line) or EMBEDDED_PASSWORD.search(line):
        raise Untranslatable(_HOLDS_A_PASSWORD)
    if is_list := draft.flag("USE_ARRAY_COMMAND"):
        values = [
            draft.java(it["VALUE"], "String") for it in draft.table("ARRAY_COMMAND")
        ]
    else:
        values = list(filter(None, [draft.value("COMMAND")]))
    if not values or not all(str(it.constant).strip() for it in values[:1]):
        raise Untranslatable("a tSystem with no command")
    if any(it.secret for it in values):
        raise Untranslatable(_HOLDS_A_PASSWORD)
    if is_list:
        return values
    # Java splits at white space, whatever quotes there are.
    text = values[0].constant
    return (
        re.findall(r"[^ \t\n\r\f]+", text)
        if isinstance(text, str)
        else nodes.method(values[0], "split")
    )
