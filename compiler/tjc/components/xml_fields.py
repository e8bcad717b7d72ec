"""XML in a column. Each component is some of tXMLMap's steps: extract, map and build."""

from dataclasses import replace

from tjc.analysis.declarations import UNKNOWN_SCHEMA
from tjc.analysis.expressions import check, check_condition, reported
from tjc.components import support
from tjc.components.columns import Computed, computed_columns, key_value, passed_on
from tjc.components.declaration import (
    REQUIRED,
    SCHEMA,
    Declaration,
    Input,
    Option,
    counter,
)
from tjc.components.formats import reject_schema
from tjc.components.xml_options import (
    NAMESPACES,
    NODES,
    READ_LOOP,
    READING,
    WRITING,
    WRITTEN_LOOP,
    node_columns,
    reading_options,
    writing_options,
)
from tjc.functions.conversions import literal, stored
from tjc.ir import expressions as ir
from tjc.ir.actions import Arguments
from tjc.ir.expressions import ROW, Expr, Field, OnNone, Spelling
from tjc.ir.operators import (
    MAIN,
    REJECT,
    Aggregate,
    Let,
    Measure,
    Output,
    Port,
    Select,
    Unnest,
)
from tjc.ir.types import BOOL, OBJECT, STR, Column, Schema, has_dynamic
from tjc.syntax import tree
lazy from tjc.analysis.site import Site

EXTRACTED = "xml"


def _method(name: str) -> Spelling:
    return Spelling(f"a.{name}", fails=True, on_none=OnNone.CALLED)


def _made_once(name: str, kind: str, first: list[Expr], options: Arguments) -> Expr:
    return ir.Once(OBJECT, (support.made(kind, *first, **dict(options)),), name)


def _copied(schema: Schema, scope: str = ROW) -> list[Computed]:
    return list(zip(schema, passed_on(schema, scope)))


class _XmlMapping:
    def __init__(self, site: Site, document_loop: str = "document_loop") -> None:
        self.site, self.scope, self.document_loop = site, site.scope, document_loop
        self.extracts = "field" in site.nodes
        self.builds = document_loop in site.nodes
        self.extracted = site.schema() if self.extracts else ()
        if self.extracts:
            self.scope = self.scope.with_row(self.extracted, EXTRACTED)
        self.steps: tuple[Unnest, ...] = ()
        self.condition: Expr | None = None

    def lower(self) -> None:
        site = self.site
        self.check_options()
        if where := site.nodes.get("where"):
            self.condition = check_condition(where, self.scope)
            self.scope = self.scope.assuming(self.condition)
        made = self.columns()
        written = tuple(column for column, _ in made) if self.builds else ()
        nodes = node_columns(site, (*self.extracted, *written))
        if self.extracts:
            self.steps = (self.extraction(nodes),)
        if not self.builds:
            self.select(site.name, made)
            return
        if has_dynamic(written):
            hint = "leave it out with a tMap, or declare its columns"
            site.report.error(site.span, "a dynamic column has no place here", hint)
        loop = str(site.constant(self.document_loop))
        options, _ = writing_options(site, written, loop, nodes)
        name = f"{site.name}_documents"
        builder = _made_once(
            name, "XmlDocuments", [ir.RuntimeSchema(OBJECT, written)], options
        )
        values = ir.Items(OBJECT, tuple(value for _, value in made))
        column = Column(str(site.constant("column")), STR)
        if "by" in site.nodes:
            self.group(builder, values, column)
            return
        document = ir.Call(STR, (builder, values), _method("row_document(b)"))
        kept = tuple(it for it in site.source.schema if it.name != column.name)
        at = len(kept) - has_dynamic(kept)
        self.select(
            site.name, [*_copied(kept[:at]), (column, document), *_copied(kept[at:])]
        )

    def check_options(self) -> None:
        """Only tXMLMap can have an option without the one that it depends on."""
        site = self.site
        if "document_loop" not in site.options:
            return
        needs = {
            "field": ("loop", "schema", "unmatched", *(it.name for it in READING)),
            "loop": ("field",),
            "schema": ("field",),
            "document_loop": ("column", "by", "paths", "none", "indent"),
        }
        for needed, options in needs.items():
            given = [option for option in options if option in site.nodes]
            if given and needed not in site.nodes:
                hint = f"add `{needed}=...`. {site.options[needed].doc}"
                message = f"`{given[0]}` needs the option `{needed}`"
                site.report.error(site.nodes[given[0]].span, message, hint)

    def columns(self) -> list[Computed]:
        site = self.site
        if values := site.record("values"):
            return computed_columns(values, self.scope)
        incoming = site.source.schema
        if self.builds and self.extracts:
            return _copied(self.extracted, EXTRACTED)
        for column in self.extracted:
            if column.name and any(it.name == column.name for it in incoming):
                message = f"the incoming row already has `{column.name}`"
                hint = f'rename this one, and give it `@path("{column.name}")`'
                site.report.error(column.span or site.span, message, hint)
        return [*_copied(incoming), *_copied(self.extracted, EXTRACTED)]

    def extraction(self, nodes: list[str]) -> Unnest:
        site, node = self.site, self.site.nodes["field"]
        source = check(node, site.scope)
        if isinstance(node, tree.String) and "<" not in node.value:
            hint = f"write `row.{node.value}`"
            site.report.error(node.span, "this is text, not a column", hint)
        source = reported(node, site.scope, lambda: stored(source, STR.or_none()))
        options = reading_options(site, self.extracted, nodes) + site.given("unmatched")
        first = [literal(site.name), ir.RuntimeSchema(OBJECT, self.extracted)]
        extractor = _made_once(site.name, "XmlExtractor", first, options)
        rows = ir.Call(OBJECT, (extractor, source), _method("extract(flow, b)"))
        return Unnest(EXTRACTED, rows, self.extracted)

    def select(self, operator: str, made: list[Computed]) -> Port:
        site = self.site
        schema = tuple(column for column, _ in made) or UNKNOWN_SCHEMA
        port = site.ports[MAIN] = Port(operator, MAIN, schema)
        output = Output(
            port, tuple(value for _, value in made), "where", self.condition
        )
        reject = None
        if site.is_linked(REJECT):
            reject = site.ports[REJECT] = Port(operator, REJECT, reject_schema(site))
        site.operators.append(
            Select(operator, site.name, site.source, self.steps, (output,), reject)
        )
        return port

    def group(self, builder: Expr, values: Expr, document: Column) -> None:
        """Each row becomes a piece of text, and a group's joined pieces its document."""
        site, keys = self.site, self.keys(document.name)
        piece = ir.Call(STR, (builder, values), _method("row_piece(b)"))
        pieces = self.select(f"{site.name} pieces", [*keys, (document, piece)])
        key_columns = tuple(column for column, _ in keys)
        joined = replace(document, type=STR.or_none(not keys))
        groups = Port(f"{site.name} groups", MAIN, (*key_columns, joined))
        lets = tuple(Let(it.name, value) for it, value in _copied(key_columns))
        text = Field(STR, ROW, document.name)
        measure = Measure(document.name, "join", text, joined.type)
        parts = (builder, replace(text, type=joined.type))
        whole = ir.Call(STR, parts, _method("group_document(b)"))
        port = site.port((*key_columns, document))
        output = Output(port, (*passed_on(key_columns), whole))
        site.operators += [
            Aggregate(groups.operator, site.name, pieces, lets, (measure,)),
            Select(site.name, site.name, groups, (), (output,), is_continuation=True),
        ]

    def keys(self, taken: str) -> list[Computed]:
        found: dict[str, Computed] = {}
        for node in self.site.items("by"):
            value = key_value(node, self.scope)
            if not isinstance(node, tree.Attribute):
                hint = "compute it in a tMap first, and write `by=[row.name]`"
                self.site.report.error(node.span, "this key is not a column", hint)
            elif (name := node.name.text) in (*found, taken):
                message = f"the result would have `{name}` twice"
                self.site.report.error(node.span, message, "rename one")
            else:
                found[name] = Column(name, value.type, node.span), value
        return list(found.values())


_FIELD = Option("field", "text", REQUIRED, "The document, as in `row.body`.")
_UNMATCHED = Option(
    "unmatched",
    STR,
    "keep",
    "What becomes of a row with no document or no match; a kept one gets None.",
    choices=("keep", "reject", "drop"),
)
_BUILDING = (
    Option("column", STR, "document", "The new column's name.", fixed=True),
    Option(
        "by",
        "list of columns",
        None,
        "One document for each group, as in `[row.order]`; `[]` for one in all.",
    ),
    *WRITING,
    Option("indent", BOOL, False, "Put each element on a line of its own."),
)
_ROWS_GIVEN = (counter("NB_LINE", MAIN, "Rows given."),)

COMPONENTS: tuple[Declaration, ...] = (
    Declaration(
        "tExtractXMLField",
        "Repeats each row for the elements that `loop` matches in one of its columns, "
        "and adds the schema's columns. See [XML](xml.md#documents-in-a-column).",
        lambda site: _XmlMapping(site).lower(),
        Input.REQUIRED,
        options=(_FIELD, READ_LOOP, SCHEMA, NAMESPACES, NODES, *READING, _UNMATCHED),
        ports=(MAIN, REJECT),
        variables=_ROWS_GIVEN,
    ),
    Declaration(
        "tWriteXMLField",
        "Adds a column that holds the row as XML. With `by`, it gives each group's keys "
        "and document. See [XML](xml.md#documents-in-a-column).",
        lambda site: _XmlMapping(site, "loop").lower(),
        Input.REQUIRED,
        options=(WRITTEN_LOOP, *_BUILDING, NAMESPACES, NODES),
        ports=(MAIN, REJECT),
        variables=_ROWS_GIVEN,
    ),
    Declaration(
        "tXMLMap",
        "Extracts like tExtractXMLField, filters, computes columns and builds like "
        "tWriteXMLField; each step is optional. The extracted columns are `xml.NAME`. "
        "See [XML](xml.md#documents-in-a-column).",
        lambda site: _XmlMapping(site).lower(),
        Input.REQUIRED,
        options=(
            *(replace(it, default=None) for it in (_FIELD, READ_LOOP, SCHEMA)),
            *READING,
            _UNMATCHED,
            Option("where", "condition", None, "As in `xml.qty > 0`."),
            Option(
                "values", "columns", None, "As in a tMap's output: `{row.id, xml.*}`."
            ),
            replace(WRITTEN_LOOP, name="document_loop", default=None),
            *_BUILDING,
            NAMESPACES,
            NODES,
        ),
        ports=(MAIN, REJECT),
        variables=_ROWS_GIVEN,
    ),
)
