"""The settings of Studio's newer components, which are one JSON document."""

import json
import re
from collections.abc import Iterator
from typing import Any

# Studio's own forms, and its copy of another component's settings.
_NOT_SETTINGS = ("forms", "formtoShow", "validationResult", "reference", "schema")
_SECRET_NAME = re.compile(r"(?i)(password|passphrase|secret\w*|token|privatekey)$")


def properties_in(document: str) -> Iterator[tuple[str, str, str | list[str]]]:
    """Each one's dotted name, its kind of field, and its text or a table's column."""
    known: dict[int, Any] = {}

    def noted(found: dict[str, Any]) -> dict[str, Any]:
        known[found.get("@id", 0)] = found
        return found

    def resolved(it: Any) -> Any:
        return known.get(it["@ref"]) if isinstance(it, dict) and "@ref" in it else it

    def text(stored: Any) -> str:
        if isinstance(stored := resolved(stored), dict):
            stored = stored.get("value", stored.get("name"))
        if isinstance(stored, bool):
            return str(stored).lower()
        return "" if stored is None else str(stored)

    pending, seen = [("", json.loads(document, object_hook=noted))], set()
    for path, group in pending:
        for name, member in group.items():
            member = resolved(member)
            if (
                name in _NOT_SETTINGS
                or not isinstance(member, dict)
                or id(member) in seen
            ):
                continue
            seen.add(id(member))
            if "storedValue" not in member:
                pending.append((f"{path}{name}.", member))
                continue
            stored = resolved(member["storedValue"])
            flags = (resolved(member.get("flags")) or {}).get("@items", ())
            if _SECRET_NAME.search(name) or "ENCRYPT" in map(text, flags):
                yield path + name, "PASSWORD", text(stored)
            elif isinstance(stored, dict) and "@items" in stored:
                yield path + name, "TABLE", list(map(text, stored["@items"]))
            elif value := text(stored):
                yield path + name, (
                    "CHECK" if value in ("true", "false") else "TEXT"
                ), value
