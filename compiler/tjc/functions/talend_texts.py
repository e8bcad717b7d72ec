"""Functions on text with the rules of Talend's routines, which imported jobs rely on."""

from tjc.functions.declaration import Function
from tjc.ir.expressions import Spelling
from tjc.ir.types import BOOL, INT, STR, Type


def _taking_none(
    name: str, result: Type, doc: str, places: tuple[int, ...], **more: Type
) -> Function:
    spelling = Spelling(name, fails=True, takes_none=places)
    return Function(name, {"text": STR, **more}, result.or_none(), spelling, doc)


FUNCTIONS = (
    Function(
        "plain_latin1",
        {"text": STR},
        STR,
        Spelling("plain_latin1"),
        "Talend's `removeAccents`: only U+00C0 to U+00FF change, `Ø` to `0` and `ß` to "
        "`B` among them.",
    ),
    Function(
        "count_overlapping",
        {"text": STR, "part": STR},
        INT,
        Spelling("count_overlapping"),
        "As `.count`, but `aa` is twice in `aaa`.",
    ),
    Function(
        "is_sorted",
        {"text": STR},
        BOOL,
        Spelling("is_sorted"),
        "Whether its characters are in order.",
    ),
    _taking_none(
        "sql_substr",
        STR,
        "From a position that counts from 1, or from the end if negative. With no length "
        "it is all the rest. Empty text gives None.",
        (2,),
        start=INT,
        length=INT,
    ),
    *(
        _taking_none(
            f"sql_{side[0]}pad",
            STR,
            f"Padded on the {side} with a repeated text, and never cut. Empty text gives None.",
            (2,),
            width=INT,
            filler=STR,
        )
        for side in ("left", "right")
    ),
    _taking_none(
        "sql_instr",
        INT,
        "Talend's `INSTR`: where an occurrence is, counted from `start` as 1, or 0. A "
        "negative `start` searches backwards. A text of under two characters gives None.",
        (2, 3),
        part=STR,
        start=INT,
        occurrence=INT,
    ),
)
