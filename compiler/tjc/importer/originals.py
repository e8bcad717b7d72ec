"""A component's settings as text, for the to-do that stands in its place."""

from tjc.importer.model import Component

_OF_NO_INTEREST = ("UNIQUE_NAME", "LABEL", "CONNECTION_FORMAT", "COMMENT", "PROPERTIES")


def original_text(component: Component) -> str:
    settings, lines = component.settings, [f"{component.kind} {component.name}"]
    for name, field in settings.fields.items():
        if (
            name in settings.hidden
            or name in _OF_NO_INTEREST
            or field in ("TECHNICAL", "LABEL")
        ):
            continue
        value = "****" if name in settings.passwords else settings.values.get(name, "")
        if value not in ("", '""', "false"):
            lines.append(f"{name} = {value}")
        rows = settings.tables.get(name, [])
        if name == "ARRAY_COMMAND" and rows:  # On one line, its password can be found.
            rows = [{"VALUE": " ".join(it.get("VALUE", "").strip('"') for it in rows)}]
        for row in rows:
            lines.append(
                f"{name}: {', '.join(f'{key} = {it}' for key, it in row.items())}"
            )
    for element in component.data.iter() if component.data is not None else ():
        said = {
            k: v for k, v in element.items() if k.startswith(("name", "expression"))
        }
        if said:
            lines.append(
                f"{element.tag}: {', '.join(f'{key} = {it}' for key, it in said.items())}"
            )
    for metadata in component.metadata:
        if listed := ", ".join(f"{it.name} {it.type}" for it in metadata.columns):
            lines.append(f"{metadata.connector} columns: {listed}")
    return "\n".join(lines).replace("\r", "")
