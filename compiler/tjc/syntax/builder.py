"""Turns Lark's parse tree into the syntax tree."""

import math
import unicodedata
from decimal import Decimal
from typing import Any

from lark import Token

from tjc.diagnostics import Report
from tjc.source import SourceFile, Span
from tjc.syntax import tree
from tjc.syntax.lalr import Branch
from tjc.syntax.strings import ParseExpression, string_literal

Arguments = tuple[tree.Argument, ...]
Annotations = tuple[tree.Annotation, ...]


class Builder:
    """One method for each rule of the grammar, which takes the rule's span first."""

    def __init__(
        self, file: SourceFile, offset: int, report: Report, parse: ParseExpression
    ) -> None:
        self.file, self.offset, self.report, self.parse = file, offset, report, parse

    def transform(self, node: Branch) -> Any:
        span = Span(self.file, self.offset + node.start, self.offset + node.end)
        children = [
            self.transform(it) if type(it) is Branch else it for it in node.children
        ]
        return getattr(self, node.data)(span, *children)

    def start(self, span: Span, *items: Any) -> tuple[Any, ...]:
        return items

    arguments = annotations = target = start

    def import_file(self, span: Span, path: Token) -> tree.Import:
        where = Span(self.file, span.end - len(path), span.end)
        return tree.Import(span, self.string(where, path))

    def context_group(self, span: Span, *parts: Any) -> tree.ContextGroup:
        return tree.ContextGroup(span, *parts)

    def schema(self, span: Span, *parts: Any) -> tree.Schema:
        return tree.Schema(span, *parts)

    def job(
        self, span: Span, name: tree.Name, settings: Arguments | None, *body: Any
    ) -> tree.Job:
        return tree.Job(span, name, settings or (), body)

    def joblet(
        self, span: Span, name: tree.Name, options: tree.Record | None, *body: Any
    ) -> tree.Joblet:
        return tree.Joblet(span, name, options or tree.Record(name.span, ()), body)

    def context_block(self, span: Span, *entries: Any) -> tree.ContextBlock:
        return tree.ContextBlock(span, entries)

    def environment(self, span: Span, *parts: Any) -> tree.Environment:
        return tree.Environment(span, *parts)

    def record(self, span: Span, *entries: Any) -> tree.Record:
        return tree.Record(span, entries)

    parameters = record

    def typed_entry(self, span: Span, name: tree.Name, *parts: Any) -> tree.Entry:
        kind, before, value, after = parts
        return tree.Entry(span, name, kind, value, before + (after or ()))

    def valued_entry(self, span: Span, name: tree.Name, *parts: Any) -> tree.Entry:
        return tree.Entry(span, name, None, *parts)

    def bare_entry(self, span: Span, name: tree.Name) -> tree.Entry:
        return tree.Entry(span, name, None, name)

    def member_entry(self, span: Span, owner: tree.Name, name: tree.Name) -> tree.Entry:
        return tree.Entry(span, name, None, tree.Attribute(span, owner, name))

    def star_entry(self, span: Span, owner: tree.Name) -> tree.Star:
        return tree.Star(span, owner)

    def type(
        self, span: Span, name: tree.Name, sizes: Arguments | None, mark: Token | None
    ) -> tree.TypeName:
        return tree.TypeName(span, name, sizes or (), mark is not None)

    def annotation(
        self, span: Span, name: tree.Name, arguments: Arguments | None
    ) -> tree.Annotation:
        return tree.Annotation(span, name, arguments or ())

    def use_context(self, span: Span, name: tree.Name) -> tree.UseContext:
        return tree.UseContext(span, name)

    def own_context(self, span: Span, block: tree.ContextBlock) -> tree.ContextBlock:
        return block

    def globals(self, span: Span, keys: tree.Record) -> tree.Globals:
        return tree.Globals(span, keys)

    def chain(self, span: Span, *stops: tree.Stop) -> tree.Chain:
        return tree.Chain(span, stops)

    def defining_node(self, span: Span, *parts: Any) -> tree.Stop:
        return tree.Stop(span, *parts)

    def referring_node(self, span: Span, label: tree.Name, port: Any) -> tree.Stop:
        return tree.Stop(span, label, None, port)

    def plain_component(self, span: Span, kind: Token, given: Any) -> tree.Component:
        return tree.Component(span, self._leading_name(span, kind), given, None)

    def map_component(self, span: Span, kind: Token, *block: Any) -> tree.Component:
        return tree.Component(span, self._leading_name(span, kind), (), block)

    def _leading_name(self, span: Span, word: Token) -> tree.Name:
        return self.word(Span(self.file, span.start, span.start + len(word)), word)

    def port(self, span: Span, name: tree.Name, given: Arguments | None) -> tree.Port:
        return tree.Port(span, name, given or ())

    def argument(self, span: Span, *parts: Any) -> tree.Argument:
        return tree.Argument(span, *parts)

    def join(self, span: Span, side: Token, *parts: Any) -> tree.Join:
        return tree.Join(span, side == "inner", *parts)

    def let(self, span: Span, *parts: Any) -> tree.Let:
        return tree.Let(span, tree.Entry(span, *parts))

    def output(self, span: Span, name: tree.Name | None, *parts: Any) -> tree.Output:
        rejects, where, condition, columns = parts
        return tree.Output(span, name, str(rejects or where or ""), condition, columns)

    def test(self, span: Span, job: tree.Name, title: Any, *body: Any) -> tree.Test:
        return tree.Test(span, job, title, body)

    def test_context(self, span: Span, values: tree.Record) -> tree.TestContext:
        return tree.TestContext(span, values)

    def test_environment(self, span: Span, name: tree.Name) -> tree.TestEnvironment:
        return tree.TestEnvironment(span, name)

    def clause(self, span: Span, verb: Token, *parts: Any) -> tree.Clause:
        return tree.Clause(span, self._leading_name(span, verb), *parts)

    def conditional(self, span: Span, *parts: tree.Node) -> tree.Conditional:
        return tree.Conditional(span, *parts)

    def any_of(self, span: Span, *operands: tree.Node) -> tree.Logic:
        return tree.Logic(span, "or", operands)

    def all_of(self, span: Span, *operands: tree.Node) -> tree.Logic:
        return tree.Logic(span, "and", operands)

    def unary(self, span: Span, operator: Token, operand: tree.Node) -> tree.Unary:
        return tree.Unary(span, str(operator), operand)

    def binary(self, span: Span, left: Any, operator: Token, right: Any) -> tree.Binary:
        return tree.Binary(span, str(operator), left, right)

    def compare(self, span: Span, *parts: Any) -> tree.Compare:
        return tree.Compare(span, parts[1::2], parts[::2])

    def comparator(self, span: Span, *words: Token) -> str:
        return " ".join(" ".join(words).split())

    def attribute(self, span: Span, *parts: Any) -> tree.Attribute:
        return tree.Attribute(span, *parts)

    def call(self, span: Span, *parts: Any) -> tree.Call:
        return tree.Call(span, *parts)

    def index(self, span: Span, *parts: tree.Node) -> tree.Index:
        return tree.Index(span, *parts)

    def slice(self, span: Span, owner: tree.Node, *bounds: Any) -> tree.Slice:
        return tree.Slice(span, owner, bounds)

    def name(self, span: Span, inner: tree.Node) -> tree.Node:
        return inner

    group = name

    def number(self, span: Span, token: Token) -> tree.Node:
        digits = token.replace("_", "")
        if len(digits) > 60:
            self.report.error(span, "this number is too long", "38 digits is the most")
        elif "e" not in digits.lower():
            return tree.Constant(span, (int if digits.isdigit() else Decimal)(digits))
        elif math.isinf(float(digits)):
            self.report.error(span, "this number is too large", "a float ends at 1e308")
        else:
            return tree.Constant(span, float(digits))
        return tree.Invalid(span)

    def string(self, span: Span, token: Token) -> tree.Node:
        return string_literal(span, self.report, self.parse)

    title = string

    def constant(self, span: Span, token: Token) -> tree.Constant:
        return tree.Constant(span, None if token == "None" else token == "True")

    def items(self, span: Span, *items: tree.Node) -> tree.Items:
        return tree.Items(span, items)

    def word(self, span: Span, token: Token) -> tree.Name:
        return tree.Name(span, unicodedata.normalize("NFC", token.strip("`")))

    label = port_name = word
