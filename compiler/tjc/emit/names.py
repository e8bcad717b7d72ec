"""Python names for users' names."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

# Builtins that generated code never calls, and that make good names for columns.
_FREE_BUILTINS = {"id", "type", "dir", "hash", "input", "filter", "license", "credits"}
_OURS = {"run", "flow", "context", "globalMap", "self", "error", "main", "annotations"}
RESERVED = frozenset(
    {
        *keyword.kwlist,
        *vars(builtins),
        *_OURS,
        "SOURCE_LINES",
        "TYPE_CHECKING",
        "l",
        "O",
        "I",
        "_",
    }
    - _FREE_BUILTINS
)


def is_plain(name: str) -> bool:
    """Whether `x.name` means just that name, inside a class too."""
    return (
        name.isidentifier()
        and not keyword.iskeyword(name)
        and not name.startswith("__")
        and unicodedata.normalize("NFKC", name) == name
    )


class Names:
    """Gives out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def fresh(self, wish: str, owner: str = "") -> str:
        """`owner` is put in front if the wish is already in use."""
        name = _identifier(wish)
        if name in self.taken and owner:
            name = _identifier(f"{owner}_{wish}")
        stem, number = name, 1
        while name in self.taken or name in RESERVED:
            number += 1
            name = (
                f"{stem}_" if number == 2 and stem in RESERVED else f"{stem}_{number}"
            )
        self.taken.add(name)
        return name


def _identifier(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    name = "".join(c if f"a{c}".isidentifier() else "_" for c in text)
    name = re.sub("_+", "_", name).strip("_")
    return name if name.isidentifier() else f"v_{name}"
