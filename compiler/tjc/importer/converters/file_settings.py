"""Settings that Talend's readers and writers of files share."""

import codecs
import re

from tjc.importer.draft import Draft
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import tree

Options = dict[str, object]
MISSING_FILE = "A missing input file is an error; Talend went on with no rows."

# Java's names that Python lacks. UTF-8 reads and writes all that ASCII does.
_ENCODINGS = {
    "us-ascii": "utf-8",
    "ascii": "utf-8",
    "utf8": "utf-8",
    "unicode": "utf-16",
    "unicodelittle": "utf-16",
    "x-utf-16le-bom": "utf-16",
    "windows-31j": "cp932",
    "x-macroman": "mac-roman",
}


def file_of(draft: Draft, name: str = "FILENAME") -> Value:
    if not (file := draft.value(name)):
        raise Untranslatable(f"{draft.component.kind} with no file")
    return file


def encoding_of(draft: Draft, default: str = "iso-8859-15") -> object:
    text = draft.text("ENCODING")
    if re.fullmatch(r'"?[\w]+(-\w+)+"?|"\w+"', text):  # Old jobs leave out the quotes.
        name = text.strip('"').lower()
    elif text.strip('"'):
        return draft.value("ENCODING")
    else:
        name = default
    for known in (_ENCODINGS.get(name, name), re.sub(r"^\D+0*", "cp", name)):
        try:
            codecs.lookup(known)
            return known
        except LookupError:
            continue
    raise Untranslatable(f"the encoding {name}")


def read_encoding(draft: Draft) -> object:
    encoding = encoding_of(draft)
    if "ascii" in draft.text("ENCODING").lower():
        draft.differs(
            "An ASCII file is read as UTF-8; Talend garbled other characters."
        )
    elif encoding == "utf-8":
        draft.differs("Bytes that are not UTF-8 are an error; Talend garbled them.")
    else:
        draft.differs(
            "A file is read in its `encoding` even if it starts with a byte-order mark, "
            "by which Talend would switch to UTF-8 or UTF-16."
        )
    return encoding


def written_encoding(draft: Draft) -> object:
    encoding = encoding_of(draft)
    if not str(encoding).startswith("utf"):
        draft.differs(
            "A character that a file's encoding lacks is an error; Talend wrote `?`."
        )
    return encoding


def mark(draft: Draft, name: str, default: str) -> object:
    """A separator or a quote, which Studio also stores as a `char`, bare, or as three quotes."""
    text = draft.text(name)
    if text == '"""' or len(text) == 1:
        return text[0]
    value = draft.value(name, None)
    if value and isinstance(value.node, tree.String):
        return value.constant
    return draft.value(name) or default


def count(draft: Draft, name: str) -> object:
    """None for a setting that is blank or negative."""
    text = draft.text(name).strip('"')
    if re.fullmatch(r"-?\d*", text):
        return int(text) if text.isdecimal() else None
    return draft.value(name, "int")


def slice_of(draft: Draft) -> Options:
    names = {"skip": "HEADER", "footer": "FOOTER", "limit": "LIMIT"}
    return {ours: count(draft, theirs) for ours, theirs in names.items()}


def number_marks(draft: Draft) -> Options:
    if not draft.flag("ADVANCED_SEPARATOR"):
        return {}
    decimal_mark = mark(draft, "DECIMAL_SEPARATOR", ".") or "."
    thousands = mark(draft, "THOUSANDS_SEPARATOR", "")
    is_apart = thousands and thousands != decimal_mark
    return {"decimal_mark": decimal_mark, "thousands": thousands if is_apart else None}


def refuse_streams(draft: Draft) -> None:
    if draft.flag("USESTREAM"):
        raise Untranslatable(f"a Java stream in {draft.component.kind}")


def ticked_columns(draft: Draft, table: str, box: str) -> set[str]:
    """Studio keeps such a table in the schema's order, with or without the names."""
    rows = zip(draft.schema(), draft.table(table))
    return {column.name for column, row in rows if row.get(box) == "true"}


def name_ending(file: Value) -> str:
    """As much of the end of a file's name as the job shows, in small letters."""
    parts = file.node.parts if isinstance(file.node, tree.FormatString) else ()
    last = parts[-1] if parts else file.constant
    return last.lower() if isinstance(last, str) else ""


def no_compression(file: Value) -> str | None:
    """To Talend a name means nothing."""
    return "none" if name_ending(file).endswith((".gz", ".zip")) else None
