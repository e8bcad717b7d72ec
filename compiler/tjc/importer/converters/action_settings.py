"""What the converters of components that act have in common."""

import re
from dataclasses import replace

from tjc.importer import java
from tjc.importer.columns import JAVA_TYPES, by_name
from tjc.importer.contexts import EMBEDDED_PASSWORD
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.java.spelling import walk
from tjc.importer.model import Column
from tjc.importer.parts import Part
from tjc.importer.values import Untranslatable, Value
from tjc.ir.types import Schema
from tjc.syntax import nodes, tree

_CREDENTIAL = r"authorization|cookie|token|secret|passw|api[-_]?key|subscription-key"
_KEY_IN_URL = rf"([?&](?:key|appid|[\w-]*(?:{_CREDENTIAL})[\w-]*)=)([^&#]+)"


def then(draft: Draft, kind: str, /, **options: object) -> Part:
    """One more step: for each row if rows come, and otherwise once."""
    port = None if draft.inputs else "on_component_ok"
    return draft.append(draft.made(kind, **options), port)


def required(draft: Draft, name: str) -> Value:
    """A setting's text, which must be there."""
    if not (value := draft.value(name)):
        raise Untranslatable(f"a {draft.component.kind} with no {name}")
    return revealed(value)


def filled(draft: Draft, name: str) -> Value | None:
    """A setting's text, unless it is blank or `""`."""
    value = draft.value(name)
    return revealed(value) if value and value.constant != "" else None


def login_password(draft: Draft, name: str) -> Value:
    """A secret, even where the job kept none or an empty one."""
    value = draft.value(name)
    if value and value.constant is None:
        return value
    return draft.job.context.password(f"{draft.name}_{name}".lower())


def whole_number(draft: Draft, name: str) -> object:
    """Studio stores a port as a number or as text."""
    value = draft.value(name, None)
    if not value or value.type != "String":
        return value
    if isinstance(text := value.constant, str):
        return int(text) if text.isdecimal() else None
    return nodes.call("int", revealed(value))


def masks_of(draft: Draft, table: str, column: str = "FILEMASK") -> list[Value] | None:
    codes = (it.get(column, "").strip() for it in draft.table(table))
    return [revealed(draft.java(it, "String")) for it in codes if it] or None


def seconds_from(milliseconds: Value | None) -> object:
    if milliseconds and isinstance(known := milliseconds.constant, int):
        return known / 1000 if known % 1000 else known // 1000
    return milliseconds and nodes.binary(milliseconds, "/", 1000)


def named_values(draft: Draft, table: str, names: str, values: str) -> dict[str, Value]:
    """Headers, fields and the like. A credential that was typed in becomes a secret."""
    found = {}
    for row in draft.table(table):
        name = java.translate(row.get(names) or '""', draft.around).constant
        if not isinstance(name, str) or name in found:
            raise Untranslatable(f"a computed or repeated name in {table}")
        if name:
            found[name] = value = draft.java(row.get(values) or '""')
            if value.constant and re.search(_CREDENTIAL, name, re.IGNORECASE):
                found[name] = typed_in_secret(draft, name)
            elif value.type != "String":
                found[name] = java.as_text(value)
    return found


def typed_in_secret(draft: Draft, name: str) -> Value:
    return draft.job.context.password(
        re.sub(r"\W", "_", f"{draft.name}_{name}".lower()), in_text=True
    )


def unescaped_text(draft: Draft, code: str, is_url: bool = False) -> tree.Node:
    """For an option whose f-strings escape their values, which Java's `+` did not."""
    pieces: list[str | tree.Node] = []
    for piece in java.concatenated(code, draft.around):
        if not isinstance(piece, str):
            text = java.as_text(piece)
            pieces.append((text if is_url else revealed(text)).node)
            continue
        while is_url and (
            found := EMBEDDED_PASSWORD.search(piece)
            or re.search(_KEY_IN_URL, piece, re.IGNORECASE)
        ):
            pieces += (
                piece[: found.end(1)],
                typed_in_secret(draft, f"url_{len(pieces) + 1}").node,
            )
            piece = piece[found.end(2) :]
        pieces += [piece] * bool(piece)
    match pieces:
        case [tree.Node() as only] if not any(
            isinstance(it, tree.Binary | tree.FormatString) for it in walk(only)
        ):
            return only
    return nodes.formatted(
        (
            it
            if isinstance(it, str)
            else nodes.placeholder(it, "" if is_url and not at else "raw")
        )
        for at, it in enumerate(pieces)
    )


def gives_fixed(draft: Draft, ours: Schema) -> None:
    """Our component has these columns; Talend's schema may take fewer."""
    declared = by_name(draft.schema())
    draft.incoming = tuple(
        replace(
            declared.get(it.name) or Column(it.name, JAVA_TYPES[it.type.kind]),
            optional=it.type.optional,
            pattern=None,
        )
        for it in ours
    )
    if declared:
        draft.adapt()
    draft.gives(draft.incoming)
