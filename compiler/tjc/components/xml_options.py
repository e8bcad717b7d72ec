"""The options that XML components share, checked by the code that will use them."""

from collections.abc import Mapping, Sequence

from tjc.analysis.declarations import entries_of, is_unknown
from tjc.components.declaration import REQUIRED, Option, judged_by
from tjc.components.support import mapped
from tjc.functions.conversions import literal
from tjc.functions.declaration import Misuse
from tjc.ir import expressions as ir
from tjc.ir.actions import Arguments
from tjc.ir.types import BOOL, STR, Kind, Schema, list_of
from tjc.runtime import failure, xml_names, xml_paths, xml_tree
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

_WRITTEN_PATHS = 'a path to write is like "address/city", "@id" or "../@number"'


_check_xpath = judged_by(
    lambda it: xml_paths.check_xpath(it), 'paths are XPath 1.0, as "/orders/order"'
)


def check_tag(name: str) -> None:
    if not all(map(xml_names.is_xml_name, name.split(":", 1))):
        hint = f'write "{xml_names.as_xml_name(name)}"'
        raise Misuse(f"{name!r} cannot be a name in XML", hint)


NAMESPACES = Option(
    "namespaces",
    "prefixes",
    None,
    'As in `{inv = "urn:invoice"}`. In writing, `default` is the one with no prefix.',
)
NODES = Option(
    "nodes", "column names", None, 'Columns that hold an element as XML: `["address"]`.'
)
READ_LOOP = Option("loop", STR, REQUIRED, "The XPath to the rows.", check=_check_xpath)
READING = (
    Option("first_match", BOOL, False, "Take the first of a column's several matches."),
    Option("trim", BOOL, False, "Remove the spaces around each value."),
    Option(
        "allow_missing",
        "column names",
        None,
        "Columns that every row may lack; `True` for all.",
    ),
    Option(
        "allow_empty", BOOL, False, "The loop may match nothing among other elements."
    ),
)
WRITTEN_LOOP = Option(
    "loop", STR, REQUIRED, 'The path of a row, as in "/orders/order/line".', fixed=True
)
WRITING = (
    Option(
        "paths",
        "column paths",
        None,
        'In place of `@path`: `{id = "@id"}`. None leaves a column out.',
    ),
    Option(
        "none",
        STR,
        "absent",
        "How None is written: not at all, as `<a/>`, as empty text, or with `xsi:nil`.",
        choices=("absent", "empty", "blank", "nil"),
    ),
)


def _mapping(name: str, texts: Mapping[str, str | None]) -> Arguments:
    value = mapped(texts)
    return ((name, value),) if texts else ()


def _texts(site: Site, option: str) -> dict[tree.Name, str | None]:
    found: dict[tree.Name, str | None] = {}
    record = site.record(option)
    for entry in entries_of(record, "name", site.report) if record else ():
        match entry.value:
            case tree.String(value=text) if text:
                found[entry.name] = text
            case tree.Constant(value=None) if option == "paths":
                found[entry.name] = None
            case _:
                hint = f'write `{entry.name.text} = "..."`'
                site.report.error(entry.span, "this needs plain text", hint)
    return found


def _namespaces(site: Site) -> dict[str, str]:
    return {name.text: text or "" for name, text in _texts(site, "namespaces").items()}


def _column_names(site: Site, option: str, known: Schema) -> list[str]:
    kinds, found = {it.name: it.type.kind for it in known}, []
    if (
        option == "allow_missing"
        and getattr(site.nodes.get(option), "value", 0) is True
    ):
        return list(kinds)
    for node in site.items(option):
        if not isinstance(node, tree.String):
            site.report.error(node.span, "expected a column's name", "put it in quotes")
        elif node.value not in kinds:
            if not is_unknown(known):
                site.report.unknown(node.span, "column", node.value, kinds)
        elif option == "nodes" and kinds[node.value] not in (Kind.STR, Kind.UNKNOWN):
            site.report.error(node.span, "XML is text", "make the column a `str`")
        else:
            found.append(node.value)
    return found


def _listed(option: str, names: Sequence[str], schema: Schema) -> Arguments:
    own = tuple(literal(it.name) for it in schema if it.name in names)
    return ((option, ir.Items(list_of(STR), own)),) if own else ()


def node_columns(site: Site, known: Schema) -> list[str]:
    return _column_names(site, "nodes", known)


def reading_options(site: Site, schema: Schema, nodes: Sequence[str]) -> Arguments:
    for column in schema:
        try:
            if column.path and column.type.kind is Kind.DYNAMIC:
                raise Misuse("a dynamic column has no path", "remove it")
            if column.path:
                _check_xpath(column.path)
        except Misuse as misuse:
            site.report.error(column.span or site.span, str(misuse), misuse.hint)
    return (
        *site.given("loop"),
        *_mapping("paths", {it.name: it.path for it in schema if it.path}),
        *_mapping("namespaces", _namespaces(site)),
        *_listed("nodes", nodes, schema),
        *_listed("allow_missing", _column_names(site, "allow_missing", schema), schema),
        *site.given("first_match", "trim", "allow_empty"),
    )


def writing_options(
    site: Site, schema: Schema, loop: str, nodes: Sequence[str], is_flat: bool = False
) -> tuple[Arguments, xml_tree.XmlTree | None]:
    """With the tree that they describe, if it is sound."""
    names = [it.name for it in schema if it.type.kind is not Kind.DYNAMIC]
    paths: dict[str, str | None] = {it.name: it.path for it in schema if it.path}
    written = {name.text: (name, path) for name, path in _texts(site, "paths").items()}
    for name, path in list(paths.items()):
        # Such a path says where a reader found the column, not where it belongs.
        if is_flat and name not in written and not _is_downward(path or ""):
            del paths[name]
    for name, (node, path) in written.items():
        paths[name] = path
        if name not in names and not is_unknown(schema):
            site.report.unknown(node.span, "column", name, names)
    namespaces, shape = _namespaces(site), None
    if not site.failed and not is_unknown(schema):
        try:
            has_nil = site.constant("none") == "nil"
            shape = xml_tree.XmlTree(names, loop, paths, namespaces, has_nil)
            shape.check_whole_elements(nodes)
        except failure.BadValue as error:
            site.report.error(
                site.span, str(error), f"{_WRITTEN_PATHS}; set it in `paths`"
            )
    options = (
        ("loop", literal(loop)),
        *_mapping("paths", paths),
        *_mapping("namespaces", namespaces),
        *_listed("nodes", nodes, schema),
        *site.given("none", "indent"),
    )
    return options, shape


def _is_downward(path: str) -> bool:
    try:
        return ".." not in xml_tree.written_steps(path) and path[0] != "/"
    except failure.BadValue:
        return False
