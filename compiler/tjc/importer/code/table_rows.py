"""Rows of the table of methods, for Python alone."""

from collections.abc import Mapping

from tjc.importer.java.table import Method, Spelling


def python_only(
    owner: str, rows: Mapping[str, Spelling], differs: str = ""
) -> list[Method]:
    """The owner goes before each signature that starts with a dot or `static .`."""
    return [
        Method(
            ";".join(_owned(owner, it.strip()) for it in signatures.split(";")),
            None,
            spelling,
            differs,
        )
        for signatures, spelling in rows.items()
    ]


def _owned(owner: str, signature: str) -> str:
    if signature.startswith("new("):
        return f"new {owner}{signature[3:]}"
    if signature.startswith("static ."):
        return f"static {owner}{signature[7:]}"
    return owner + signature if signature.startswith(".") else signature
