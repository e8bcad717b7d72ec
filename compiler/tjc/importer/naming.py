"""Names of ours for what Talend and its users called things."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

from tjc.importer.model import Component

_LONGEST = 40
# They start statements or expressions, or are names in Python code.
_RESERVED = {
    *keyword.kwlist,
    *(
        "context",
        "globals",
        "globalMap",
        "row",
        "out",
        "jobName",
        "contextStr",
        "pid",
        "java",
        "todo",
    ),
}


class Names:
    """Gives out each name once, whatever its letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {it.casefold() for it in (*_RESERVED, *taken)}

    def fresh(self, wish: str) -> str:
        stem = name = identifier(wish) or "unnamed"
        number = 1
        while name.casefold() in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name.casefold())
        return name


def identifier(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if text.isidentifier():
        return text
    name = re.sub(
        r"[\W_]+", "_", "".join(c if f"a{c}".isidentifier() else "_" for c in text)
    ).strip("_")
    return f"_{name}" if name[:1].isdigit() else name


def label_of(component: Component) -> str:
    """What its author called it, with Studio's placeholders filled in."""
    values = component.settings.values

    def filled(found: re.Match[str]) -> str:
        value = values.get(found[1], "") if found[1] != "UNIQUE_NAME" else ""
        return value.strip('"') if re.fullmatch(r'"?[\w .-]*"?', value) else ""

    label = re.sub(r"__([A-Z_]+?)__", filled, values.get("LABEL", ""))
    return " ".join(re.sub(r"<[^>]*>", " ", label).split()).strip(" -")


def name_from(label: str) -> str:
    """Nothing for a label that is a sentence, which is better as a comment."""
    name = identifier(label)
    return name if len(name) <= _LONGEST else ""
