"""Studio's XML, in any of its versions, as the model."""

import re
from xml.etree.ElementTree import Element, fromstring

from tjc.importer.model import (
    Column,
    Component,
    Environments,
    Link,
    Metadata,
    Process,
    Settings,
    Variable,
)
from tjc.importer.properties import properties_in

_PRIMITIVES = {
    "Integer": "int", "Long": "long", "Short": "short", "Byte": "byte", "Double": "double",
    "Float": "float", "Boolean": "boolean", "Character": "char",
}  # fmt: skip
_PASSWORD_SETTING = re.compile(
    r"(?i)(^|_)(pass|password|passwd|pwd|passphrase|secret|token|sas|(account|api|access)_?key)($|_)"
)
# Java that only names where a password is.
_NAMES_A_VARIABLE = re.compile(
    r'[\s()]*(\(String\)[\s(]*)?([A-Za-z_]\w*\.\w+|(globalMap\.get|System\.getenv|context\.getProperty)\("[^"]*"\))[\s()]*'
)
_TEXT_FIELDS = ("PASSWORD", "HIDDEN_TEXT", "TEXT", "")


def parsed(content: bytes) -> Element:
    """Some files have a default namespace and some don't, so all are taken off."""
    root = fromstring(content)
    for element in root.iter():
        if element.tag[0] == "{":
            element.tag = element.tag.partition("}")[2]
    return root


def read_process(process: Process, root: Element) -> None:
    process.default_environment = root.get("defaultContext") or "Default"
    process.is_spark_batch = root.get("jobType") == "Big_Data_Batch"
    process.environments = environments_of(root.findall("context"))
    for parameters in root.findall("parameters"):
        process.settings = _settings(parameters)
    nodes = [it for it in root if it.tag in ("node", "jobletNodes")]
    process.components = {it.name: it for it in map(_component, nodes)}
    process.links = list(map(_link, root.findall("connection")))
    process.notes = [(_place(it), it.get("text", "")) for it in root.findall("note")]
    for subjob in map(_settings, root.findall("subjob")):
        if title := subjob.values.get("SUBJOB_TITLE"):
            process.titles[subjob.values.get("UNIQUE_NAME", "")] = title
    process.java = "\n".join(_texts(process))


def project_name(root: Element) -> str:
    return next((it.get("technicalLabel", "") for it in root.iter("Project")), "")


def _texts(process: Process) -> list[str]:
    found: list[str] = []
    active = [it for it in process.components.values() if it.is_active]
    for settings in (
        *(it.settings for it in active),
        *(it.settings for it in process.links),
    ):
        found += settings.values.values()
        found += (
            it
            for table in settings.tables.values()
            for row in table
            for it in row.values()
        )
    for data in (it.data for it in active if it.data is not None):
        found += (
            v for it in data.iter() for k, v in it.items() if k.startswith("expression")
        )
    return found


def environments_of(contexts: list[Element]) -> Environments:
    return {
        context.get("name", "Default"): [
            Variable(
                it.get("name", ""),
                kind := it.get("type", "id_String").removeprefix("id_"),
                "" if kind == "Password" else it.get("value", ""),
                it.get("comment") or "",
                it.get("repositoryContextId", "").replace("built-in", ""),
            )
            for it in context.findall("contextParameter")
        ]
        for context in contexts
    }


def _settings(owner: Element) -> Settings:
    settings = Settings()
    for parameter in owner.findall("elementParameter"):
        get = parameter.get
        name, value, field = get("name", ""), get("value"), get("field", "")
        settings.fields[name] = field
        if get("show") == "false":
            settings.hidden.add(name)
        if value is None or len(parameter):
            settings.tables[name] = _table(parameter)
        elif name == "PROPERTIES" and value.lstrip().startswith("{"):
            _add_properties(settings, value)
        else:
            _add_value(settings, name, value)
    return settings


def _add_value(settings: Settings, name: str, value: str) -> None:
    if _is_literal_password(name, settings.fields[name], value):
        settings.passwords.add(name)
    else:
        settings.values[name] = value


def _add_properties(settings: Settings, document: str) -> None:
    """The document itself is not kept, as it holds passwords."""
    settings.fields["PROPERTIES"] = "JSON"
    for name, field, value in properties_in(document):
        if isinstance(value, str):
            settings.fields[name] = field
            _add_value(settings, name, value)
            continue
        table, _, column = name.rpartition(".")
        settings.fields[table] = field
        rows = settings.tables.setdefault(table, [])
        rows += [{} for _ in value[len(rows) :]]
        for row, cell in zip(rows, value):
            row[column] = cell


def _is_literal_password(name: str, field: str, value: str) -> bool:
    if field not in _TEXT_FIELDS or value in ("", '""'):
        return False
    is_password = field in _TEXT_FIELDS[:2] or _PASSWORD_SETTING.search(name)
    return bool(is_password) and not _NAMES_A_VARIABLE.fullmatch(value)


def _table(parameter: Element) -> list[dict[str, str]]:
    """Its cells are one list; a row ends where a column's name comes again."""
    rows: list[dict[str, str]] = []
    for cell in parameter:
        name, value = cell.get("elementRef", ""), cell.get("value", "")
        if cell.get("hexValue") == "true":
            value = bytes.fromhex(value).decode()
        if not rows or name in rows[-1]:
            rows.append({})
        rows[-1][name] = value
    return rows


def _place(element: Element) -> tuple[int, int]:
    return int(element.get("posX", 0)), int(element.get("posY", 0))


def _component(node: Element) -> Component:
    settings, kind = _settings(node), node.get("componentName", "")
    metadata = [
        Metadata(
            it.get("connector", "FLOW"),
            it.get("name", ""),
            tuple(map(column_of, it.findall("column"))),
        )
        for it in node.findall("metadata")
    ]
    name = settings.values.get("UNIQUE_NAME", kind)
    return Component(
        kind, name, settings, metadata, node.find("nodeData"), _place(node)
    )


def column_of(element: Element) -> Column:
    def size(name: str) -> int | None:
        text = element.get(name, "")
        return int(text) if text.isdecimal() else None

    name, kind = element.get("name", ""), element.get("type", "id_String").removeprefix(
        "id_"
    )
    pattern = kind if kind in ("Double", "Float") else None
    if kind == "Date":
        pattern = re.sub(r'^"|"$', "", element.get("pattern", "").strip()) or None
    is_primitive = element.get("nullable") == "false" and kind in _PRIMITIVES
    stored_as = element.get("originalDbColumnName")
    return Column(
        name,
        _PRIMITIVES[kind] if is_primitive else kind,
        not is_primitive,
        element.get("key") == "true",
        pattern,
        size("length") or None,
        size("precision"),
        stored_as=stored_as if stored_as and stored_as != name else None,
        stored_type=element.get("sourceType", ""),
        default=element.get("defaultValue", ""),
        comment=element.get("comment", ""),
        not_null=element.get("nullable") == "false",
    )


def _link(element: Element) -> Link:
    get = element.get
    return Link(
        get("connectorName", "FLOW"),
        get("label", ""),
        get("source", ""),
        get("target", ""),
        get("metaname", ""),
        (
            1
            if get("connectorName", "").startswith("TRIGGER_")
            else int(get("lineStyle", 0))
        ),
        int(get("mergeOrder", 0)),
        _settings(element),
    )
