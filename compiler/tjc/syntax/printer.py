"""The formatter: prints a syntax tree in the one style."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from tjc.syntax import tree
from tjc.syntax.nodes import Code
from tjc.syntax.pretty import (
    NEW_LINE,
    NOTHING,
    SPACE,
    Break,
    Layout,
    group,
    indented,
    joined,
    laid_out,
    together,
)

WIDTH = 100
# The lines of comment that stand above a node. An empty one is a blank line.
Comments = Mapping[tree.Node, Sequence[str]]
_RESERVED = {"and", "or", "not", "in", "is", "if", "else", "True", "False", "None"}
_CHOICE, _OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(10)
_BINDING = {"or": _OR, "and": _AND, "not": _NOT, "+": _SUM, "-": _SUM, "**": _POWER}
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def format_module(items: Sequence[tree.Node], comments: Comments | None = None) -> str:
    return laid_out(Printer(comments or {}).module(items), WIDTH)


def format_expression(node: tree.Node) -> str:
    """On one line."""
    return laid_out(Printer({}).layout(node), 10**9)


def spelt_name(text: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", text) and text not in _RESERVED
    return text if is_plain else f"`{text}`"


def _binding(node: tree.Node) -> int:
    match node:
        case tree.Conditional():
            return _CHOICE
        case tree.Compare():
            return _COMPARE
        case tree.Unary():
            return _NOT if node.operator == "not" else _SIGN
        case tree.Logic() | tree.Binary():
            return _BINDING.get(node.operator, _PRODUCT)
    return _ATOM


def _holds_f_string(part: object) -> bool:
    if isinstance(part, tuple):
        return any(map(_holds_f_string, part))
    if not isinstance(part, tree.Node):
        return False
    return isinstance(part, tree.FormatString) or _holds_f_string(
        tuple(vars(part).values())
    )


def _escaped(text: str, quote: str, unsafe: str = "") -> str:
    """`unsafe` characters are spelt by number, which no enclosing string mistakes."""
    kept = "\n\t" if len(quote) == 3 else ""

    def spelt(character: str) -> str:
        if character in kept:
            return character
        if character in _ESCAPES:
            return _ESCAPES[character]
        if character in unsafe or not character.isprintable():
            code = ord(character)
            return f"\\x{code:02x}" if code < 256 else f"\\U{code:08x}"
        return f"\\{character}" if character == quote else character

    plain = "".join(map(spelt, text))
    return re.sub(r'"(?="|$)', r'\\"', plain) if kept else plain


class Printer:
    def __init__(self, comments: Comments, quotes: str = "") -> None:
        self.comments = comments
        self.quotes = quotes  # Those of the f-strings around, by their first character.

    def module(self, items: Sequence[tree.Node]) -> Layout:
        parts: list[Layout] = []
        for before, item in zip([None, *items], items):
            is_close = (
                before is None
                or isinstance(before, tree.Import)
                and isinstance(item, tree.Import)
            )
            parts += [*[NEW_LINE] * (not is_close), self.commented(item), NEW_LINE]
        return together(*parts)

    def has_comments(self, node: tree.Node) -> bool:
        return node in self.comments

    def followed(self, node: tree.Node, layout: Layout) -> Layout:
        """For a node that may end a line, but not start one."""
        return layout

    def bracketed(self, nodes: Sequence[tree.Node]) -> Layout:
        """What follows the bracket that opens these."""
        return ""

    def continued(self, words: str, node: tree.Node, least: int) -> Layout:
        """An operand and the operator before it, which may start a line."""
        return self.commented(node, together(words, self.operand(node, least)))

    def commented(self, node: tree.Node, layout: Layout | None = None) -> Layout:
        lines = [
            f"# {part}".rstrip() if line else ""
            for line in self.comments.get(node, ())
            for part in line.splitlines() or [""]
        ]
        own = self.layout(node) if layout is None else layout
        return together(*joined([*lines, own], NEW_LINE)) if lines else own

    def layout(self, node: tree.Node) -> Layout:
        found: Layout = getattr(self, f"_{type(node).__name__.lower()}")(node)
        return found

    def operand(self, node: tree.Node, least: int) -> Layout:
        if _binding(node) >= least:
            return self.layout(node)
        return group("(", indented(NOTHING, self.layout(node)), NOTHING, ")")

    def value(self, node: tree.Node) -> Layout:
        """Where a line's end would end the entry, a long one needs brackets to break in."""
        if _binding(node) in (_ATOM, _SIGN):
            return self.layout(node)
        inside = indented(Break("", "("), self.commented(node))
        return group(inside, Break("", starts=")"))

    def empty(self, opening: str, closing: str) -> Layout:
        inside = self.bracketed([])
        return together(opening, inside, closing) if inside else opening + closing

    def listed(self, opening: str, nodes: Sequence[tree.Node], closing: str) -> Layout:
        if not nodes:
            return self.empty(opening, closing)
        return group(*self.parts_of_list(opening, nodes, closing))

    def parts_of_list(
        self, opening: str, nodes: Sequence[tree.Node], closing: str
    ) -> list[Layout]:
        items = joined(list(map(self.commented, nodes)), ",", SPACE)
        inside = indented(self.bracketed(nodes), NOTHING, *items)
        return [opening, inside, Break("", ","), closing]

    def braces(
        self, nodes: Sequence[tree.Node], gap: str = "", is_block: bool = False
    ) -> Layout:
        if not nodes:
            return self.empty("{", "}")
        edge, between = (NEW_LINE, NEW_LINE) if is_block else (Break(gap), Break(", "))
        items = joined(list(map(self.commented, nodes)), between)
        inside = indented(self.bracketed(nodes), edge, *items)
        return group("{", inside, edge, "}")

    # Expressions

    def _name(self, node: tree.Name) -> Layout:
        return spelt_name(node.text)

    def _constant(self, node: tree.Constant) -> Layout:
        if isinstance(node.value, Decimal):
            return format(node.value, "f")
        text = repr(node.value)
        return (
            f"{text}e0" if isinstance(node.value, float) and "e" not in text else text
        )

    def _routinename(self, node: tree.Name) -> Layout:
        return self._name(node)

    def _code(self, node: Code) -> Layout:
        quote = "'''" if '"""' in node.value else '"""'
        lines = node.value.strip("\n").split("\n")
        return together(
            quote, indented(NEW_LINE, *joined([*lines], NEW_LINE)), NEW_LINE, quote
        )

    def _string(self, node: tree.String) -> Layout:
        if node.verbatim is not None:
            return node.span.text
        text = node.value
        if (
            "\\" in text
            and not self.quotes
            and text.isprintable()
            and '"' not in text
            and text[-1] != "\\"
        ):
            return f'r"{text}"'
        quote = self.quote_for(text)
        return (
            quote
            + _escaped(text, quote, self.quotes and f"{self.quotes}{quote}{{}}")
            + quote
        )

    def quote_for(self, text: str) -> str:
        if self.quotes:
            return '"' if self.quotes[-1] == "'" else "'"
        if "\n" in text.strip() and len(text) > 40:
            return '"""'
        return "'" if '"' in text and "'" not in text else '"'

    def _formatstring(self, node: tree.FormatString) -> Layout:
        quote = self.quote_for("x".join(it for it in node.parts if isinstance(it, str)))
        if not self.quotes and any(_holds_f_string(it) for it in node.parts):
            quote = '"""'  # Only then may its placeholders hold braces.
        inner = Printer({}, self.quotes + quote[0])
        pieces = []
        for part in node.parts:
            if isinstance(part, str):
                text = _escaped(part, quote, self.quotes and self.quotes + quote)
                pieces.append(text.replace("{", "{{").replace("}", "}}"))
            else:
                value = laid_out(inner.layout(part.value), 10**9)
                pieces.append("{" + value + f":{part.spec}" * bool(part.spec) + "}")
        return f"f{quote}{''.join(pieces)}{quote}"

    def _items(self, node: tree.Items) -> Layout:
        return self.listed("[", node.items, "]")

    def _attribute(self, node: tree.Attribute) -> Layout:
        is_number = isinstance(node.owner, tree.Constant)
        return together(
            self.operand(node.owner, _ATOM + is_number), ".", self.layout(node.name)
        )

    def _argument(self, node: tree.Argument) -> Layout:
        return together(
            *([self.layout(node.name), "="] if node.name else []),
            self.layout(node.value),
        )

    def _call(self, node: tree.Call) -> Layout:
        return together(
            self.operand(node.callee, _ATOM), self.listed("(", node.arguments, ")")
        )

    def _index(self, node: tree.Index) -> Layout:
        return together(
            self.operand(node.owner, _ATOM), "[", self.layout(node.index), "]"
        )

    def _slice(self, node: tree.Slice) -> Layout:
        bounds = node.bounds if node.bounds[2:] and node.bounds[2] else node.bounds[:2]
        parts = [self.layout(it) if it else "" for it in bounds]
        return together(self.operand(node.owner, _ATOM), "[", *joined(parts, ":"), "]")

    def _unary(self, node: tree.Unary) -> Layout:
        return together(
            node.operator + " " * (node.operator == "not"),
            self.operand(node.operand, _binding(node)),
        )

    def _binary(self, node: tree.Binary) -> Layout:
        level = _binding(node)
        left, right = (_ATOM, _SIGN) if level == _POWER else (level, level + 1)
        return group(
            self.followed(node.left, self.operand(node.left, left)),
            SPACE,
            self.continued(f"{node.operator} ", node.right, right),
        )

    def _compare(self, node: tree.Compare) -> Layout:
        first, *rest = (self.operand(it, _SUM) for it in node.operands)
        return together(
            first,
            *(
                it
                for pair in zip(node.operators, rest)
                for it in (f" {pair[0]} ", pair[1])
            ),
        )

    def _logic(self, node: tree.Logic) -> Layout:
        first, *rest = node.operands
        operands = [
            self.followed(first, self.operand(first, _NOT)),
            *(self.continued(f"{node.operator} ", it, _NOT) for it in rest),
        ]
        return group(*joined(operands, SPACE))

    def _conditional(self, node: tree.Conditional) -> Layout:
        parts: list[Layout] = []
        last: tree.Node = node
        while isinstance(last, tree.Conditional):
            test = indented(SPACE, "if ", self.operand(last.condition, _OR))
            then = self.followed(last.then, self.operand(last.then, _OR))
            branch = self.followed(last.condition, group(then, test))
            parts += [
                self.commented(last, together("else ", branch)) if parts else branch,
                SPACE,
            ]
            last = last.otherwise
        return group(*parts, self.continued("else ", last, _CHOICE))

    # Declarations

    def _typename(self, node: tree.TypeName) -> Layout:
        sizes = ", ".join(format_expression(it) for it in node.arguments)
        return node.name.text + f"({sizes})" * bool(sizes) + "?" * node.optional

    def _annotation(self, node: tree.Annotation) -> Layout:
        return together(
            f" @{node.name.text}",
            self.listed("(", node.arguments, ")") if node.arguments else "",
        )

    def _entry(self, node: tree.Entry, may_shorten: bool = True) -> Layout:
        value, notes = node.value, list(map(self.layout, node.annotations))
        if may_shorten and not node.type and not notes:
            match value:
                case tree.Name(text=text) | tree.Attribute(
                    owner=tree.Name(), name=tree.Name(text=text)
                ) if (text == node.name.text):
                    return self.layout(value)
        kind = [": ", self.layout(node.type)] if node.type else []
        given = [" = ", self.value(value)] if value else []
        return together(self.layout(node.name), *kind, *given, *notes)

    def _star(self, node: tree.Star) -> Layout:
        return together(self.layout(node.owner), ".*")

    def _record(self, node: tree.Record) -> Layout:
        return self.braces(node.entries)

    def _environment(self, node: tree.Environment) -> Layout:
        return together(
            "env ", self.layout(node.name), " ", self.braces(node.values.entries, " ")
        )

    def _contextblock(self, node: tree.ContextBlock) -> Layout:
        return together(
            "context ", self.braces(node.entries, " ", len(node.entries) > 2)
        )

    def _contextgroup(self, node: tree.ContextGroup) -> Layout:
        return together(
            "context ",
            self.layout(node.name),
            " ",
            self.braces(node.block.entries, is_block=True),
        )

    def _usecontext(self, node: tree.UseContext) -> Layout:
        return together("context ", self.layout(node.name))

    def _globals(self, node: tree.Globals) -> Layout:
        return together("globals ", self.braces(node.keys.entries, " "))

    def _import(self, node: tree.Import) -> Layout:
        return together("import ", self.layout(node.path))

    def _schema(self, node: tree.Schema) -> Layout:
        return together(
            "schema ",
            self.layout(node.name),
            " ",
            self.braces(node.columns.entries, is_block=True),
        )

    def _job(self, node: tree.Job) -> Layout:
        settings = self.listed("(", node.settings, ")") if node.settings else ""
        return together(
            "job ",
            self.layout(node.name),
            settings,
            " ",
            self.braces(node.statements, is_block=True),
        )

    def _joblet(self, node: tree.Joblet) -> Layout:
        options = (
            self.listed("(", node.options.entries, ")") if node.options.entries else ""
        )
        return together(
            "joblet ",
            self.layout(node.name),
            options,
            " ",
            self.braces(node.statements, is_block=True),
        )

    # Tests

    def _test(self, node: tree.Test) -> Layout:
        words = ["test", self.layout(node.job), self.layout(node.title)]
        body = self.braces(node.entries, is_block=True)
        return together(*joined([*words, body], " "))

    def _testcontext(self, node: tree.TestContext) -> Layout:
        return together("context ", self.braces(node.values.entries, " "))

    def _testenvironment(self, node: tree.TestEnvironment) -> Layout:
        return together("env ", self.layout(node.name))

    def _clause(self, node: tree.Clause) -> Layout:
        return together(
            f"{node.verb.text} ",
            *joined(list(map(self.layout, node.target)), "."),
            *([" = ", self.rows_or_value(node.value)] if node.value else []),
            *map(self.layout, node.annotations),
        )

    def rows_or_value(self, node: tree.Node) -> Layout:
        """Rows read best one under another."""
        if not isinstance(node, tree.Items) or len(node.items) < 2:
            return self.value(node)
        return together(*self.parts_of_list("[", node.items, "]"))

    # Components and links

    def _chain(self, node: tree.Chain) -> Layout:
        first, *rest = node.stops
        later = [self.commented(it, together("-> ", self.layout(it))) for it in rest]
        start = self.followed(first, self.layout(first))
        if self.stays_in_line(node) and not any(map(self.has_comments, node.stops)):
            return together(*joined([start, *later], " "))
        return group(start, indented(*(it for stop in later for it in (SPACE, stop))))

    def stays_in_line(self, node: tree.Chain) -> bool:
        return len(node.stops) == 2 and not node.stops[0].component

    def _stop(self, node: tree.Stop) -> Layout:
        own = [self.layout(it) for it in (node.label, node.component) if it]
        return together(
            *joined(own, " = "), self.layout(node.port) if node.port else ""
        )

    def _port(self, node: tree.Port) -> Layout:
        return together(
            ".",
            self.layout(node.name),
            self.listed("(", node.arguments, ")") if node.arguments else "",
        )

    def _component(self, node: tree.Component) -> Layout:
        if node.block is None:
            return together(
                self.layout(node.kind), self.listed("(", node.arguments, ")")
            )
        return together(
            self.layout(node.kind),
            " ",
            self.braces(node.block, " ", len(node.block) > 1),
        )

    def _join(self, node: tree.Join) -> Layout:
        start = [
            f"{'inner' if node.inner else 'left'} join ",
            self.layout(node.source),
            " as ",
            self.layout(node.alias),
        ]
        condition = [" on ", self.value(node.condition)] if node.condition else []
        return together(*start, *condition, *map(self.layout, node.annotations))

    def _let(self, node: tree.Let) -> Layout:
        return together("let ", self._entry(node.entry, may_shorten=False))

    def _output(self, node: tree.Output) -> Layout:
        words: list[Layout] = [
            "output",
            *([self.layout(node.name)] if node.name else []),
        ]
        words += [node.mode] if node.mode not in ("", "where") else []
        words += ["where", self.value(node.condition)] if node.condition else []
        return together(*joined([*words, self.braces(node.columns.entries, " ")], " "))
